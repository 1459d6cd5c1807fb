"""One module a lesson: parameters in, table out. `@experiment` makes a function runnable by name."""

import difflib
import functools
import importlib
import inspect
import pkgutil
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd

from labutils.errors import InputError

_Run = TypeVar("_Run", bound=Callable[..., pd.DataFrame])


@dataclass(frozen=True)
class Experiment:
    """A function of a `Bench` and of plain parameters."""

    run: Callable[..., pd.DataFrame]
    cacheable: bool

    def defaults(self) -> dict[str, Any]:
        parameters = list(inspect.signature(self.run).parameters.values())[1:]
        return {parameter.name: parameter.default for parameter in parameters}


_REGISTRY: dict[str, Experiment] = {}


def experiment(cacheable: bool = True) -> Callable[[_Run], _Run]:
    """Register a function under its own name. Experiments about noise are not cacheable."""

    def register(function: _Run) -> _Run:
        rival = _REGISTRY.get(function.__name__)
        if rival and rival.run.__module__ != function.__module__:
            raise InputError(
                f"{rival.run.__module__} already has an experiment {function.__name__!r}. "
                f"Give the one in {function.__module__} another name."
            )
        _REGISTRY[function.__name__] = Experiment(function, cacheable)
        return function

    return register


@functools.cache
def _import_lessons() -> None:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")


def all_experiments() -> dict[str, Experiment]:
    _import_lessons()
    return dict(sorted(_REGISTRY.items()))


def find(name: str, parameters: Collection[str] = ()) -> Experiment:
    """The experiment of this name, if it takes these parameters."""
    known = all_experiments()
    if name not in known:
        near = difflib.get_close_matches(name, known) or known
        raise InputError(f"There is no experiment {name!r}. Try {', '.join(near)}.")
    defaults = known[name].defaults()
    if unknown := [key for key in parameters if key not in defaults]:
        raise InputError(
            f"{name} has no key {unknown[0]!r}. It takes: {', '.join(defaults) or 'none'}."
        )
    required = (key for key, default in defaults.items() if default is inspect.Parameter.empty)
    if missing := [key for key in required if key not in parameters]:
        raise InputError(f"{name} needs {', '.join(missing)}.")
    return known[name]
