"""Walking a tree of folders that may hold links, loops and folders that cannot be read."""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple


class Listing(NamedTuple):
    """`files` is all that is no folder, broken links included. `problem` says why there are none."""

    folder: Path
    files: list[Path]
    subfolders: list[Path]
    problem: str = ""


def walk(top: Path, enter: Callable[[Path], bool] = lambda _: True) -> Iterator[Listing]:
    """Each folder once, the nearest first. Links are followed, unless they lead above `top`."""
    seen = {real_path(top), *real_path(top).parents}
    waiting = deque([top])
    while waiting:
        yield (listing := _listed(waiting.popleft()))
        for folder in sorted(listing.subfolders, key=os.path.islink):
            if (real := real_path(folder)) not in seen and enter(folder):
                seen.add(real)
                waiting.append(folder)


def real_path(path: Path) -> Path:
    """Like `Path.resolve`, which raises on a loop of links."""
    return Path(os.path.realpath(path))


def _listed(folder: Path) -> Listing:
    listing = Listing(folder, [], [])
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        return listing._replace(problem=error.strerror or str(error))
    for entry in entries:
        is_folder = False
        with contextlib.suppress(OSError):
            is_folder = entry.is_dir()
        (listing.subfolders if is_folder else listing.files).append(Path(entry))
    return listing
