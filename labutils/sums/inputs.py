"""Checking array-likes, and handing them on in slices of contiguous doubles."""

import numbers
from collections.abc import Iterator
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from labutils.errors import InputError

Doubles = NDArray[np.float64]

# C cannot be interrupted, so it gets at most tens of milliseconds of work at a time.
IN_PLACE_TERMS = 1 << 24
SLICE_TERMS = 1 << 20  # bounds the copy that a strided or float32 input needs
_DOUBLE = np.dtype(np.float64)
_EVERY_INTEGER_FITS_BELOW = 2**53


def is_one_slice(values: object) -> TypeGuard[Doubles]:
    """Whether C can take it whole, as it is. This is quick, for short sums' sake."""
    return (
        type(values) is np.ndarray
        and values.dtype == _DOUBLE
        and values.ndim == 1
        and len(values) <= IN_PLACE_TERMS
        and (flags := values.flags).c_contiguous
        and flags.aligned
    )


def vector(values: ArrayLike, name: str) -> NDArray[Any]:
    """A one-dimensional array whose every element is exactly a double. Arrays are not copied."""
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked elements. Say what they count as: {name}.filled(0).")
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} is ragged. Pass one flat sequence of numbers.") from None
    if array.dtype.kind == "c":
        raise InputError(f"{name} is complex. Sum its real and imaginary parts separately.")
    if array.dtype.kind in "SUT":
        raise InputError(f"{name} holds text. Convert it to numbers first, as with float().")
    if array.ndim == 0:
        raise InputError(f"{name} is a single {type(values).__name__}. Pass a list or an array.")
    if array.ndim > 1:
        raise InputError(f"{name} has shape {array.shape}. Flatten it first: np.ravel({name}).")
    if array.dtype.kind not in "biufO":
        raise InputError(f"{name} holds {array.dtype}. Convert it to real numbers first.")
    # NumPy has already rounded the integers in a list such as [0.5, 2**53 + 1].
    was_promoted = array.dtype.kind == "f" and not hasattr(values, "__array__")
    if doubtful := list(_doubtful_indices(array, was_promoted)):
        originals = np.asarray(values, dtype=object) if was_promoted else array
        for index in doubtful:
            _require_double(originals[index], f"{name}[{index}]")
    return array


def vector_pair(x: ArrayLike, y: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    """Two vectors of one length."""
    first, second = vector(x, "x"), vector(y, "y")
    if len(first) != len(second):
        raise InputError(
            f"x has {len(first)} elements and y has {len(second)}. "
            "A dot product needs equal lengths: trim or pad one of them."
        )
    return first, second


def slices(*arrays: NDArray[Any]) -> list[Iterator[Doubles]]:
    """For each array, consecutive pieces that C can read: views, if it is contiguous float64."""
    in_place = all(is_one_slice(array[:2]) for array in arrays)
    return [_pieces(array, IN_PLACE_TERMS if in_place else SLICE_TERMS) for array in arrays]


def _pieces(array: NDArray[Any], terms: int) -> Iterator[Doubles]:
    for start in range(0, len(array), terms):
        yield np.require(array[start : start + terms], np.float64, ["C", "ALIGNED"])


def _doubtful_indices(array: NDArray[Any], was_promoted: bool) -> Iterator[int]:
    """Where conversion to double may change, or may have changed, a value."""
    kind = array.dtype.kind
    if kind == "O":
        yield from range(len(array))
    elif array.itemsize > 8:  # long double
        with np.errstate(over="ignore", under="ignore"):
            yield from np.flatnonzero(array.astype(np.float64) != array).tolist()
    elif array.itemsize == 8 and (kind in "iu" or was_promoted):
        for number, piece in enumerate(_pieces(array, SLICE_TERMS)):
            large = np.flatnonzero(np.abs(piece) >= _EVERY_INTEGER_FITS_BELOW)
            yield from (large + number * SLICE_TERMS).tolist()


def _require_double(value: Any, place: str) -> None:
    if isinstance(value, np.generic | np.ndarray):
        value = value.item()  # NumPy would compare its integers as doubles
    if not isinstance(value, numbers.Real):
        raise InputError(f"{place} is a {type(value).__name__}. Convert it to a float first.")
    try:
        fits = float(value) == value or value != value
    except OverflowError:
        fits = False
    if not fits:
        raise InputError(
            f"{place} ({type(value).__name__}) cannot be held exactly by a double. Convert it to "
            "float first to accept the rounding, or use Python's own integers or fractions."
        )
