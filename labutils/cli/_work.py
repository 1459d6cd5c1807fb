"""Which work folder a command means."""

from pathlib import Path

from labutils import settings
from labutils.course.work_folder import DEFAULT_FOLDER
from labutils.store.state import FOLDER_NAME

HELP = f"the work folder (default: the work_dir setting, this folder if it is one, or {DEFAULT_FOLDER})"


def work_folder(named: str | None) -> Path:
    here = "." if Path(FOLDER_NAME).is_dir() else ""
    return (
        Path(named or settings.current().work_dir or here or DEFAULT_FOLDER).expanduser().absolute()
    )
