"""A private, bounded cache of builds and results that several processes can fill at once.

An entry is one file: the content, its notes as JSON, the notes' length, and a digest of all that.
A program or library still runs with this tail, and a cut-off file fails the digest.
"""

import contextlib
import hashlib
import json
import os
import shutil
import time
from pathlib import Path
from typing import Any

from labutils import settings
from labutils.store import cache_folder
from labutils.store.documents import write_atomically

_PREFIX = "entry-"
_IN_USE_S = 30  # an entry this fresh may be about to be loaded
_ABANDONED_S = 3600


def get(key: str) -> tuple[Path, dict[str, Any]] | None:
    """An intact entry's file and notes."""
    for folder in cache_folder.candidates():
        path = folder / (_PREFIX + key)
        try:
            if cache_folder.distrust(folder):
                continue
            entry = path.read_bytes()
        except OSError:
            continue
        if hashlib.sha256(entry[:-32]).digest() == entry[-32:]:
            with contextlib.suppress(OSError):
                os.utime(path)
            notes_bytes = int.from_bytes(entry[-40:-32])
            return path.resolve(), json.loads(entry[-40 - notes_bytes : -40])
    return None


def put(key: str, content: bytes, notes: dict[str, Any]) -> tuple[Path, dict[str, Any]]:
    """Store an entry, and drop the least recently used beyond the cache's size."""
    folder = cache_folder.writable_folder()
    encoded = json.dumps(notes).encode()
    entry = content + encoded + len(encoded).to_bytes(8)
    path = folder / (_PREFIX + key)
    write_atomically(path, entry + hashlib.sha256(entry).digest(), mode=0o700)
    _trim(folder, settings.current().cache_size)
    return path.resolve(), notes


def _trim(folder: Path, limit_bytes: int) -> None:
    entries = []
    for path in folder.iterdir():
        with contextlib.suppress(OSError):  # another process may be trimming too
            info = path.lstat()
            age_s = time.time() - info.st_mtime
            if path.name.startswith(_PREFIX):
                entries.append((age_s, info.st_size, path))
            elif path.name.startswith("scratch-") and age_s > _ABANDONED_S:
                shutil.rmtree(path)
    kept_bytes = 0
    for age_s, size_bytes, path in sorted(entries):
        kept_bytes += size_bytes
        if kept_bytes > limit_bytes and age_s > _IN_USE_S:
            path.unlink(missing_ok=True)
