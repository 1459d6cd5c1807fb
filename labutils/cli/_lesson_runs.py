"""Running lessons for `check` and `record`, and reporting on them."""

import sys
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from labutils import settings
from labutils.course import findings
from labutils.teaching.lesson_runs import LessonRun, run_lesson

HELP = "numbers, notebooks or folders (default: the whole course)"
_OUTCOMES = (findings.SHOWS, findings.ABSENT, findings.INCONCLUSIVE, findings.NOT_TESTABLE)


def run_all(paths: Sequence[Path], variables: Mapping[str, str]) -> list[LessonRun]:
    # Lessons run in other folders, where relative paths would mean something else.
    files = {
        "LABUTILS_SETTINGS": settings.settings_file(),
        "LABUTILS_RECORDING": settings.current().recording,
    }
    absolute = {
        name: str(Path(f).absolute()) for name, f in files.items() if f and Path(f).exists()
    }
    runs = []
    for path in paths:
        print(f"{path.stem} ... ", end="", flush=True)
        run = run_lesson(path, {**absolute, **variables})
        skipped = f", {len(run.kept['skipped'])} cells skipped" * bool(run.kept["skipped"])
        status = "passed" if run.passed else "FAILED"
        print(f"{status} in {run.seconds:.0f} s ({run.exclusive_s:.1f} s exclusive){skipped}")
        if not run.passed:
            print(run.log, file=sys.stderr)
        runs.append(run)
    return runs


def print_findings(runs: Sequence[LessonRun]) -> None:
    """One row a finding. Those that did not show also give their reason."""
    rows = [finding for run in runs for finding in run.kept["findings"]]
    width = max((len(row["id"]) for row in rows), default=0) + 2
    print(f"\n{'Finding':{width}}Outcome")
    for row in rows:
        print(
            f"{row['id']:{width}}{row['outcome']}" + " (recorded)" * (row["place"] == "recording")
        )
        if row["outcome"] != findings.SHOWS:
            print(
                textwrap.fill(row["sentence"], 100, initial_indent="    ", subsequent_indent="    ")
            )
    counts = Counter(row["outcome"] for row in rows)
    print("\n" + ", ".join(f"{outcome}: {counts[outcome]}" for outcome in _OUTCOMES))
    passed = sum(run.passed for run in runs)
    print(f"Lessons: {passed} passed, {len(runs) - passed} failed")
