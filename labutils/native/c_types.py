"""C's types as plain data that NumPy can read.

A type is a NumPy name such as "float64", or "void", or for a struct a dict in the form that
`np.dtype` takes. A struct's `pointers` say what each of its pointer members points to.
"""

from typing import Any

import numpy as np

CType = str | dict[str, Any]
POINTER = "uint64"
_NUMPY_KEYS = ("names", "offsets", "itemsize")


def dtype_of(c_type: Any) -> np.dtype[Any]:
    """The NumPy type. A member that is an array is a pair of its type and its shape."""
    if isinstance(c_type, list | tuple):
        c_type = dtype_of(c_type[0]), tuple(c_type[1])
    elif isinstance(c_type, dict):
        formats = [dtype_of(member) for member in c_type["formats"]]
        c_type = {key: c_type[key] for key in _NUMPY_KEYS} | {"formats": formats}
    dtype: np.dtype[Any] = np.dtype(c_type)
    return dtype


def c_type_of(dtype: np.dtype[Any]) -> Any:
    """The inverse of `dtype_of`."""
    if dtype.subdtype:
        return [c_type_of(dtype.base), list(dtype.shape)]
    if dtype.fields is None:
        return dtype.name if dtype.isnative and dtype.kind in "biufc" else dtype.str
    members = list(dtype.fields.values())
    return {
        "names": list(dtype.fields),
        "formats": [c_type_of(member[0]) for member in members],
        "offsets": [member[1] for member in members],
        "itemsize": dtype.itemsize,
    }


def fits_a_word(c_type: CType) -> bool:
    """Whether the harness passes it as 64 bits. Other values travel by their address."""
    return c_type in ("void", "float32", "float64") or dtype_of(c_type).kind in "biu"


def holds_pointers(c_type: Any) -> bool:
    if isinstance(c_type, list):
        return holds_pointers(c_type[0])
    if isinstance(c_type, dict):
        return bool(c_type.get("pointers")) or any(map(holds_pointers, c_type["formats"]))
    return False


def members_of(dtype: np.dtype[Any]) -> Any:
    """What a type is, wherever its members lie: text for a number, and a list for a struct."""
    if dtype.names is None:
        return str(dtype)
    members = ((name, dtype[name]) for name in dtype.names)
    return [(name, members_of(m.base), *([m.shape] if m.shape else [])) for name, m in members]
