"""A child process with its kernels, buffers and pinned threads. Nothing here is timed."""

import functools
import struct
from collections.abc import Callable, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labutils import settings
from labutils.errors import ArgumentError, BuildError, InputError, KernelError
from labutils.machine import cores, detect
from labutils.machine.load import busy_cpus
from labutils.measure.budget import budget_for
from labutils.measure.turns import Turns
from labutils.native.build import Library, build_shipped
from labutils.native.calls import Buffer, Call, Function, check_arguments, threads_of
from labutils.native.child import Child, Refused
from labutils.units import KIB, MIB, format_size

VARIED = "varied"
Progress = Callable[[str, float | None], None]
_SMALL, _HUGE, _EXACT_BLOCK = range(3)
_PADDING_ALLOWANCE_BYTES = 32 * MIB
_SMALL_ENOUGH_BYTES = 256 * KIB  # to set up and validate without a core of our own
_TOUCH_BYTES = 64 * MIB  # in one go, so that a turn can end in between
_LARGEST_HUGE_PAGE_BYTES = 32 * MIB


class Workspace:
    """Use as a context manager: leaving it ends the child and gives up the turn."""

    def __init__(
        self, progress: Progress = lambda *_: None, sanitize: bool = False, take_turns: bool = True
    ) -> None:
        self.settings = settings.current()
        self.machine = detect()
        self.budget = budget_for(self.machine, self.settings)
        self.time_limit_s = 60.0
        self.progress = progress
        self.flags: list[str] = []
        self.huge_buffers: list[Buffer] = []
        self._sanitize = sanitize
        self._cpus: list[int] = []
        self._mapped_bytes = self._array_bytes = 0
        self.child = Child(self.budget.all_core_memory_bytes + _PADDING_ALLOWANCE_BYTES, sanitize)
        queueing = replace(self.settings, turns=self.settings.turns and take_turns)
        self.turns = Turns(queueing, lambda text: progress(text, None))

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        self.child.close()
        self.turns.close()

    @property
    def cpus(self) -> list[int]:
        """The CPU of each thread. One core, unless more were asked for."""
        return self._cpus or self.use_cores(1)

    @functools.cached_property
    def all_threads(self) -> int:
        """What "all" means: the cores of one kind, within the budget."""
        return min(self.budget.threads, len(cores.alike(self.machine)))

    def best_cores(self, count: int, alone: bool = False) -> list[int]:
        """CPUs on the `count` physical cores that `cores.preferred` puts first just now."""
        ids = [cpu.core for cpu in self.machine.allowed_cores()]
        claims = dict(zip(ids, self.turns.claims(ids), strict=True))
        return cores.preferred(self.machine, claims, busy_cpus(), alone or count == 1)[:count]

    def cores_by_node(self, alone: bool = False) -> cores.Nodes:
        """All the cores of one kind, each node's best first. A team may take only `all_threads`."""
        return cores.by_node(self.machine, self.best_cores(len(cores.alike(self.machine)), alone))

    def use_cores(self, count: int) -> list[int]:
        """Start a thread on each of the `count` best cores."""
        self._require_threads(count)
        return self.use_cpus(self.best_cores(count))

    def use_cpus(self, cpus: Sequence[int]) -> list[int]:
        """Put thread n on the n-th of these CPUs. Calling it again moves the threads."""
        self._require_threads(len({cpu.core for cpu in self.machine.cpus if cpu.id in cpus}))
        for thread, cpu in enumerate(cpus):
            if cpu not in self.machine.allowed_cpus:
                raise InputError(f"CPU {cpu} is not among ours: {self.machine.allowed_cpus}.")
            try:
                self.child.ask(f"pin {thread} {cpu}")
            except Refused as error:
                raise KernelError(
                    f"Thread {thread} could not start on CPU {cpu}: {error}. If `ulimit -u` is "
                    "low, shut down other notebooks or lower the max_threads setting."
                ) from None
        self._cpus = list(cpus)
        self.turns.claim([cpu.core for cpu in self.machine.cpus if cpu.id in cpus])
        return self._cpus

    def set_environment(self, **variables: object) -> None:
        """Set variables in the child, for libraries (OpenMP, say) that are loaded afterwards."""
        for name, value in variables.items():
            self.child.ask(f"env {name}={value}")

    def build(self, file: str, flags: Sequence[str] = ()) -> SimpleNamespace:
        """The functions of a file in kernels/, by name."""
        return self.load(build_shipped(file, flags))

    def load(self, library: Library) -> SimpleNamespace:
        """The functions of a built library, by name."""
        self.flags += [flag for flag in library.flags if flag not in self.flags]
        try:
            (handle,) = self.child.ask(f"load {library.path}", self.time_limit_s)
            usable = [s for s in library.signatures.values() if not s.problem]
            found = [self.child.ask(f"find {handle} lab_call_{s.name}")[0] for s in usable]
        except Refused as error:
            raise BuildError(
                f"The kernel cannot be loaded: {str(error).removeprefix(f'{library.path}: ')}. "
                "Define every function that you call, or link its library with -l."
            ) from None
        pairs = zip(usable, found, strict=True)
        return SimpleNamespace(**{s.name: Function(s, address) for s, address in pairs})

    def array(
        self,
        count: int,
        dtype: str = "float64",
        fill: float | str | None = VARIED,
        pages: str = "huge",
        offset_bytes: int = 0,
        threads: int = 1,
    ) -> Buffer:
        """A buffer that starts `offset_bytes` after a page boundary.

        `fill` is a number, "varied" (from 1 up to 2; all 1 for integers) or None (untouched).
        Each of `threads` touches its own share first, which decides that share's NUMA node.
        """
        if pages not in ("small", "huge"):
            raise InputError(f'pages is {pages!r}, but should be "small" or "huge".')
        size_bytes = int(count) * np.dtype(dtype).itemsize
        address = self._map(size_bytes + offset_bytes, pages == "huge")[0] + offset_bytes
        buffer = Buffer(address, int(count), np.dtype(dtype))
        if pages == "huge":
            self.huge_buffers.append(buffer)
        if fill is not None:
            self.fill(buffer, fill, threads)
        return buffer

    def fill(
        self, buffer: Buffer, value: float | str = VARIED, threads: int = 1, first_thread: int = 0
    ) -> None:
        """Write to every element, each thread to its own share."""
        if self._array_bytes > _SMALL_ENOUGH_BYTES and not self._cpus:
            self.use_cores(1)
        shares = buffer.shares(threads)
        shares[-1] = buffer[shares[0].count * (threads - 1) :]
        step = _TOUCH_BYTES // buffer.dtype.itemsize
        for start in range(0, shares[-1].count, step):
            parts = [s[min(start, s.count) : min(start + step, s.count)] for s in shares]
            numbered = enumerate(parts, start=first_thread)
            self.call(*(self._fill_call(part, value).on(thread) for thread, part in numbered))

    def upload(self, values: NDArray[Any], pages: str | None = "huge") -> Buffer:
        """A copy of a NumPy array. With `pages=None` it ends near unmapped memory."""
        if pages:
            buffer = self.array(values.size, values.dtype.name, None, pages)
            self.take_turn()
        else:
            start, mapped_bytes = self._map(values.nbytes, huge=False)
            spare_bytes = (mapped_bytes - values.nbytes) // 64 * 64
            buffer = Buffer(start + spare_bytes, values.size, values.dtype)
        self.write(buffer, values)
        return buffer

    def write(self, buffer: Buffer, values: NDArray[Any]) -> None:
        """Copy values to the start of a buffer."""
        flat = np.ascontiguousarray(values, buffer.dtype).reshape(-1)
        step = 4 * MIB // flat.itemsize
        for start in range(0, flat.size, step):
            content = flat[start : start + step]
            part = buffer[start : start + content.size]
            self.child.ask(f"put {part.address} {part.size_bytes}", payload=content.tobytes())

    def read(self, buffer: Buffer) -> NDArray[Any]:
        """A buffer's values."""
        return np.frombuffer(self.child.read(buffer.address, buffer.size_bytes), buffer.dtype)

    def call(self, *calls: Call) -> Any:
        """Run calls once, side by side on their threads. Returns the first one's result."""
        if self._cpus and (self._array_bytes > _SMALL_ENOUGH_BYTES or len(calls) > 1):
            self.take_turn()
        results = self.run(calls, (), 0, 1)
        return calls[0].function.result(results[calls[0].thread or 0][-1])

    def evaluate(self, function: Function, *arguments: Any) -> Any:
        """Call a function on NumPy arrays and scalars. Writes to the arrays come back."""
        check_arguments(function.signature, arguments, (np.ndarray,))
        arrays = {id(a): a for a in arguments if isinstance(a, np.ndarray)}
        buffers = {key: self.upload(array, None) for key, array in arrays.items()}
        result = self.call(function(*(buffers.get(id(value), value) for value in arguments)))
        for parameter, value in zip(function.signature.parameters, arguments, strict=True):
            if parameter.is_array and not parameter.is_const:
                if not value.flags.writeable:
                    raise ArgumentError(f"`{parameter.name}` is read-only. Pass a copy.")
                value[...] = self.read(buffers[id(value)]).reshape(value.shape)
        return result

    def run(
        self, calls: Sequence[Call], background: Sequence[Call], warm_ups: int, repeats: int
    ) -> dict[int, list[int]]:
        """By thread: calls made, start, end and CPU time in ns, and the last result's bits."""
        lines, jobs = [], [*calls, *background]
        threads = threads_of(jobs)
        for position, (call, thread) in enumerate(zip(jobs, threads, strict=True)):
            if thread >= max(1, len(self._cpus)) or thread in threads[:position]:
                raise InputError(f"Thread {thread} is not free: call use_cores() first.")
            words = [thread, call.function.address, int(position >= len(calls)), *call.words]
            lines.append("job " + " ".join(map(str, words)))
        lines.append(f"run {warm_ups} {repeats}")
        numbers = self.child.ask(
            "\n".join(lines), self.time_limit_s, calls[0].function.signature.name
        )
        return {numbers[n]: numbers[n + 1 : n + 6] for n in range(0, len(numbers), 6)}

    def take_turn(self) -> None:
        """Wait until our cores are ours, and the memory system too if our arrays leave L2."""
        private_bytes = self.machine.cache_sizes(self.cpus[0]).get("L2", 256 * KIB)
        self.turns.hold(exclusive=self._array_bytes > private_bytes * len(self.cpus))

    def huge_page_share(self, *buffers: Buffer) -> float | None:
        """How much of these buffers the kernel really put on huge pages."""
        return self.child.huge_page_share([(b.address, b.address + b.size_bytes) for b in buffers])

    def _require_threads(self, count: int) -> None:
        if not 1 <= count <= self.budget.threads:
            raise InputError(
                f"{count} cores were asked for, and the budget here allows 1 to "
                f"{self.budget.threads}. {' '.join(self.budget.notes)}".strip()
            )

    def _map(self, size_bytes: int, huge: bool) -> tuple[int, int]:
        unit = self.machine.page_bytes or 4 * KIB
        if huge and 0 < (self.machine.huge_page_bytes or 0) <= _LARGEST_HUGE_PAGE_BYTES:
            unit = self.machine.huge_page_bytes or unit
        mapped_bytes = size_bytes if self._sanitize else max(1, -(-size_bytes // unit)) * unit
        several = len(self._cpus) > 1
        limit_bytes = self.budget.all_core_memory_bytes if several else self.budget.memory_bytes
        self._mapped_bytes += mapped_bytes
        self._array_bytes += size_bytes
        if self._mapped_bytes > limit_bytes + _PADDING_ALLOWANCE_BYTES:
            raise InputError(
                f"This needs {format_size(self._mapped_bytes)}, and the memory budget here is "
                f"{format_size(limit_bytes)}. Use a smaller size, or raise the max_memory setting "
                "(up to half of the memory that is free)."
            )
        kind = _HUGE if huge else _SMALL
        if self._sanitize:
            kind, unit = _EXACT_BLOCK, 64
        try:
            (address,) = self.child.ask(f"map {mapped_bytes} {unit} {kind}")
        except Refused:
            raise KernelError(
                f"The system refused {format_size(mapped_bytes)} of memory. Use a smaller size."
            ) from None
        return address, mapped_bytes

    @functools.cached_property
    def _fillers(self) -> SimpleNamespace:
        return self.build("harness/fill.c")

    def _fill_call(self, buffer: Buffer, value: float | str) -> Call:
        number = 1 if value == VARIED else value
        if buffer.dtype.name in ("float64", "float32"):
            function = getattr(self._fillers, f"fill_{buffer.dtype.name}")
            call: Call = function(buffer, buffer.count, number, value == VARIED)
        else:
            pattern = np.full(8 // buffer.dtype.itemsize, number, buffer.dtype).tobytes()
            call = self._fillers.fill_bytes(buffer, buffer.size_bytes, *struct.unpack("Q", pattern))
        return call
