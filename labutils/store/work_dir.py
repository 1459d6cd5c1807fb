"""Which folder is the reader's work folder: one rule, for kernels and for commands."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from labutils import settings
from labutils.jupyter import in_notebook, shell
from labutils.paths import NOTEBOOKS
from labutils.store import folders

DEFAULT = "~/memory-wall"
STATE_FOLDER = ".labutils"
CONTENTS = "contents.ipynb"
HANDED_OUT = Path(STATE_FOLDER, "handed-out")
MAX_SUBFOLDERS = 5000


def for_this_process() -> Path:
    """Where a notebook or a script keeps its work. `%cd` does not move it."""
    if not in_notebook():
        return _find(Path.cwd()) or Path.cwd()
    began_in = getattr(shell(), "starting_dir", "")
    here = Path(began_in) if os.path.isdir(began_in) else Path.cwd()  # it may have been renamed
    return _find(here) or _default_if_started() or here


def for_a_command() -> Path:
    """The folder that a command acts on when it is given none."""
    here = Path.cwd()
    found = _find(here)
    if found == NOTEBOOKS and not _has_state(found):
        found = None
    return found or _default_if_started() or (here if _has_state(here) else _default())


def around(folder: Path) -> Path:
    """The work folder that a folder which the user named is part of, or else `folder`."""
    used = folder if _has_state(folder) else _used_around(folder)
    return _started_around(folder) or used or folder


def _find(here: Path) -> Path | None:
    if chosen := settings.personal_values().get("work_dir"):
        path = settings.expanded("work_dir", chosen)
        # A relative path must mean the same from inside the folder that it names.
        started = (base / path for base in (here, *here.parents) if _is_started(base / path))
        return next(started, here / path)
    by_the_class = _named_by_the_class() if chosen is None else None
    return _started_around(here) or by_the_class or _used_around(here)


def _default() -> Path:
    return Path(os.path.expanduser(DEFAULT))


def _default_if_started() -> Path | None:
    return _default() if _is_started(_default()) else None


def _named_by_the_class() -> Path | None:
    named = settings.class_values().get("work_dir")
    return _home() / settings.expanded("work_dir", named) if named else None


def _home() -> Path:
    return _default().parent


def _is_started(folder: Path) -> bool:
    """Whether `labutils start` has filled it. `reset` alone does not make a work folder."""
    return os.path.isfile(folder / HANDED_OUT / f"{CONTENTS}.json")


def _has_state(folder: Path) -> bool:
    return os.path.isdir(folder / STATE_FOLDER)


def _holds_everything(folder: Path) -> bool:
    """A home folder, one above it, or one like /tmp: most of what is in it is not this course."""
    is_public = os.path.isdir(folder) and folder.stat().st_mode & 0o1002 == 0o1002
    return is_public or folders.real_path(_home()).is_relative_to(folders.real_path(folder))


def _same_owner(one: Path, other: Path) -> bool:
    try:
        return one.stat().st_uid == other.stat().st_uid
    except OSError:
        return False


def _upwards(here: Path) -> list[Path]:
    return [folder for folder in (here, *here.parents) if _same_owner(folder, here)]


def _started_around(here: Path) -> Path | None:
    return next(filter(_is_started, _upwards(here)), None)


def _used_around(here: Path) -> Path | None:
    """A copy of the course that was made by hand, or else the outermost folder with saved work."""
    possible = [folder for folder in _upwards(here) if not _holds_everything(folder)]
    copies = [
        folder
        for folder in possible
        if os.path.isfile(folder / CONTENTS) and any(folder.glob("[0-9][0-9]_*.ipynb"))
    ]
    return next(iter(copies or list(filter(_has_state, reversed(possible)))), None)


def contents(work: Path) -> Iterator[folders.Listing]:
    """The work folder and its subfolders, without tools' files and other work folders."""

    def is_part_of_it(folder: Path) -> bool:
        if folder.name.startswith(".") or folder.name == "node_modules":
            return False
        is_environment = any(os.path.exists(folder / name) for name in ("pyvenv.cfg", "conda-meta"))
        if is_environment or _is_another(folder):
            return False
        return not folder.is_symlink() or _same_owner(folder, work)

    alone = _holds_everything(work) and not _is_started(work)
    return islice(folders.walk(work, is_part_of_it), 1 if alone else 1 + MAX_SUBFOLDERS)


def _is_another(subfolder: Path) -> bool:
    return _is_started(subfolder) and os.path.isfile(subfolder / CONTENTS)


def omissions(work: Path) -> Iterator[str]:
    """A sentence for each part of the work folder that may hold work which `contents` misses."""
    for number, listing in enumerate(contents(work)):
        if listing.problem and os.path.exists(listing.folder):
            yield f"{listing.folder} is left out: {listing.problem}."
        for other in filter(_is_another, listing.subfolders):
            if not other.is_symlink():
                yield f"{other} is left out, since it is a work folder of its own."
        if number == MAX_SUBFOLDERS:
            yield f"Only the nearest {MAX_SUBFOLDERS} subfolders of {work} were searched."


def stray_state_folders(work: Path) -> list[Path]:
    """Where the first release also put this reader's work: wherever a kernel stood or was sent."""
    places = [listing.folder for listing in contents(work)][1:]
    class_folder = _named_by_the_class()
    if class_folder and _is_started(work) and not _is_started(class_folder):
        places.append(class_folder)
    if work == _default_if_started() and not _is_started(_home()):
        places.append(_home())
    return [place / STATE_FOLDER for place in places if _same_owner(place / STATE_FOLDER, work)]
