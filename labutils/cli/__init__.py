"""The `labutils` command. Each module here is a subcommand, with `add_arguments` and `main`."""

import argparse
import importlib.metadata
import io
import os
import pkgutil
import sys
from collections.abc import Sequence

from labutils.errors import LabError


def main(words: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="labutils", description="The Memory Wall's command line.")
    version = importlib.metadata.version("labutils")
    parser.add_argument("--version", action="version", version=f"labutils {version}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(__path__):
        if not found.name.startswith("_"):
            module = importlib.import_module(f"{__name__}.{found.name}")
            name = found.name.rstrip("_").replace("_", "-")
            command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
            module.add_arguments(command)
            command.set_defaults(main=module.main)
    words = list(sys.argv[1:] if words is None else words)
    # Options may stand between the other words, which only a parser without subcommands allows.
    chosen = commands.choices.get(words[0]) if words else None
    arguments = chosen.parse_intermixed_args(words[1:]) if chosen else parser.parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal lacks must stop nothing
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(arguments.main(arguments) or 0)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (LabError, OSError) as error:
        print(f"labutils: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
