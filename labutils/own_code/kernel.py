"""A reader's own C: compile it, call it, debug it and read its assembly."""

import itertools
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from labutils import places
from labutils.errors import ArgumentError, BuildError, InputError
from labutils.native import assembly
from labutils.native.build import shipped_source
from labutils.native.calls import check_arguments
from labutils.native.signatures import Signature
from labutils.own_code import timing
from labutils.places.request import Request
from labutils.store import tables
from labutils.views.listings import Listing

TIME_LIMIT_S = 10.0


@dataclass(frozen=True, repr=False)
class CFunction:
    """A compiled function. Calling it runs it in a child process, where a crash does no harm."""

    source: str
    flags: tuple[str, ...]
    signature: Signature

    def __repr__(self) -> str:
        return f"<C function {self.signature.text}>"

    def __call__(self, *arguments: Any, time_limit_s: float = TIME_LIMIT_S) -> Any:
        return self._call(arguments, time_limit_s, sanitize=False)

    def debug(self, *arguments: Any, time_limit_s: float = TIME_LIMIT_S) -> Any:
        """Call it under AddressSanitizer, which names the line of any access out of bounds."""
        return self._call(arguments, time_limit_s, sanitize=True)

    def time(self, *arguments: Any, **options: Any) -> pd.DataFrame:
        """Time one call on NumPy arrays, `lab.Array`s and scalars. Options are `lab.sweep`'s."""
        return timing.sweep(self, lambda: arguments, **options)

    def sweep(self, arguments: Callable[..., Sequence[Any]], **axes: Any) -> pd.DataFrame:
        """Time it at each value of the axes; see `lab.sweep`."""
        return timing.sweep(self, arguments, **axes)

    def assembly(self, whole: bool = False) -> Listing:
        """Its inner loop as the compiler wrote it, or the whole function."""
        answer = places.submit(Request("assembly", self.description()))
        loop = [] if whole else assembly.inner_loop(answer["lines"])
        part = "inner loop" if loop else "all of it"
        if not loop and not whole:
            part += ": there is no loop"
        origin = ", recorded" if "recording" in answer else ""
        title = f"{self.signature.name}, {part} ({answer['compiler']}{origin})"
        return Listing(assembly.listing(loop or answer["lines"]), "gas", title)

    def description(self) -> dict[str, Any]:
        """What a request needs to know of it."""
        return {"source": self.source, "flags": list(self.flags), "function": self.signature.name}

    def _call(self, arguments: Sequence[Any], time_limit_s: float, sanitize: bool) -> Any:
        check_arguments(self.signature, arguments, (np.ndarray,))
        arrays, positions = self._distinct_arrays(arguments)
        plain = [
            {"array": positions[n]} if n in positions else tables.plain(value)
            for n, value in enumerate(arguments)
        ]
        details = {"arrays": arrays, "arguments": plain}
        options = {"time_limit_s": time_limit_s, "sanitize": sanitize}
        answer = places.submit(Request("call", self.description() | details | options))
        sys.stdout.write(answer["output"])
        for number, values in answer["written"].items():
            target = arrays[int(number)]
            if target.flags.writeable:
                target[...] = values
            elif target.tobytes() != values.tobytes():
                raise ArgumentError(
                    f"{self.signature.name} wrote to a read-only array. Pass a copy."
                )
        return answer["result"]

    def _distinct_arrays(self, arguments: Sequence[Any]) -> tuple[list[Any], dict[int, int]]:
        """The arrays, each once, and which of them each argument is."""
        parameters = self.signature.parameters
        layouts = {
            n: (a.ctypes.data, a.shape, a.strides, a.dtype)
            for n, a in enumerate(arguments)
            if parameters[n].is_array
        }
        for a, b in itertools.combinations(layouts, 2):
            harmless = layouts[a] == layouts[b] or parameters[a].is_const and parameters[b].is_const
            if not harmless and np.shares_memory(arguments[a], arguments[b]):
                raise ArgumentError(
                    f"`{parameters[a].name}` and `{parameters[b].name}` overlap, and the kernel "
                    "would get separate copies. Pass the whole array and an offset."
                )
        distinct = {layout: arguments[n] for n, layout in layouts.items()}
        return list(distinct.values()), {n: list(distinct).index(v) for n, v in layouts.items()}


class Kernel:
    """Compiled C source. Each of its functions is an attribute."""

    def __init__(self, source: str, flags: tuple[str, ...], signatures: list[Signature]) -> None:
        self.source, self.flags = source, flags
        self._functions = {s.name: CFunction(source, flags, s) for s in signatures}

    def __getitem__(self, name: str) -> CFunction:
        if name not in self._functions:
            raise KeyError(
                f"This kernel has no function {name!r}. It has: {', '.join(self._functions)}."
            )
        return self._functions[name]

    def __getattr__(self, name: str) -> CFunction:
        if name.startswith("__") or name == "_functions":
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def __dir__(self) -> list[str]:
        return [*self._functions, "source", "flags", "with_flags"]

    def __repr__(self) -> str:
        return "\n".join(
            f.signature.text for f in self._functions.values() if not f.signature.problem
        )

    def with_flags(self, flags: str | Sequence[str]) -> "Kernel":
        """The same source, compiled with these flags after its present ones."""
        return compile(self.source, [*self.flags, *_split(flags)])


def _split(flags: str | Sequence[str]) -> list[str]:
    return shlex.split(flags) if isinstance(flags, str) else list(flags)


def compile(source: str, flags: str | Sequence[str] = ()) -> Kernel:
    """Compile C. `flags` follow the defaults (-O3 -march=native), and so override them."""
    if not isinstance(source, str):
        raise InputError("lab.compile takes C source as text. For a file, pass path.read_text().")
    source = source.replace("\r\n", "\n").removeprefix("\ufeff").rstrip() + "\n"
    answer = places.submit(Request("compile", {"source": source, "flags": _split(flags)}))
    if not answer["signatures"]:
        raise BuildError("The source defines no function. Write one with a body in braces.")
    if answer["warnings"]:
        print(answer["warnings"], file=sys.stderr)
    signatures = [Signature.from_document(item) for item in answer["signatures"]]
    return Kernel(source, tuple(_split(flags)), signatures)


def shipped(file: str, flags: str | Sequence[str] = ()) -> Kernel:
    """Compile one of the course's own kernel files, as in `lab.shipped("stream.c")`."""
    return compile(shipped_source(file), flags)
