"""C source as text: what in it is code, and what makes no difference to the compiler."""

import functools
import re
from collections.abc import Iterator

LITERAL = r"""\w*"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_COMMENT = re.compile(rf"({LITERAL})|/\*.*?\*/|//[^\n]*", re.DOTALL)
_NUMBER = r"\.?\d(?:[eEpP][-+]|[\w.])*"
_OPERATOR = r"\.\.\.|\+\+|--|->|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?"
_TOKEN = re.compile(rf"{LITERAL}|{_NUMBER}|\w+|{_OPERATOR}|\S")
_DIRECTIVE_WORD = re.compile(rf"(?:{LITERAL}|\S)+")  # `#define F(x)` is not `#define F (x)`
_ODD_SPACES = dict.fromkeys((160, *range(8192, 8203), 8239, 8287, 12288), " ")
_ODD_SPACES |= dict.fromkeys((0xAD, 0x200B, 0x200C, 0x200D, 0x2060, 0xFEFF), "")


def outside_text(source: str) -> Iterator[tuple[int, str]]:
    """Each stretch between comments and literals, and where it starts."""
    start = 0
    for text in _COMMENT.finditer(source):
        yield start, source[start : text.start()]
        start = text.end()
    yield start, source[start:]


def as_typed(source: str) -> str:
    """Source without the line ends and unseen characters that come with pasting it."""
    source = source.replace("\r\n", "\n")
    for start, code in reversed(list(outside_text(source)) if not source.isascii() else []):
        source = source[:start] + code.translate(_ODD_SPACES) + source[start + len(code) :]
    return source.rstrip() + "\n"


@functools.lru_cache(maxsize=256)
def code_only(source: str) -> str:
    """The same program with no comments and even spacing. Each directive keeps its own line."""
    text = _COMMENT.sub(lambda match: match[1] or " ", source.replace("\\\n", ""))
    lines: list[list[str]] = [[]]
    for line in text.split("\n"):
        if line.lstrip().startswith("#"):
            lines += [_DIRECTIVE_WORD.findall(line), []]
        else:
            lines[-1] += _TOKEN.findall(line)
    return "\n".join(" ".join(words) for words in lines if words)


def declares_static(source: str, name: str) -> bool:
    """Whether the source seems to declare a static variable of this name."""
    return bool(re.search(rf"\bstatic\b[^;(){{}}]*\b{re.escape(name)} [\[=,;]", code_only(source)))
