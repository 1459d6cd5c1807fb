"""Running a lesson under nbval, in a scratch folder."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import xml.etree.ElementTree as ElementTree
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labutils.jupyter import NOTEBOOK_VARIABLE
from labutils.machine import thread_caps
from labutils.paths import NOTEBOOKS
from labutils.store import state

_CELL_LIMIT_S = 1800  # a cell may wait for a Slurm job, or behind a class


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


def run_lesson(path: Path, variables: Mapping[str, str]) -> LessonRun:
    """Run All with these environment variables. The reader's own state is never touched."""
    with tempfile.TemporaryDirectory(prefix="labutils-check-") as scratch:
        report = Path(scratch, "junit.xml")
        # The course's own lessons may be in a read-only install; an instructor's may use their folder.
        notebook = Path(shutil.copy(path, scratch)) if path.parent == NOTEBOOKS else path.resolve()
        command = [
            sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env", "-q", "--exitfirst",
            f"--nbval-cell-timeout={_CELL_LIMIT_S}", f"--junitxml={report}", "--color=no",
            "-c", os.devnull, f"--rootdir={notebook.parent}", "--noconftest", "-p", "no:cacheprovider",
            "-p", "nbval.plugin", str(notebook),
        ]  # fmt: skip
        own = {
            "LABUTILS_WORK_DIR": scratch,
            NOTEBOOK_VARIABLE: path.name,
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_ADDOPTS": "",
        }
        started = time.monotonic()
        result = subprocess.run(
            command, env={**thread_caps.CAPS, **os.environ, **variables, **own}, cwd=scratch,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace",
        )  # fmt: skip
        kinds = ("findings", "measurements", "figures", "skipped")
        return LessonRun(
            name=path.stem,
            passed=result.returncode == 0,
            seconds=time.monotonic() - started,
            log=result.stdout,
            junit=ElementTree.parse(report).find("testsuite") if report.exists() else None,
            kept={kind: state.recall_all(kind, Path(scratch, state.FOLDER_NAME)) for kind in kinds},
        )
