"""The functions that a C source defines, and their parameters as NumPy types."""

import re
from dataclasses import dataclass, replace
from typing import Any

_QUALIFIERS = {"const", "volatile", "restrict", "__restrict", "__restrict__", "register"}
_QUALIFIERS |= {"extern", "inline", "_Atomic"}
_INTEGER_WORDS = {"signed", "unsigned", "char", "short", "int", "long"}
_INTEGER_BITS = {"char": 8, "short": 16, "long": 64}
_NAMED_TYPES = {"double": "float64", "float": "float32", "void": "void", "_Bool": "bool"}
_NAMED_TYPES |= {"bool": "bool", "size_t": "uint64", "uintptr_t": "uint64"}
_NAMED_TYPES |= dict.fromkeys(("ssize_t", "ptrdiff_t", "intptr_t"), "int64")
_NAMED_TYPES |= {f"{u}int{n}_t": f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)}

_LITERAL = re.compile(r'"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])*\'')
_ATTRIBUTE = re.compile(r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)")
_HEAD = re.compile(r"([\w\s*]*[\s*])(\w+)\s*\((.*)\)", re.DOTALL)


@dataclass(frozen=True)
class Parameter:
    """One parameter. An array of dtype "void" takes any dtype."""

    name: str
    dtype: str
    is_array: bool
    is_const: bool


@dataclass(frozen=True)
class Signature:
    """A function's interface. `problem` says why Python cannot call it, if so."""

    name: str
    text: str
    returns: str
    parameters: tuple[Parameter, ...]
    problem: str = ""

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> "Signature":
        parameters = tuple(Parameter(**item) for item in document["parameters"])
        return replace(cls(**document), parameters=parameters)


def find_signatures(preprocessed: str) -> list[Signature]:
    """The functions defined in the compiler's -E output, outside system headers."""
    types = dict(_NAMED_TYPES)
    signatures = []
    for text, has_body in _top_level(_own_code(preprocessed)):
        words = text.split()
        if not has_body and len(words) > 2 and words[0] == "typedef" and "*" not in text:
            if dtype := _dtype(words[1:-1], types):
                types[words[-1]] = dtype
        elif has_body and (head := _HEAD.fullmatch(_ATTRIBUTE.sub(" ", text).strip())):
            signatures.append(_signature(head, types))
    return signatures


def _own_code(preprocessed: str) -> str:
    lines, system_files, in_system_file = [], set(), False
    for line in preprocessed.splitlines():
        if marker := re.match(r'# \d+ "(.*)"(.*)', line):
            if {"1", "3"} <= set(marker[2].split()):  # entering a system header
                system_files.add(marker[1])
            in_system_file = marker[1] in system_files
        elif not in_system_file and not line.lstrip().startswith("#"):
            lines.append(line)
    return _LITERAL.sub("0", " ".join(lines))


def _top_level(code: str) -> list[tuple[str, bool]]:
    """Each declaration outside braces, and whether a body follows it."""
    found, depth, start = [], 0, 0
    for mark in re.finditer(r"[{};]", code):
        if depth == 0:
            found.append((" ".join(code[start : mark.start()].split()), mark[0] == "{"))
        depth += {"{": 1, "}": -1, ";": 0}[mark[0]]
        start = mark.end()
    return found


def _dtype(words: list[str], types: dict[str, str]) -> str | None:
    words = [word for word in words if word not in _QUALIFIERS]
    if words and _INTEGER_WORDS.issuperset(words):
        bits = next((_INTEGER_BITS[word] for word in words if word in _INTEGER_BITS), 32)
        return f"{'u' if 'unsigned' in words else ''}int{bits}"
    return types.get(words[0]) if len(words) == 1 else None


def _parameter(text: str, types: dict[str, str]) -> Parameter | None:
    is_array = "*" in re.sub(r"\[.*\]", "*", text)
    *words, name = re.findall(r"\w+", re.sub(r"\[.*\]", "", text)) or [""]
    dtype = _dtype(words, types)
    if dtype is None or (re.sub(r"\[.*\]", "", text).count("*") > 1 and dtype != "void"):
        return None
    return Parameter(name, dtype, is_array, "const" in re.findall(r"\w+", text.split("*")[0]))


def _signature(head: re.Match[str], types: dict[str, str]) -> Signature:
    result, name, listed = (part.strip() for part in head.groups())
    texts = [] if listed in ("", "void") else [part.strip() for part in listed.split(",")]
    parameters = [_parameter(text, types) for text in texts]
    returns = _dtype(result.replace("*", " * ").split(), types)
    problem = ""
    if "static" in result.split() or "inline" in result.split():
        problem = "it is static or inline. Remove that word"
    elif returns is None:
        problem = f"it returns `{result}`. Return a number, or write to an array"
    elif None in parameters:
        problem = f"of `{texts[parameters.index(None)]}`. Take numbers and pointers to numbers"
    usable = tuple(parameter for parameter in parameters if parameter)
    return Signature(name, head[0], returns or "void", usable, problem)
