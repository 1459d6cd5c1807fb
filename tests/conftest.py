import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from labutils import settings
from labutils.machine import thread_caps
from labutils.store import tables

REPOSITORY = Path(__file__).resolve().parent.parent
SHARED = REPOSITORY.parent / "shared"


@pytest.fixture(autouse=True)
def quick_and_isolated(monkeypatch, tmp_path_factory):
    """No test sees the developer's settings, or queues behind anybody's class."""
    for name in [name for name in os.environ if name.startswith("LABUTILS_")]:
        monkeypatch.delenv(name)
    for name, value in thread_caps.CAPS.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("LABUTILS_SETTINGS", os.devnull)
    monkeypatch.setenv("LABUTILS_BUDGET", "quick")
    monkeypatch.setenv("LABUTILS_TURNS_DIR", str(tmp_path_factory.mktemp("queue") / "turns"))
    monkeypatch.setattr(settings, "_overrides", {})


def measured(rows, **provenance):
    """A synthetic result: quiet points, unless a row says otherwise."""
    quiet = {"spread": 0.01, "verdict": tables.CLEAN, "reason": "", "may_be_cached": False}
    table = pd.DataFrame([quiet | row for row in rows])
    return tables.labelled(table, **{"origin": "measured", "source": "a test"} | provenance)


def disturbed(table):
    return table.assign(verdict=tables.DISTURBED, reason="a rival")


def labutils_command(*words, prefix=(), cwd=None, **variables):
    """Run the command line in a process of its own."""
    command = [*prefix, sys.executable, "-m", "labutils", *map(str, words)]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run(
        command, capture_output=True, text=True, env=environment, cwd=cwd, timeout=600
    )


def rows_from(*words, **options):
    """The rows that `labutils run ... --json` prints."""
    done = labutils_command("run", *words, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def write_files(root, texts):
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def write_notebook(path, *cells, kernel="python3"):
    code = [nbformat.v4.new_code_cell(cell) for cell in cells]
    named = {"name": kernel, "display_name": kernel, "language": "python"}
    nbformat.write(nbformat.v4.new_notebook(cells=code, metadata={"kernelspec": named}), path)
    return path


def wait_until(condition, seconds=60):
    """The limit is generous: it catches a hang, and measures nothing."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


@contextlib.contextmanager
def started(command, **options):
    """A process that is ended on the way out."""
    with subprocess.Popen(list(map(str, command)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def work(tmp_path, monkeypatch):
    """A reader's work folder, in which state is kept."""
    (folder := tmp_path / "work").mkdir()
    monkeypatch.setenv("LABUTILS_WORK_DIR", str(folder))
    return folder


def needs(*programs):
    absent = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(absent), reason=f"needs {', '.join(absent)}")


needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
