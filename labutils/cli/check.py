"""Run lessons under nbval, measuring afresh, and list which findings show here."""

import argparse
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from labutils import settings
from labutils.cli import _lesson_runs
from labutils.course import catalogue, findings
from labutils.store import documents
from labutils.teaching.lesson_runs import LessonRun


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help=_lesson_runs.HELP)
    parser.add_argument("--budget", default="class", choices=settings.CHOICES["budget"])
    parser.add_argument("--junit", metavar="FILE", type=Path, help="write a JUnit XML report")


def main(arguments: argparse.Namespace) -> int:
    variables = {"LABUTILS_BUDGET": arguments.budget, "LABUTILS_FRESH": "true"}
    runs = _lesson_runs.run_all(catalogue.choose(arguments.lessons), variables)
    _lesson_runs.print_findings(runs)
    if arguments.junit:
        report = Element("testsuites")
        report.extend([_suite(run) for run in runs])
        documents.write_atomically(arguments.junit, tostring(report, "utf-8", xml_declaration=True))
    return int(not all(run.passed for run in runs))


def _suite(run: LessonRun) -> Element:
    """nbval's cells, then the findings. An effect that does not show is a skip, not a failure."""
    suite = Element("testsuite") if run.junit is None else run.junit
    if not run.passed and suite.find("*/failure") is None and suite.find("*/error") is None:
        case = SubElement(suite, "testcase", classname=run.name, name="nbval")
        SubElement(case, "error", message="nbval could not run this notebook")
    for finding in run.kept["findings"]:
        case = SubElement(suite, "testcase", classname=run.name, name=f"finding {finding['id']}")
        if finding["outcome"] != findings.SHOWS:
            SubElement(case, "skipped", message=finding["outcome"])
        SubElement(case, "system-out").text = finding["sentence"]
    suite.set("name", run.name)
    tags = {"tests": "testcase", "skipped": "skipped", "failures": "failure", "errors": "error"}
    for count, tag in tags.items():
        suite.set(count, str(len(suite.findall(f".//{tag}"))))
    return suite
