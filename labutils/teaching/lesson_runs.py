"""Running a lesson under nbval, in a scratch folder."""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, STDOUT, run
from typing import Any
from xml.etree import ElementTree

from labutils.course.catalogue import originals
from labutils.jupyter import NOTEBOOK_VARIABLE
from labutils.machine import thread_caps
from labutils.store import state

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
    def exclusive_s(self) -> float:
        """How long it needed the memory system to itself."""
        return sum(item["provenance"].get("exclusive_s", 0) for item in self.kept["measurements"])


def lesson_environment(path: Path, scratch: str, variables: Mapping[str, str]) -> dict[str, str]:
    """The variables of a kernel that runs this lesson, and keeps its state in `scratch`."""
    own = {"LABUTILS_WORK_DIR": scratch, NOTEBOOK_VARIABLE: path.name}
    return {**thread_caps.CAPS, **os.environ, **variables, **own}


def run_lesson(path: Path, variables: Mapping[str, str]) -> LessonRun:
    """Run All with these environment variables. The reader's own state is never touched."""
    with tempfile.TemporaryDirectory(prefix="labutils-check-") as scratch:
        report = Path(scratch, "junit.xml")
        # The course's own lessons may be in a read-only install; an instructor's may use their folder.
        is_ours = path in originals().values()
        notebook = Path(shutil.copy(path, scratch)) if is_ours else path.resolve()
        files = [f"--junitxml={report}", f"--rootdir={notebook.parent}", str(notebook)]
        command = [sys.executable, "-m", "pytest", *_NBVAL_OPTIONS.split(), *files]
        env = lesson_environment(path, scratch, variables)
        env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
        started = time.monotonic()
        done = run(command, env=env, cwd=scratch, stdout=PIPE, stderr=STDOUT, errors="replace")
        seconds = time.monotonic() - started
        junit = ElementTree.parse(report).find("testsuite") if report.exists() else None
        kinds = ("findings", "measurements", "figures", "skipped")
        kept = {kind: state.recall_all(kind, Path(scratch, state.FOLDER_NAME)) for kind in kinds}
        return LessonRun(path.stem, done.returncode == 0, seconds, done.stdout, junit, kept)
