"""The reader's work, one small file an item, so that two notebooks never overwrite each other."""

import datetime
import re
import sys
from pathlib import Path
from typing import Any

from labutils import settings
from labutils.errors import InputError
from labutils.jupyter import in_notebook, notebook_name
from labutils.store import documents, tables

FOLDER_NAME = ".labutils"
_ID = re.compile(r"[A-Za-z0-9][\w.-]{0,99}")


def folder() -> Path:
    return Path(settings.current().work_dir or ".").expanduser() / FOLDER_NAME


def is_kept() -> bool:
    """Scripts and commands leave no state behind, unless a work folder is set."""
    return in_notebook() or bool(settings.current().work_dir)


def _path(kind: str, item_id: str) -> Path:
    if not _ID.fullmatch(item_id):
        raise InputError(f"{item_id!r} is not an id. Use letters, digits and hyphens.")
    return folder() / kind / f"{item_id}.json"


def keep(kind: str, item_id: str, item: dict[str, Any]) -> bool:
    """Save an item. A full or read-only folder gives a warning and False, and the lesson goes on."""
    path = _path(kind, item_id)
    if not is_kept():
        return True
    now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        body = {"id": item_id, "lesson": notebook_name(), "saved": now, **item}
        documents.write_document(path, "state", tables.plain(body))
    except OSError as error:
        print(
            f"Not saved in {folder()}: {error.strerror}. Free some space, or set work_dir.",
            file=sys.stderr,
        )
        return False
    return True


def recall(kind: str, item_id: str) -> dict[str, Any] | None:
    path = _path(kind, item_id)
    return _read(path) if path.exists() else None


def recall_all(kind: str, state_folder: Path | None = None) -> list[dict[str, Any]]:
    paths = sorted(((state_folder or folder()) / kind).glob("*.json"))
    return [item for path in paths if (item := _read(path))]


def _read(path: Path) -> dict[str, Any] | None:
    try:
        item = documents.read_document(path, "state")
    except InputError as error:
        # A later save would replace the file, and a newer labutils may yet be able to read it.
        backup = path.with_suffix(".unread")
        if not backup.exists():
            documents.write_atomically(backup, path.read_bytes())
        print(f"{error} A copy is in {backup}.", file=sys.stderr)
        return None
    return {key: value for key, value in item.items() if key not in ("format", "version")}
