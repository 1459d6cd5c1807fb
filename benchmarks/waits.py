"""How long a reader waits: for a cell, for Interrupt, for `doctor` and for the class view."""

import contextlib
import io
import os
import secrets
import signal
import tempfile
import threading
from pathlib import Path

import numpy as np

import labutils as lab
from benchmarks.pairs import Row, Rows, Target, seconds
from labutils import cli, settings
from labutils.course import catalogue
from labutils.course.hand_ins import files, work
from labutils.store import state
from labutils.teaching.lesson_runs import run_lesson

_CELL = "double f(const double *x, long n) { double s = 0; while (n--) s += x[n]; return s; } // "
_SPIN = "void f(void) { for (volatile int go = 1; go;) {} }"
_CLASS_SIZE = 300


def _cell_s(source: str) -> float:
    return seconds(lambda: lab.compile(source).f(np.ones(100), 100))


def _interrupt_s() -> float:
    spin, delay_s = lab.compile(_SPIN).f, 0.3

    def interrupted() -> None:
        threading.Timer(delay_s, os.kill, (os.getpid(), signal.SIGINT)).start()
        with contextlib.suppress(KeyboardInterrupt):
            spin()

    signal.signal(signal.SIGINT, signal.default_int_handler)
    return seconds(interrupted) - delay_s


def _command_s(*words: object) -> float:
    with contextlib.redirect_stdout(io.StringIO()):
        return seconds(cli.main, list(map(str, words)))


def cells(runs: int) -> Rows:
    sources = [_CELL + secrets.token_hex() for _ in range(runs)]
    yield Row("Build and run a new cell", "s", list(map(_cell_s, sources)), (), Target(most=0.5))
    yield Row("The same, cached", "s", list(map(_cell_s, sources)), (), Target(most=0.2))
    usual = settings.current().cache_dir
    with tempfile.TemporaryDirectory() as folder:
        lab.use(cache_dir=folder)
        first_s = _cell_s(_CELL + secrets.token_hex())
    lab.use(cache_dir=usual)
    yield Row("The very first cell, which builds the harness too", "s", [first_s])
    yield Row("Interrupt", "s", [_interrupt_s() for _ in range(runs)], (), Target(most=1))
    yield Row("`labutils doctor`", "s", [_command_s("doctor")], (), Target(most=15))


def course(_runs: int) -> Rows:
    """Each lesson once a budget, then a class whose members have all done every lesson."""
    with tempfile.TemporaryDirectory() as folder:
        lab.use(work_dir=folder)
        for path in catalogue.lessons_in():
            normal, short = (
                run_lesson(path, {"LABUTILS_BUDGET": budget, "LABUTILS_FRESH": "true"})
                for budget in ("normal", "class")
            )
            if not (normal.passed and short.passed):
                raise RuntimeError(normal.log + short.log)
            number = catalogue.number_of(path.name)
            yield Row(f"Lesson {number}: Run All", "s", [normal.seconds], (), Target(most=60))
            yield Row(f"Lesson {number}: exclusive", "s", [short.exclusive_s], (), Target(most=6))
            for kind, items in short.kept.items():
                for item in items:
                    state.keep(kind, item["id"], item)
        everything, hand_ins = work.gather("Student"), Path(folder, "class")
        hand_ins.mkdir()
        for student in range(_CLASS_SIZE):
            files.write(everything | {"name": str(student)}, hand_ins / f"{student}.html")
        taken_s = _command_s("class-view", hand_ins, "--output", Path(folder, "view.html"))
        lab.use(work_dir="")
    yield Row(f"Class view of {_CLASS_SIZE} full hand-ins", "s", [taken_s], (), Target(most=30))
