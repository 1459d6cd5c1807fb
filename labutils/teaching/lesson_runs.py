"""Running a lesson under nbval, in a scratch folder."""

import os
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, STDOUT, run
from typing import Any
from xml.etree import ElementTree

from labutils.jupyter import NOTEBOOK_VARIABLE
from labutils.machine import thread_caps
from labutils.store import state
from labutils.teaching.scratch_copies import ScratchCopies

_STRICT_NBVAL = Path(__file__).with_name("strict_nbval.py")
_CELL_LIMIT_S = 1800  # a cell may wait for a Slurm job, or behind a class
_NBVAL_OPTIONS = (
    f"-p nbval.plugin --nbval-lax --nbval-current-env --nbval-cell-timeout={_CELL_LIMIT_S} "
    f"-q --exitfirst --color=no -c {os.devnull} --noconftest -p no:cacheprovider"
)


@dataclass(frozen=True)
class LessonRun:
    """What one Run All did. `junit` is nbval's report, and `kept` the saved state by kind."""

    name: str
    passed: bool
    seconds: float
    log: str
    junit: ElementTree.Element | None
    kept: dict[str, list[dict[str, Any]]]

    @property
    def skipped(self) -> list[str]:
        """For each cell that did not run and yet is no failure, the reason."""
        marked = [] if self.junit is None else self.junit.findall("testcase[skipped]")
        by_its_author = [f"{case.get('name')} is marked for nbval to skip." for case in marked]
        return by_its_author + [item["why"] for item in self.kept["skipped"]]

    @property
    def exclusive_s(self) -> float:
        """How long it needed the memory system to itself."""
        return sum(item["provenance"].get("exclusive_s", 0) for item in self.kept["measurements"])


def lesson_environment(path: Path, scratch: str, variables: Mapping[str, str]) -> dict[str, str]:
    """The variables of a kernel that runs this lesson, and keeps its state in `scratch`."""
    own = {"LABUTILS_WORK_DIR": scratch, NOTEBOOK_VARIABLE: path.name}
    return {**thread_caps.CAPS, **os.environ, **variables, **own}


def run_lesson(
    path: Path, variables: Mapping[str, str], copies: ScratchCopies | None = None
) -> LessonRun:
    """Run All with these environment variables, away from the reader's own files and state."""
    with tempfile.TemporaryDirectory(prefix="labutils-check-") as scratch, ScratchCopies() as own:
        report = Path(scratch, "junit.xml")
        notebook = (copies or own).copy_of(path)
        folder = notebook.parent
        files = [f"--junitxml={report}", f"--rootdir={folder}", f"--confcutdir={folder}"]
        options = [*_NBVAL_OPTIONS.split(), *files, str(notebook)]
        command = [sys.executable, "-P", str(_STRICT_NBVAL), *options]
        env = lesson_environment(path, scratch, variables)
        env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
        started = time.monotonic()
        done = run(command, env=env, cwd=scratch, stdout=PIPE, stderr=STDOUT, errors="replace")
        seconds = time.monotonic() - started
        junit = ElementTree.parse(report).find("testsuite") if report.exists() else None
        kinds = ("findings", "measurements", "figures", "skipped")
        kept = {kind: state.recall_all(kind, Path(scratch, state.FOLDER_NAME)) for kind in kinds}
        return LessonRun(path.stem, done.returncode == 0, seconds, done.stdout, junit, kept)
