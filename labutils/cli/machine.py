"""Describe this machine, and the part of it that is ours to use."""

import argparse
import json

from labutils import settings
from labutils.machine import detect
from labutils.measure.budget import budget_for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON; unknown is null")
    text = "read a copy of /sys and /proc"
    parser.add_argument("--sysroot", default="/", metavar="DIR", help=text)


def main(arguments: argparse.Namespace) -> None:
    machine = detect(arguments.sysroot)
    if arguments.json:
        print(json.dumps(machine.summary(), indent=1))
    else:
        print(repr(machine), *budget_for(machine, settings.current()).notes, sep="\n")
