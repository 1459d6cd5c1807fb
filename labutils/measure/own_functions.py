"""Loading the C function that a request describes."""

from collections.abc import Mapping, Sequence
from typing import Any

from labutils.measure.binding import Binding
from labutils.measure.workspace import Workspace
from labutils.native import build
from labutils.native.calls import Call, Function
from labutils.native.fitting import check_count


class OwnFunction:
    """`description` is `CFunction.description`'s, perhaps with `globals` and `setup`.

    `given` holds the bytes of the global variables that the reader or earlier calls have set.
    """

    def __init__(
        self, workspace: Workspace, description: Mapping[str, Any], flags: Sequence[str] = ()
    ) -> None:
        self._workspace = workspace
        self.library = build.build_described(description, flags)
        self.function = self._load(self.library, description["function"])
        self.variables = workspace.variables(self.library)
        # Another level of optimisation may keep other variables.
        self.given = {
            name: content
            for name, content in description.get("globals", ())
            if name in self.variables and self.variables[name].size_bytes == content.size
            if not self.library.variables[name].is_const
        }
        if setup := description.get("setup"):
            self._setup = self._load(build.build_described(setup, flags), setup["function"])
        self._setup_takes: list[int] | None = setup["takes"] if setup else None

    def setup_calls(self, timed: Binding) -> list[Call]:
        """The call of `setup`, if there is one, on the very memory that `timed` gets."""
        if self._setup_takes is None:
            return []
        own = Binding(self._workspace, self._setup, [timed.arguments[n] for n in self._setup_takes])
        words = list(own.words)
        for position, n in enumerate(self._setup_takes):
            mine, theirs = (
                self._setup.signature.parameters[position],
                self.function.signature.parameters[n],
            )
            if mine.is_array and mine.is_row_table == theirs.is_row_table:
                words[position] = timed.words[n]
        return [self._setup.unchecked(words)]

    def _load(self, library: build.Library, name: str) -> Function:
        signature = library.signatures[name]
        check_count(signature, signature.parameters)
        function: Function = getattr(self._workspace.load(library), name)
        return function
