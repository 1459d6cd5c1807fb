"""Writing a file that the user named: it replaces an earlier one of its kind, and nothing else."""

import datetime
import os
import stat
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from labutils.errors import InputError
from labutils.store import documents
from labutils.store.folders import real_path

BACKUPS = "backups"


@dataclass(frozen=True)
class Output:
    """A place for a file. `kind` is as in "a hand-in", and `is_earlier` recognises one."""

    path: Path
    kind: str
    is_earlier: Callable[[Path], bool]

    def check(self) -> None:
        """Refuse now what `write` would refuse. Call this before any long work."""
        path = self.path
        if os.path.isdir(path):
            raise InputError(f"{path} is a folder. Name a file in it.")
        require_writable(real_path(path).parent)
        if not os.path.exists(path):
            return
        if not path.is_file() or (path.stat().st_size and not self.is_earlier(path)):
            raise InputError(f"{path} exists and is not {self.kind}. Choose another name.")
        if not path.stat().st_mode & 0o222 or not os.access(path, os.W_OK):
            raise InputError(f"{path} is read-only. Choose another name, or make it writable.")

    def write(self, content: bytes) -> None:
        """A link stays a link, and the file keeps its mode."""
        self.check()
        documents.write_atomically(real_path(self.path), content)


def named(path: str | os.PathLike[str]) -> Path:
    """A path as the user gave it. No shell expands the ~ in Python or in `--output=~/file`."""
    return Path(os.path.expanduser(path))


def for_document(path: str | os.PathLike[str], kind: str) -> Output:
    """A place for one of the kit's JSON documents."""

    def is_earlier(file: Path) -> bool:
        try:
            documents.read_document(file, kind)
        except InputError:
            return False
        return True

    return Output(named(path), f"a {kind} that this labutils can read", is_earlier)


def require_writable(folder: Path) -> None:
    """Permissions do not tell of quotas, full disks or read-only mounts, so this tries."""
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"\0")
    except OSError as error:
        raise InputError(
            f"{folder} is not a folder that you can write to: {error.strerror}. Choose another."
        ) from None


def unused_name(path: Path) -> Path:
    """`path`, or the first of NAME-2.SUFFIX, NAME-3.SUFFIX and so on that is free."""
    free, number = path, 1
    while os.path.lexists(free):
        number += 1
        free = path.with_stem(f"{path.stem}-{number}")
    return free


def back_up(path: Path) -> Path:
    """Copy a file, as private as it is, into backups/ beside it."""
    (folder := path.parent / BACKUPS).mkdir(exist_ok=True)
    stamp = f"{datetime.datetime.now():%Y-%m-%d-%H%M%S}"
    backup = unused_name(folder / f"{path.stem}.{stamp}{path.suffix}")
    documents.write_atomically(backup, path.read_bytes(), stat.S_IMODE(path.stat().st_mode))
    return backup
