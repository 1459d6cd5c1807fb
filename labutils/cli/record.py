"""Run lessons, and save their results in a recording. Its other lessons stay as they are."""

import argparse
import tempfile
from pathlib import Path

from labutils import places, settings
from labutils.cli import _lesson_runs
from labutils.errors import InputError
from labutils.places import recorder, recordings
from labutils.store import outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=outputs.named, help=f"the recording to write, such as node{recordings.SUFFIX}"
    )
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help=_lesson_runs.HELP)
    parser.add_argument(
        "--budget", choices=settings.CHOICES["budget"], help="default: the budget setting"
    )
    parser.add_argument(
        "--slurm", action="store_true", help="measure on a compute node, one job a lesson"
    )


def main(arguments: argparse.Namespace) -> int:
    place = "slurm" if arguments.slurm else places.current_place()
    if place == "recording":
        raise InputError("Recording needs Linux and a C compiler, and the recording setting unset.")
    if not arguments.file.name.endswith((".json", recordings.SUFFIX)):
        raise InputError(
            f"The recording's name should end in {recordings.SUFFIX}, and {arguments.file} does not."
        )
    partial = arguments.file.with_name(f"partial-{arguments.file.name}")
    # A file that cannot be merged into is refused now, not after an hour of measuring.
    _earlier(arguments.file)
    for path in (arguments.file, partial):
        outputs.for_document(path, "recording").check()
    with tempfile.TemporaryDirectory(prefix="labutils-record-") as folder:
        variables = {
            "LABUTILS_RECORD_TO": folder,
            "LABUTILS_WHERE": place,
            "LABUTILS_BUDGET": arguments.budget or settings.current().budget,
            "LABUTILS_FRESH": "true",
        }
        runs = _lesson_runs.run_all(_lesson_runs.choose(arguments.lessons), variables)
        complete = all(run.passed for run in runs)
        # Neither spoil a good recording, nor lose the lessons that did run.
        target = arguments.file if complete else partial
        earlier = _earlier(arguments.file)  # another run may have added lessons meanwhile
        findings = [finding for run in runs for finding in run.kept["findings"]]
        recorder.merge(Path(folder), [run.name for run in runs], findings, earlier, target)
    _lesson_runs.print_findings(runs)
    print(f"Wrote {target}.")
    return int(not complete)


def _earlier(path: Path) -> recordings.Recording | None:
    has_content = path.is_file() and path.stat().st_size
    return recordings.open_recording(str(path.absolute())) if has_content else None
