"""The reader's work, one small file an item, so that two notebooks never overwrite each other."""

import datetime
import functools
import os
import re
import sys
from pathlib import Path
from typing import Any

from labutils import settings
from labutils.errors import InputError
from labutils.jupyter import in_notebook, notebook_name
from labutils.store import documents, outputs, tables, work_dir

FOLDER_NAME = work_dir.STATE_FOLDER
_ID = re.compile(r"[A-Za-z0-9][\w.-]{0,99}")
Item = dict[str, Any]

# Nothing makes new strays, so recalling one item need not search the whole work folder again.
_known_strays = functools.cache(work_dir.stray_state_folders)


def folder() -> Path:
    return work_dir.for_this_process() / FOLDER_NAME


def is_kept() -> bool:
    """Scripts and commands leave no state behind, unless a work folder is set."""
    return in_notebook() or bool(settings.current().work_dir)


def _file_name(kind: str, item_id: str) -> Path:
    if not _ID.fullmatch(item_id):
        raise InputError(f"{item_id!r} is not an id. Use letters, digits and hyphens.")
    return Path(kind, f"{item_id}.json")


def keep(kind: str, item_id: str, item: Item) -> bool:
    """Save an item. A full or read-only folder gives a warning and False, and the lesson goes on."""
    name = _file_name(kind, item_id)
    if not is_kept():
        return True
    path = folder() / name
    now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _set_aside_if_unreadable(path)
        body = {"id": item_id, "lesson": notebook_name(), "saved": now, **item}
        documents.write_document(path, "state", tables.plain(body))
    except OSError as error:
        print(
            f"Not saved in {folder()}: {error.strerror}. Free some space, or set work_dir.",
            file=sys.stderr,
        )
        return False
    return True


def recall(kind: str, item_id: str) -> Item | None:
    """The work folder's own item, or else the newest stray one."""
    name, own = _file_name(kind, item_id), folder()
    if os.path.exists(own / name) and (item := _read_or_warn(own / name)):
        return item
    strays = [stray / name for stray in _known_strays(own.parent)] if is_kept() else []
    return next(iter(_newest_first(list(filter(os.path.exists, strays)))), None)


def recall_all(kind: str, state_folder: Path | None = None) -> list[Item]:
    """What `recall` gives for each id. With `state_folder`, the items of that folder alone."""
    if state_folder:
        return list(filter(None, map(_read_or_warn, _files(state_folder / kind))))
    return [versions[0] for versions in recall_versions(kind)]


def recall_versions(kind: str) -> list[list[Item]]:
    """For each id, the work folder's own item and then the stray ones, from the newest."""
    own = folder()
    strays = [
        path for stray in work_dir.stray_state_folders(own.parent) for path in _files(stray / kind)
    ]
    by_id: dict[str, list[Item]] = {}
    for item in (*_newest_first(_files(own / kind)), *_newest_first(strays)):
        by_id.setdefault(item["id"], []).append(item)
    return [by_id[item_id] for item_id in sorted(by_id)]


def _files(kind_folder: Path) -> list[Path]:
    return sorted(kind_folder.glob("[!.]*.json"))


def _newest_first(paths: list[Path]) -> list[Item]:
    items = filter(None, map(_read_or_warn, paths))
    return sorted(items, key=lambda item: item["saved"], reverse=True)


def _read(path: Path) -> Item:
    try:
        item = documents.read_document(path, "state")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if not all(isinstance(item.get(key), str) for key in ("id", "saved")):
        raise InputError(f"{path} is damaged: it lacks its id or its date.")
    return {key: value for key, value in item.items() if key not in ("format", "version")}


def _read_or_warn(path: Path) -> Item | None:
    try:
        return _read(path)
    except InputError as error:
        print(f"{error} It is left out, and kept as it is.", file=sys.stderr)
        return None


def _set_aside_if_unreadable(path: Path) -> None:
    """A newer labutils, or its owner, may yet be able to read it."""
    try:
        if path.exists():
            _read(path)
    except InputError:
        copy = path.rename(outputs.unused_name(path.with_suffix(".unread")))
        print(f"{path} was unreadable, and is begun afresh. A copy is in {copy}.", file=sys.stderr)
