"""A file's text, whatever its encoding, or the reason that it cannot be a log."""

import re
from pathlib import Path

from labutils.errors import InputError
from labutils.text import decode
from labutils.units import MIB, format_size

MAX_FILE_BYTES = 16 * MIB
MAX_FILE_LINES = 200_000
_MAX_HOLES = 16
_BINARY_SIGNATURE = re.compile(rb"\x7fELF|\x89PNG|\x1f\x8b|BZh9|\xfd7zXZ|PK\x03\x04|%PDF-|\{\\rtf")
_CUT_IT_DOWN = "Copy the benchmark's output to a smaller file."


def read_text_lines(path: Path) -> list[str]:
    """The lines without their ends. The last is empty if the file ends with a line end."""
    data = _read_bytes(path)
    # Network file systems leave a few holes of zeros in logs. A binary file has many.
    text, holes = re.subn("\0+", "\0", decode(data).rstrip("\0"), count=_MAX_HOLES + 1)
    if holes > _MAX_HOLES or _BINARY_SIGNATURE.match(data):
        remedy = "Unpack it, or save the tool's output as UTF-8 text."
        raise InputError(f"{path} is binary, not plain text. {remedy}")
    lines = re.split(r"\r\n?|\n", text, maxsplit=MAX_FILE_LINES + 1)
    if len(lines) > MAX_FILE_LINES + 1:
        raise InputError(f"{path} is past the limit of {MAX_FILE_LINES} lines. {_CUT_IT_DOWN}")
    return lines


def _read_bytes(path: Path) -> bytes:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name one of the output files in it.")
    # Checked before opening, since opening a pipe waits for a writer.
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a pipe or device. Save the output to a file and import that.")
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        remedy = f"Check the name; relative paths start at {Path.cwd()}."
        raise FileNotFoundError(f"{path} does not exist. {remedy}") from None
    except PermissionError:
        raise PermissionError(f"{path} may not be read. Ask its owner for a copy.") from None
    if len(data) > MAX_FILE_BYTES:
        limit = format_size(MAX_FILE_BYTES)
        raise InputError(f"{path} is too large: the limit is {limit}. {_CUT_IT_DOWN}")
    return data
