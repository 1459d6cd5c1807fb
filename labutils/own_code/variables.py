"""A kernel's global variables, kept here because every call runs in a new process."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labutils.errors import ArgumentError
from labutils.native.c_types import dtype_of, members_of
from labutils.native.fitting import misfit
from labutils.native.signatures import Parameter, Variable


class Variables:
    """`held` has the bytes of those that were read, set or changed. The rest are as compiled."""

    def __init__(self, declared: list[Variable], first_value: Callable[[str], Any]) -> None:
        self.declared = {variable.name: variable for variable in declared}
        self.held: dict[str, NDArray[np.uint8]] = {}
        self._first_value = first_value

    def names(self) -> list[str]:
        return [name for name in self.declared if name.isidentifier()]

    def get(self, name: str) -> Any:
        """A number, or an array through which the variable can be changed."""
        values = self.typed(name, self._bytes(name))
        values.flags.writeable = not self.declared[name].is_const
        return values if values.ndim or values.dtype.names else values.item()

    def set(self, name: str, value: Any) -> None:
        variable, values = self.declared[name], self.typed(name, self._bytes(name))
        if variable.is_const:
            raise ArgumentError(
                f"`{name}` is a constant, or the compiler made it one. Declare it without const "
                "and static."
            )
        assert variable.dtype
        is_number = not variable.shape and isinstance(variable.dtype, str)
        if is_number and (problem := misfit(Parameter(name, variable.dtype, False, False), value)):
            raise ArgumentError(f"{problem}.")
        try:
            _store(values, value, "unsafe" if is_number else "same_kind")
        except (TypeError, ValueError, OverflowError) as error:
            holds = f"{members_of(values.dtype)} in the shape {values.shape}"
            raise ArgumentError(f"`{name}` holds {holds}: {error}.") from None

    def update(self, changed: dict[str, NDArray[np.uint8]]) -> None:
        """In place, so that an array that the reader already has shows the change."""
        for name, content in changed.items():
            if name in self.held and self.held[name].size == content.size:
                self.held[name][:] = content
            else:
                self.held[name] = np.array(content)

    def typed(self, name: str, content: NDArray[np.uint8]) -> NDArray[Any]:
        variable = self.declared[name]
        return np.ndarray(variable.shape, dtype_of(variable.dtype), content)

    def require_plain(self, name: str) -> None:
        variable = self.declared[name]
        if variable.dtype is None or variable.holds_pointers:
            raise ArgumentError(
                f"`{name}` holds a pointer or an object, which means nothing outside its call. "
                "Declare it as an array, or pass it as an argument."
            )

    def _bytes(self, name: str) -> NDArray[np.uint8]:
        self.require_plain(name)
        if name not in self.held:
            self.held[name] = np.array(self._first_value(name))
        return self.held[name]


def _store(target: NDArray[Any], value: Any, casting: Any) -> None:
    if isinstance(value, Mapping):
        for member, item in value.items():
            _store(target[member], item, casting)
    else:
        np.copyto(target, np.array(value, target.dtype) if target.dtype.names else value, casting)
