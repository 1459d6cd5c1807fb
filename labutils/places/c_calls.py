"""Calling a reader's C function once, on this machine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from labutils.errors import BuildError, CrashError, Unavailable
from labutils.measure.arguments import Arguments, resolved
from labutils.measure.arrays import Array, first_of, is_filled_in_c, largest_integer
from labutils.measure.binding import Binding
from labutils.measure.own_functions import OwnFunction
from labutils.measure.workspace import Workspace
from labutils.native import build, failures
from labutils.native.c_types import dtype_of
from labutils.native.calls import Buffer
from labutils.units import MIB, format_size

MAX_LASTING_BYTES = 256 * MIB
_SHOWN_OUTPUT_BYTES = 20_000
_LARGE_BYTES = 4 * MIB  # from here on huge pages save much time


def call(
    arrays: list[Any],
    arguments: list[Any],
    time_limit_s: float,
    sanitize: bool,
    check: dict[str, Any] | None = None,
    **description: Any,
) -> dict[str, Any]:
    """`arrays` and `arguments` are those of an `Arguments`. The answer's `written` holds the arrays
    by number, and may hold `structs`, `globals` and a `result` that does not fit a word.

    `check` gives the `largest` varied integer, a team's `threads`, and the `globals` to report.
    Then `Array`s come back too, and `prepared` holds what the function was given.
    """
    if sanitize:
        require_sanitizer()
    given = Arguments.from_document({"arrays": arrays, "arguments": arguments})
    with Workspace(sanitize=sanitize) as workspace:
        workspace.time_limit_s = time_limit_s
        try:
            answer = _Visit(workspace, description, given, sanitize, check).run()
        except CrashError as error:
            raise _explained(error, workspace, description, sanitize) from None
    output = workspace.child.output
    cut = "[earlier output left out]\n" if len(output) > _SHOWN_OUTPUT_BYTES else ""
    return answer | {"output": cut + output[-_SHOWN_OUTPUT_BYTES:].decode(errors="replace")}


class _Visit:
    """One call, from laying out its input to reading what it left."""

    def __init__(
        self,
        workspace: Workspace,
        description: dict[str, Any],
        given: Arguments,
        sanitize: bool,
        check: dict[str, Any] | None,
    ) -> None:
        self._workspace, self._given, self._check = workspace, given, check or {}
        team_size = workspace.thread_counts(self._check.get("threads", "all"))[-1]
        workspace.set_environment(OMP_NUM_THREADS=team_size, OMP_STACKSIZE="1M")
        self._own = OwnFunction(workspace, description, build.SANITIZER_FLAGS if sanitize else ())
        for name, content in self._own.given.items():
            workspace.write(self._own.variables[name], content)
        largest = self._check.get("largest") or largest_integer(a.size for a in given.arrays)
        self._buffers = [self._place(a, n, largest, sanitize) for n, a in enumerate(given.arrays)]
        self._binding = Binding(workspace, self._own.function, given.over(self._buffers))
        if self._own.library.team:
            workspace.child.allow_cpus(workspace.machine.allowed_cpus)

    def run(self) -> dict[str, Any]:
        workspace, setups = self._workspace, self._own.setup_calls(self._binding)
        for setup in setups:
            workspace.call(setup)
        if self._check:
            prepared = self._read(range(len(self._buffers))) if setups else {}
            written = {"prepared": prepared | {"globals": self._globals(self._check["globals"])}}
        before = self._digests()
        result = workspace.call(self._binding.call)
        after = self._digests()
        changed = [name for name in after if after[name] != before[name]]
        numbers = self._given.names(self._own.function.signature.parameters, only_written=True)
        lost = "" if self._check else self._why_lost(changed)
        if self._check:
            written |= self._read(list(numbers)) | {
                "globals": self._globals(self._check["globals"])
            }
        else:
            written = self._read(
                [n for n in numbers if not isinstance(self._given.arrays[n], Array)]
            )
            written |= {"globals": self._globals(changed)} if changed and not lost else {}
        if (wide := self._binding.wide_result()) is not None:
            written["result"] = wide  # type: ignore[assignment]
        return {"result": result, "written": written} | ({"lost": lost} if lost else {})

    def _place(self, array: Any, number: int, largest: int, sanitize: bool) -> Buffer:
        workspace, dtype = self._workspace, dtype_of(array.dtype)
        if isinstance(array, Array) and is_filled_in_c(dtype):
            if array.size * dtype.itemsize > _LARGE_BYTES and not sanitize:
                buffer = workspace.array(array.size, dtype, None)
            else:
                buffer = workspace.fenced(array.size, dtype)
            workspace.fill(buffer, array.fill or 0, first=first_of(number), largest=largest)
        else:
            values = array.example(number, largest) if isinstance(array, Array) else array
            buffer = workspace.upload(values, None)
        return replace(buffer, lengths=array.shape)

    def _read(self, numbers: Sequence[int]) -> dict[str, Any]:
        """These arrays, and the structs that were given as dicts."""
        arrays = {n: self._workspace.read(self._buffers[n]) for n in numbers}
        structs = {}
        pairs = zip(self._own.function.signature.parameters, self._given.values, strict=True)
        for position, (parameter, value) in enumerate(pairs):
            if not parameter.is_array or not (held := self._binding.holders.get(parameter.name)):
                continue
            now = self._workspace.read(held.buffer)
            if "fields" in value:
                structs[str(position)] = now
            elif value["array"] in arrays and not np.array_equal(now, held.content):
                _follow_rows(
                    parameter.name, resolved(value, self._shaped(arrays)), held.content, now
                )
        read: dict[str, Any] = {str(n): array for n, array in self._shaped(arrays).items()}
        return read | ({"structs": structs} if structs else {})

    def _shaped(self, arrays: dict[int, Any]) -> Any:
        return {n: array.reshape(self._buffers[n].shape) for n, array in arrays.items()}

    def _globals(self, names: Sequence[str]) -> dict[str, Any]:
        return {name: self._workspace.read(self._own.variables[name]) for name in names}

    def _digests(self) -> dict[str, int]:
        variables = self._own.library.variables
        names = [] if self._check else [name for name in variables if not variables[name].is_const]
        return {name: self._workspace.digest(self._own.variables[name]) for name in names}

    def _why_lost(self, changed: list[str]) -> str:
        """All last or none does: a flag that outlived its pointer would mislead the next call."""
        variables = self._own.library.variables
        if pointers := [name for name in changed if variables[name].holds_pointers]:
            return (
                f"`{pointers[0]}` holds a pointer, which means nothing in the next call's process"
            )
        if (
            sum(variables[name].size_bytes for name in {*changed, *self._own.given})
            > MAX_LASTING_BYTES
        ):
            return f"they take more than {format_size(MAX_LASTING_BYTES)}"
        return ""


def _follow_rows(name: str, matrix: Any, given: Any, now: Any) -> None:
    """C swapped the pointers to its rows, so the array's rows change places."""
    if sorted(now.tolist()) != given.tolist():
        raise CrashError(
            f"`{name}` no longer points to each of its rows, so they cannot come back to Python. "
            "Swap its pointers, or write to the rows"
        )
    matrix[...] = matrix[np.searchsorted(given, now)]


def _explained(
    error: CrashError, workspace: Workspace, description: dict[str, Any], sanitize: bool
) -> CrashError:
    function, printed = description["function"], workspace.child.output.decode(errors="replace")
    if report := failures.sanitizer_report(printed, description["source"]):
        return CrashError(f"{function} went wrong. {report}")
    if sanitize or "touched memory" not in str(error) and "aborted" not in str(error):
        return error
    return CrashError(
        f"{error}\nTo find the line, run it under AddressSanitizer: put .debug after the "
        f"function's name, as in .{function}.debug(...), with the same arguments."
    )


def require_sanitizer() -> None:
    import resource  # Windows has none, and can still replay a recording

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    if any(limit != resource.RLIM_INFINITY for limit in limits):
        raise Unavailable(
            "AddressSanitizer cannot start under `ulimit -v` or `ulimit -d`. Run it in a job or on "
            "your own computer, or put assert(i < n) before the accesses that you suspect."
        )
    try:
        build.build_harness(sanitize=True)
    except BuildError:
        raise Unavailable(
            "This compiler has no AddressSanitizer library. Install libasan (gcc) or compiler-rt "
            "(clang), or put assert(i < n) before the accesses that you suspect."
        ) from None
