"""Run an experiment without a notebook. With no name, list them."""

import argparse
import contextlib
import inspect
from typing import Any

from labutils import experiments
from labutils.cli._output import print_table
from labutils.errors import InputError
from labutils.places import running
from labutils.store import outputs, tables


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?")
    parser.add_argument("parameters", nargs="*", metavar="key=value", help="commas make a list")
    parser.add_argument("--json", action="store_true", help="print a list of rows")
    parser.add_argument("--fresh", action="store_true", help="bypass the result cache")
    parser.add_argument("--save", metavar="FILE", help="also save the result, for lab.load")


def main(arguments: argparse.Namespace) -> None:
    if arguments.name is None:
        return _list_experiments()
    parameters = {}
    for word in arguments.parameters:
        key, _, text = word.partition("=")
        if not text or key in parameters:
            remedy = "Give each key once, as in size=1MiB or size=1MiB,2MiB."
            raise InputError(f"Cannot use {word!r}. {remedy}")
        values = [_value(part.strip()) for part in text.split(",")]
        parameters[key] = values if len(values) > 1 else values[0]
    experiments.find(arguments.name, parameters)
    if arguments.save:
        outputs.for_document(arguments.save, "table").check()
    table = running.run(arguments.name, fresh=arguments.fresh, **parameters)
    try:
        print_table(table, arguments.json)
    finally:  # `| head` closes the pipe
        if arguments.save:
            tables.save(table, arguments.save)


def _value(text: str) -> Any:
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def _list_experiments() -> None:
    for name, experiment in experiments.all_experiments().items():
        defaults = experiment.defaults()
        if inspect.Parameter.empty not in defaults.values():
            keys = " ".join(f"{key}={_text(value)}" for key, value in defaults.items())
            summary = (inspect.getdoc(experiment.run) or "").partition("\n")[0]
            print(f"{name} {keys}\n    {summary}")


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return "..." if value is None else str(value)
