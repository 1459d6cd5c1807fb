"""Compiling a reader's own C."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from labutils import places
from labutils.errors import BuildError, InputError
from labutils.native.build import shipped_source
from labutils.native.dwarf import PRIVATE
from labutils.native.signatures import Signature, Variable
from labutils.native.source import as_typed, declares_static
from labutils.own_code.function import CFunction, described
from labutils.own_code.variables import Variables
from labutils.places.request import Request

__all__ = ["CFunction", "Kernel", "compile", "shipped"]
_OWN_ATTRIBUTES = ("source", "flags", "with_flags")


class Kernel:
    """Compiled C source. Each of its functions and global variables is an attribute."""

    source: str
    flags: tuple[str, ...]

    def __init__(self, source: str, flags: Sequence[str], folder: str) -> None:
        answer = places.submit(Request("compile", described(source, flags, folder)))
        if not answer["signatures"]:
            raise BuildError("The source defines no function. Write one with a body in braces.")
        if answer["warnings"]:
            print(answer["warnings"], file=sys.stderr)
        self.source, self.flags, self._folder = source, tuple(flags), folder
        self._used_folder = folder if answer.get("uses_local_files") else ""
        declared = [Variable(**item) for item in answer.get("variables", ())]
        self._variables = Variables(declared, self._first_value)
        self._functions = self._functions_in(answer, is_private=False)

    def __getitem__(self, name: str) -> Any:
        if name in self._variables.declared:
            return self._variables.get(name)
        if name not in self._functions:
            raise KeyError(
                f"This kernel has no function {name!r}. It has: {', '.join(self._names())}."
                + self._if_dropped(name)
            )
        if self._functions[name].signature.problem.startswith(PRIVATE):
            program = described(self.source, self.flags, self._used_folder, [name])
            answer = places.submit(Request("compile", program))
            self._functions[name] = self._functions_in(answer, is_private=True)[name]
        return self._functions[name]

    def __setitem__(self, name: str, value: Any) -> None:
        if name not in self._variables.declared:
            raise KeyError(f"This kernel has no global variable {name!r}.{self._if_dropped(name)}")
        self._variables.set(name, value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "_functions" not in vars(self):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def __setattr__(self, name: str, value: Any) -> None:
        is_made = "_functions" in vars(self) and name not in _OWN_ATTRIBUTES
        if not is_made or not (name in self._variables.declared or self._if_dropped(name)):
            return super().__setattr__(name, value)
        try:
            self[name] = value
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def __dir__(self) -> list[str]:
        return [*self._names(), *_OWN_ATTRIBUTES]

    def __repr__(self) -> str:
        signatures = (function.signature for function in self._functions.values())
        return "\n".join(s.text for s in signatures if s.problem in ("", PRIVATE))

    def with_flags(self, flags: str | Sequence[str]) -> "Kernel":
        """The same source, compiled with these flags after its present ones."""
        return Kernel(self.source, [*self.flags, *_split(flags)], self._folder)

    def _names(self) -> list[str]:
        return [*self._functions, *self._variables.names()]

    def _if_dropped(self, name: str) -> str:
        if name in self._functions or not declares_static(self.source, name):
            return ""
        return f" The compiler has done away with `{name}`: declare it outside functions, without static."

    def _functions_in(self, answer: dict[str, Any], is_private: bool) -> dict[str, CFunction]:
        shared = (self._variables, self._used_folder, is_private, answer.get("team", ""))
        signatures = map(Signature.from_document, answer["signatures"])
        return {s.name: CFunction(self.source, self.flags, s, *shared) for s in signatures}

    def _first_value(self, name: str) -> Any:
        program = described(self.source, self.flags, self._used_folder)
        return places.submit(Request("first_value", program | {"variable": name}))["written"][name]


def _split(flags: str | Sequence[str]) -> list[str]:
    return shlex.split(flags) if isinstance(flags, str) else [str(flag) for flag in flags]


def compile(source: str, flags: str | Sequence[str] = ()) -> Kernel:
    """Compile C. `flags` follow the defaults (-O3 -march=native), and so override them.

    Headers, and further sources that `flags` name, are looked for in the current folder.
    """
    if not isinstance(source, str):
        raise InputError("lab.compile takes C source as text. For a file, pass path.read_text().")
    return Kernel(as_typed(source), _split(flags), str(Path.cwd()))


def shipped(file: str, flags: str | Sequence[str] = ()) -> Kernel:
    """Compile one of the course's own kernel files, as in `lab.shipped("stream.c")`."""
    return Kernel(as_typed(shipped_source(file)), _split(flags), "")
