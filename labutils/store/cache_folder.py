"""Finding a folder that is private, has room, and may hold programs."""

import contextlib
import os
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from labutils import settings
from labutils.errors import BuildError
from labutils.units import MIB


def candidates() -> list[Path]:
    """The folders to try, best first."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "labutils"
    named = os.path.expanduser(os.path.expandvars(settings.current().cache_dir))
    spare = [os.environ.get("TMPDIR"), "/tmp", os.environ.get("XDG_RUNTIME_DIR"), "/var/tmp"]
    spares = [Path(base, f"labutils-{os.getuid()}") for base in (*spare, "/dev/shm") if base]
    return list(dict.fromkeys([Path(named or home).absolute(), *spares]))


def distrust(folder: Path) -> str | None:
    """Why code in this folder must not be loaded, if so."""
    real = folder.resolve()
    own = real.stat()
    if own.st_uid != os.getuid() or folder.lstat().st_uid not in (0, os.getuid()):
        return "it belongs to another user"
    if own.st_mode & 0o022:
        return "others can write to it"
    for parent in {*real.parents, *folder.parents}:
        mode = parent.stat().st_mode
        if mode & stat.S_IWOTH and not mode & stat.S_ISVTX:
            return f"anyone can replace what is in {parent}"
    if os.statvfs(real).f_flag & os.ST_NOEXEC:
        return "it is mounted noexec"
    return None


def problem_with(folder: Path) -> str | None:
    """Why we cannot build in this folder, if so."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if reason := distrust(folder):
            return reason
        with tempfile.TemporaryFile(dir=folder) as probe:
            os.posix_fallocate(probe.fileno(), 0, 4 * MIB)
    except OSError as error:
        return (error.strerror or str(error)).lower()
    return None


def writable_folder() -> Path:
    """The first candidate that is private, has room and may hold programs."""
    problems = []
    for folder in candidates():
        if (problem := problem_with(folder)) is None:
            return folder
        problems.append(f"  {folder}: {problem}")
    raise BuildError(
        "There is no folder to build in. Set LABUTILS_CACHE_DIR to a folder of your own that has "
        "room and allows programs to run. Tried:\n" + "\n".join(problems)
    )


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder for the compiler."""
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=writable_folder()) as folder:
        yield Path(folder)
