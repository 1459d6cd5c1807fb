"""The errors that the kit raises on purpose."""

import itertools
import sys
import traceback
import warnings


class LabError(Exception):
    """An error whose message is all that a reader needs."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows these lines instead of a traceback through the kit.
        return [f"{type(self).__name__}: {self}"]


class KernelError(LabError):
    """A kernel failed to build, crashed, ran out of time or gave a wrong result."""


class BuildError(KernelError):
    """The compiler refused the source."""


class CrashError(KernelError):
    """The kernel ended its process, or was ended for flooding it."""


class TimeLimitError(KernelError):
    """The kernel did not return in time."""


class WrongResultError(KernelError):
    """The kernel's result differs from its reference."""


class ArgumentError(KernelError, TypeError):
    """The arguments do not fit the C function."""


class InputError(LabError, ValueError):
    """A parameter, setting or file that the kit cannot use."""


class MissingRowError(InputError, LookupError):
    """A table lacks a case that a model or a finding needs."""


class JobError(LabError):
    """Slurm rejected or ended the job."""


class Unavailable(LabError):
    """This cannot be done where the course is running. A notebook says so and goes on."""


class KernelWarning(UserWarning):
    """A call went through, but perhaps not as its author meant."""


warnings.simplefilter("always", KernelWarning)  # a cell that is run again must warn again


def warn(message: str) -> None:
    """Warn of the reader's own line, however deep in the kit this is."""
    modules = (f.f_globals.get("__name__", "") for f, _ in traceback.walk_stack(sys._getframe()))
    inside = itertools.takewhile(lambda name: name.startswith("labutils."), modules)
    warnings.warn(message, KernelWarning, stacklevel=len(list(inside)) + 1)


def to_document(error: Exception) -> dict[str, str]:
    """An error as plain data, to raise again away from a compute node or from a recording."""
    if isinstance(error, LabError):
        return {"error": type(error).__name__, "message": str(error)}
    return {"error": "LabError", "message": f"{type(error).__name__}: {error}"}


def rebuilt(name: str, message: str) -> LabError:
    """The inverse of `to_document`."""
    kinds = {kind.__name__: kind for kind in globals().values() if isinstance(kind, type)}
    error: LabError = kinds.get(name, KernelError)(message)
    return error
