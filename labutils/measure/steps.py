"""Lists of calls in the child's memory, for the C of kernels/harness/steps.h to make."""

import functools
from collections.abc import Hashable, Sequence

import numpy as np

from labutils.measure.workspace import Workspace
from labutils.native.calls import Buffer, Call, Function

_BLOCK_WORDS = 8192
_APART_WORDS = 32  # each call stores its result, and threads must not share those lines


class Steps:
    """Each list is written once, and kept."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._written: dict[tuple[Call, ...], Buffer] = {}
        self._cursors: dict[Hashable, Buffer] = {}
        self._free = Buffer(0, 0, np.dtype("uint64"))

    def of(self, calls: Sequence[Call]) -> Buffer:
        if (key := tuple(calls)) not in self._written:
            words = [w for c in calls for w in (c.function.address, 1 + len(c.words), 0, *c.words)]
            self._written[key] = self._holding([*words, 0])
        return self._written[key]

    def cursor(self, name: Hashable) -> Buffer:
        """A place in a list, from 0, for all who ask by this name."""
        if name not in self._cursors:
            self._cursors[name] = self._holding([0])
        return self._cursors[name]

    @functools.cached_property
    def take_next(self) -> Function:
        function: Function = self._workspace.build("harness/walk.c").take_next
        return function

    def _holding(self, words: list[int]) -> Buffer:
        room = (len(words) // _APART_WORDS + 1) * _APART_WORDS
        if room > self._free.count:
            self._free = self._workspace.array(max(room, _BLOCK_WORDS), "uint64", None, "small")
        buffer, self._free = self._free[:room], self._free[room:]
        self._workspace.write(buffer, np.array(words, "uint64"))
        return buffer
