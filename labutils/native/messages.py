"""The compiler's messages, made short, and with advice where its own words would mislead."""

import re
import unicodedata

from labutils.native.source import outside_text

CELL = "kernel.c"
STATIC_DATA_ADVICE = (
    "Its global arrays are too large. Make them parameters, and pass `lab.Array(n)` for each."
)
_MAX_LINES = 30
_CPP_HEADER = re.compile(r"error: '?[a-z_]+'?(: No such file| file not found)")
_CPP_CODE = re.compile(r'\bstd::|\btemplate\s*<|\busing\s+namespace\b|\bextern\s*"C"')


def readable(messages: str) -> str:
    lines = re.sub(rf"(?m)^{CELL}:(\d+):\d+:", rf"{CELL}, line \1:", messages).splitlines()
    more = ["... and more. Mend the first error first."] if lines[_MAX_LINES:] else []
    return "\n".join([line[:300] for line in lines[:_MAX_LINES]] + more)


def failure(messages: str, source: str, is_cpp: bool) -> str:
    """What to tell a reader whose source was refused."""
    if re.search(r"relocation (truncated|.*out of range)|PC-relative offset overflow", messages):
        return f"The C code did not link. {STATIC_DATA_ADVICE}"
    advice = ""
    if not is_cpp and (_CPP_HEADER.search(messages) or _CPP_CODE.search(source)):
        advice = " It looks like C++: add the flags `-x c++`."
    elif stray := _stray_character(source):
        advice = f" {stray}"
    return f"The C code did not compile.{advice}\n{readable(messages)}"


def load_failure(said: str) -> str:
    """The loader's complaint, with its remedy."""
    if re.search(r"zero-fill pages|failed to map segment|allocate memory", said):
        return f"there is no room for it. {STATIC_DATA_ADVICE}"
    return (
        f"{said}. Define every function that you call, name the file that does among the flags, "
        "or link its library with -l."
    )


def _stray_character(source: str) -> str:
    """Web pages and word processors swap quotes and minus signs for their lookalikes."""
    for start, code in outside_text(source):
        if found := re.search(r"[^\w\x00-\x7f]", code):
            line = source.count("\n", 0, start + found.start()) + 1
            name = unicodedata.name(found[0], "").lower()
            return (
                f"Line {line} holds {found[0]} (U+{ord(found[0]):04X}, {name}), which is not C. "
                "Type it again on the keyboard."
            )
    return ""
