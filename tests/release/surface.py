"""Describing a promised name as it stands today, in the form of docs/promised-names.txt."""

import dataclasses
import importlib
import inspect
import pkgutil
import re
from unittest import mock

from labutils import cli, experiments, settings
from labutils.course.exercises import all_exercises
from labutils.native.build import shipped_source
from labutils.store import tables


def describe(kind, name):
    """What follows the name on its line. Raises if the name is gone."""
    return _KINDS[kind](name)


def _signature(function):
    """Names, order and defaults. Annotations change when a class moves, and bind nobody."""
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    text = str(signature.replace(parameters=bare, return_annotation=signature.empty))
    return re.sub(r"=<[^,]*>", "=...", text)


def _python(name):
    module, _, path = name.partition(":")
    *owners, last = path.split(".")
    owner = importlib.import_module(module)
    for part in owners:
        owner = getattr(owner, part)
    if dataclasses.is_dataclass(owner) and last in {f.name for f in dataclasses.fields(owner)}:
        return ""
    value = getattr(owner, last)
    if inspect.isclass(value) and issubclass(value, Exception):
        return ""
    return _signature(value) if callable(value) else ""


def _experiment(name):
    defaults = tables.plain(experiments.find(name).defaults())
    return f"({', '.join(f'{key}={value!r}' for key, value in defaults.items())})"


def _command(name):
    (module,) = (
        found.name
        for found in pkgutil.iter_modules(cli.__path__)
        if found.name.rstrip("_").replace("_", "-") == name
    )
    parser = mock.Mock()
    importlib.import_module(f"labutils.cli.{module}").add_arguments(parser)
    return f"({', '.join(call.args[0] for call in parser.add_argument.call_args_list)})"


def _setting(name):
    return f"({getattr(settings.Settings(), name)!r})"


def _exercise(name):
    return f"({type(all_exercises()[name]).__name__})"


def _kernel(name):
    """The functions that `lab.shipped` and `lab.source` offer."""
    heads = re.findall(r"(?m)^\w[^;(){}\n]*\b(\w+)\([^;{]*\{", shipped_source(name))
    return f"({', '.join(dict.fromkeys(heads))})"


_KINDS = {
    "python": _python,
    "experiment": _experiment,
    "command": _command,
    "setting": _setting,
    "exercise": _exercise,
    "kernel": _kernel,
}
