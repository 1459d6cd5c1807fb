"""A reader's C function in the child, with its global variables and its `setup`."""

from collections.abc import Sequence
from typing import Any

from labutils.measure.arguments import Arguments
from labutils.measure.bench import Bench
from labutils.measure.binding import Binding
from labutils.measure.own_arrays import OwnArrays
from labutils.measure.own_functions import OwnFunction
from labutils.measure.restoring import Region, Subject, copier
from labutils.measure.sweep import Point


class Program:
    """Make all of a sweep's programs before any runs: two may share one library."""

    def __init__(self, bench: Bench, description: dict[str, Any]) -> None:
        self._bench, self._own = bench, OwnFunction(bench, description)
        self.library = self._own.library
        self.given_keys: list[object] = [self._own.variables[name] for name in self._own.given]
        self._globals = []
        for name, buffer in self._own.variables.items():
            if not (variable := self.library.variables[name]).is_const:
                content = self._own.given[name] if name in self._own.given else bench.read(buffer)
                put_back = copier(bench, buffer, content)
                self._globals.append(
                    Region(buffer, name, buffer, put_back, 0, True, variable.holds_pointers)
                )

    def subject(self, point: Point, case: Arguments, copies: Sequence[OwnArrays]) -> Subject:
        """Give the point a call on each thread's arrays."""
        calls, setups, regions = [], [], []
        for thread, arrays in enumerate(copies):
            binding = Binding(self._bench, self._own.function, case.over(arrays.buffers(case)))
            calls.append(binding.call)
            setups += [call.on(thread) for call in self._own.setup_calls(binding)]
            regions += arrays.regions(case, case.names(self._own.function.signature.parameters))
            for name, held in binding.holders.items():
                put_back = copier(self._bench, held.buffer, held.content)
                regions.append(Region((point, name), name, held.buffer, put_back, thread))
        point.timed = calls
        return Subject(point, regions + self._globals, setups)
