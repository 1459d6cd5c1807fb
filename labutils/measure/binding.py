"""Laying out in the child what does not fit a word: structs, tables of rows and wide numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labutils.measure.workspace import Workspace
from labutils.native.c_types import POINTER, dtype_of, fits_a_word
from labutils.native.calls import Buffer, Call, Function
from labutils.native.fitting import check_arguments, member
from labutils.native.signatures import Parameter


@dataclass(frozen=True)
class Holder:
    """A buffer that was made for one argument, and what was put in it."""

    buffer: Buffer
    content: NDArray[Any]


@dataclass
class Binding:
    """A call, and its holders by the name of their parameter or member."""

    workspace: Workspace
    function: Function
    arguments: Sequence[Any]
    holders: dict[str, Holder] = field(default_factory=dict, init=False)
    call: Call = field(init=False)

    def __post_init__(self) -> None:
        signature = self.function.signature
        check_arguments(signature, self.arguments, (Buffer,))
        pairs = zip(signature.parameters, self.arguments, strict=True)
        self.words = [self._word(parameter, value) for parameter, value in pairs]
        if not fits_a_word(signature.returns):
            self._result = self.workspace.upload(np.zeros(1, dtype_of(signature.returns)), None)
            self.words.append(self._result)
        self.call = self.function.unchecked(self.words)

    def wide_result(self) -> NDArray[Any] | None:
        """After the call: a result that did not fit a word, as an array of one."""
        if fits_a_word(self.function.signature.returns):
            return None
        return self.workspace.read(self._result)

    def _word(self, parameter: Parameter, value: Any) -> Any:
        if parameter.is_row_table and isinstance(value, Buffer):
            rows, columns = value.shape
            starts = value.address + np.arange(rows) * columns * value.dtype.itemsize
            return self._hold(parameter, starts.astype(POINTER))
        if (
            isinstance(value, Mapping)
            or not parameter.is_array
            and not fits_a_word(parameter.dtype)
        ):
            content = np.zeros(1, dtype_of(parameter.dtype))
            self._store(content, parameter, value)
            return self._hold(parameter, content)
        return value

    def _store(self, content: NDArray[Any], parameter: Parameter, value: Any) -> None:
        if not isinstance(value, Mapping):
            content[...] = value
            return
        for name, item in value.items():
            if (inner := member(parameter, name)).is_array:
                content[name] = 0 if item is None else self._word(inner, item).address
            else:
                self._store(content[name], inner, item)

    def _hold(self, parameter: Parameter, content: NDArray[Any]) -> Buffer:
        self.holders[parameter.name] = Holder(self.workspace.upload(content, None), content)
        return self.holders[parameter.name].buffer
