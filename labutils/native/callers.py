"""Generated C that unpacks the harness's list of words, and calls a function of a given type.

Word 0 takes the result, word 1 is the function's address, and the arguments follow. A value that
does not fit a word is passed by its address; room for such a result comes after the arguments.
"""

from pathlib import Path
from typing import Any

from labutils.native import build
from labutils.native.c_types import CType, fits_a_word
from labutils.native.signatures import Signature
from labutils.store.digests import digest

_PRELUDE = "#include <stdint.h>\nunion word { long i; double f; void *p; };\n"
_SPELLINGS = {
    "void": "void",
    "bool": "_Bool",
    "float16": "_Float16",
    "float32": "float",
    "float64": "double",
    "longdouble": "long double",
    "complex64": "float _Complex",
    "complex128": "double _Complex",
    "clongdouble": "long double _Complex",
}


def name_of(signature: Signature) -> str:
    """Functions of the same type share a caller."""
    return f"call_{digest(_body(signature))}"


def build_callers(library: build.Library) -> Path:
    """A library apart from the kernels, so that none can be inlined or reordered round a timer."""
    signatures = library.usable_signatures
    callers = {f"void {name_of(s)}(union word *w) {{\n{_body(s)}}}\n" for s in signatures}
    return build.build_support(_PRELUDE + "".join(sorted(callers)), ["-O2", "-fPIC", "-shared"])


def _body(signature: Signature) -> str:
    lines, types, values = [], [], []
    for n, parameter in enumerate(signature.parameters, start=2):
        lines.append(f"typedef {'void *' if parameter.is_array else _spelt(parameter.dtype)} t{n};")
        types.append(f"t{n}")
        values.append(f"w[{n}].p" if parameter.is_array else _place(parameter.dtype, n, f"t{n}"))
    lines.append(f"typedef {_spelt(signature.returns)} result;")
    call = f"((result (*)({', '.join(types) or 'void'}))w[1].p)({', '.join(values)});"
    if signature.returns != "void":
        word = 0 if fits_a_word(signature.returns) else len(types) + 2
        call = f"{_place(signature.returns, word, 'result')} = {call}"
    return "\n".join([*lines, call, ""])


def _place(c_type: CType, word: int, type_name: str) -> str:
    if not fits_a_word(c_type):
        return f"*({type_name} *)w[{word}].p"
    return f"w[{word}].{'f' if c_type in ('float32', 'float64') else 'i'}"


def _spelt(c_type: Any) -> str:
    if isinstance(c_type, str):
        return _SPELLINGS.get(c_type, f"{c_type}_t")
    members = []
    for n, member in enumerate(c_type["formats"]):
        base, shape = member if isinstance(member, list) else (member, [])
        members.append(f"{_spelt(base)} m{n}{''.join(f'[{length}]' for length in shape)};")
    return f"struct {{ {' '.join(members)} }}"
