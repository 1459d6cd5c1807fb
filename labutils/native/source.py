"""C source without what makes no difference to the compiler."""

import functools
import re

_LITERAL = r"""\w*"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_COMMENT = re.compile(rf"({_LITERAL})|/\*.*?\*/|//[^\n]*", re.DOTALL)
_NUMBER = r"\.?\d(?:[eEpP][-+]|[\w.])*"
_OPERATOR = r"\.\.\.|\+\+|--|->|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?"
_TOKEN = re.compile(rf"{_LITERAL}|{_NUMBER}|\w+|{_OPERATOR}|\S")
_DIRECTIVE_WORD = re.compile(rf"(?:{_LITERAL}|\S)+")  # `#define F(x)` is not `#define F (x)`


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
