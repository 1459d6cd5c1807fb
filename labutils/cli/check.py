"""Run lessons under nbval, measuring afresh, and list which findings show here."""

import argparse

from labutils import settings
from labutils.cli import _lesson_runs
from labutils.store import outputs
from labutils.teaching import junit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help=_lesson_runs.HELP)
    parser.add_argument("--budget", default="class", choices=settings.CHOICES["budget"])
    text = "write a JUnit XML report"
    parser.add_argument("--junit", metavar="FILE", type=outputs.named, help=text)


def main(arguments: argparse.Namespace) -> int:
    report = None
    if arguments.junit:
        report = outputs.Output(arguments.junit, "a report of `labutils check`", junit.is_report)
        report.check()
    variables = {"LABUTILS_BUDGET": arguments.budget, "LABUTILS_FRESH": "true"}
    runs = _lesson_runs.run_all(_lesson_runs.choose(arguments.lessons), variables)
    _lesson_runs.print_findings(runs)
    if report:
        report.write(junit.report(runs))
    return int(not all(run.passed for run in runs))
