"""Undo quoted-printable, which mail programs leave in saved and pasted messages."""

import functools
import re

from labutils.text import decode

_TELLTALE = re.compile(r"=3D|=09|=C2=A0|=A0|=20$|^.{70,74}[^=]=$")
# Encoded text has no bare "=", and decoding would turn "stride=64" into "strided".
_BARE_EQUALS = re.compile(r"stride=(?!3D)\d|size += +\d")
_ESCAPES = re.compile(r"(?:=[0-9A-F]{2})+")
_decode = functools.lru_cache(decode)  # a message repeats the same few escapes


def undo_quoted_printable(lines: list[str]) -> list[str]:
    """Lines that were joined are left empty, so that line numbers still match the file."""
    if not any(map(_TELLTALE.search, lines)):
        return lines
    decoded = [""] * len(lines)
    first = 0
    pieces: list[str] = []
    for index, line in enumerate(lines):
        if line.endswith("=") and not line.endswith("==") and index + 1 < len(lines):
            pieces.append(line[:-1])
            continue
        whole = "".join([*pieces, line])
        decoded[first] = whole if _BARE_EQUALS.search(whole) else _ESCAPES.sub(_unescape, whole)
        first, pieces = index + 1, []
    return decoded


def _unescape(escapes: re.Match[str]) -> str:
    return _decode(bytes.fromhex(escapes[0].replace("=", "")))
