"""Finding lessons, and running them under nbval in a scratch folder."""

import json
from collections.abc import Sequence
from pathlib import Path

from labutils.errors import InputError
from labutils.paths import NOTEBOOKS


def lessons_in(folder: Path = NOTEBOOKS) -> list[Path]:
    return sorted(folder.glob("[0-9][0-9]_*.ipynb"))


def cells_of(notebook: Path) -> list[tuple[str, str]]:
    """Each cell's type and text."""
    cells = json.loads(notebook.read_text("utf-8-sig"))["cells"]
    return [(cell["cell_type"], "".join(cell["source"]).strip()) for cell in cells]


def title_of(lesson: Path) -> str:
    """Its first heading, as in "01 · Pointer chase"."""
    _, first = cells_of(lesson)[0]
    return first.splitlines()[0].lstrip("# ")


def choose(names: Sequence[str]) -> list[Path]:
    """Lessons by number, notebook file or folder. No names means all of the course's."""
    chosen = []
    for name in names:
        path = Path(name)
        numbered = [p for p in lessons_in() if name.isdigit() and int(p.name[:2]) == int(name)]
        found = numbered or (lessons_in(path) if path.is_dir() else [path] * path.is_file())
        if not found or any(p.suffix != ".ipynb" for p in found):
            raise InputError(
                f"{name!r} is no lesson. Give a number like 03, a notebook, or a folder of them."
            )
        chosen += found
    return chosen or lessons_in()
