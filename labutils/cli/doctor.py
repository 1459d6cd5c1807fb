"""Say what will run live here, what will not, and how to mend it."""

import argparse
import textwrap

from labutils import places
from labutils.course import catalogue
from labutils.teaching import doctor


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def main(arguments: argparse.Namespace) -> int:
    results = []
    for result in doctor.examine():
        head = f"{result.status:8}{result.topic:16}"
        print(
            textwrap.fill(result.text, 100, initial_indent=head, subsequent_indent=" " * len(head)),
            flush=True,
        )
        results.append(result)
    if any(result.status == doctor.FATAL for result in results):
        print(
            "\nThe course cannot run as it is set up. Mend the FATAL lines, or set LABUTILS_WHERE=recording."
        )
        return 1
    numbers = [path.name[:2] for path in catalogue.lessons_in()]
    span, place = f"Lessons {numbers[0]} to {numbers[-1]}", places.current_place()
    if place == "recording":
        print(f"\nNo lesson will run live. {span} will show the recording.")
    elif place == "slurm":
        print(f"\n{span} will run live on a compute node. `srun labutils doctor` examines it.")
    else:
        limits = [result.limits for result in results if result.limits]
        print(f"\n{span} will run live" + (", except:" if limits else "."))
        for limit in limits:
            print(f"  {limit}")
    return 0
