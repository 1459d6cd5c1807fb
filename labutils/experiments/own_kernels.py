"""Timing any function of the reader's. `lab.sweep` and the exercises write these parameters."""

import base64
import pickle
from typing import Any

import pandas as pd

from labutils.errors import InputError
from labutils.experiments import experiment
from labutils.measure.arguments import Arguments
from labutils.measure.arrays import largest_integer
from labutils.measure.bench import Bench
from labutils.measure.counters import with_counts
from labutils.measure.openmp import judge_team
from labutils.measure.own_arrays import OwnArrays
from labutils.measure.own_programs import Program
from labutils.measure.own_python import PythonArrays
from labutils.measure.own_teams import Teams
from labutils.measure.points import Walk
from labutils.measure.restoring import Restorer, Subject
from labutils.measure.sweep import Point, Question
from labutils.native import build, compiler
from labutils.store.tables import DISTURBED

_QUESTION_S = 2.7  # set-up included
Variant = dict[str, Any]  # a label, and a C function's description or a Python function


@experiment()
def own_kernels(
    bench: Bench,
    variants: list[Variant],
    cases: list[dict[str, Any]],
    threads: Any = 1,
    time_limit_s: float = 10,
    counters: Any = False,
    restore: bool = True,
    question: float | None = None,
) -> pd.DataFrame:
    """Each variant on each case. Several threads each run a copy on arrays of their own.

    If a variant starts threads itself, `threads` is the size of its team, and the others get one.
    A case that names a `variant` is for that one alone. `question` is a bound for the second
    row's time over the first's, and sampling goes on until it is settled.
    """
    sweep = _Sweep(bench, variants, [Arguments.from_document(case) for case in cases], threads)
    bench.time_limit_s = time_limit_s
    points = [
        sweep.point(variant, arguments, case["labels"], count, restore)
        for case, arguments in zip(cases, sweep.cases, strict=True)
        for count in sweep.counts
        for variant in variants
        if sweep.runs_on(variant, count)
        and case.get("variant", variant["label"]) == variant["label"]
    ]
    if question is not None:
        sweep.move_unshared_arrays()
    table = sweep.measure(points, restore, question)
    table.insert(table.columns.get_loc("seconds"), "ns_per_call", table["seconds"] * 1e9)  # type: ignore[arg-type]
    return with_counts(bench, table, points, counters)


class _Sweep:
    """The functions, cores and arrays of one sweep."""

    def __init__(
        self, bench: Bench, variants: list[Variant], cases: list[Arguments], threads: Any
    ) -> None:
        self._bench, self.cases = bench, cases
        in_c = [variant for variant in variants if "source" in variant]
        kinds = {build.build_described(variant).team for variant in in_c} - {""}
        self.counts = bench.thread_counts(threads)
        most = max(self.counts)
        if most > 1 and not kinds and len(in_c) < len(variants):
            raise InputError("Python functions are timed on one thread. Leave out threads=.")
        self._teams = Teams(bench, kinds, self.counts) if kinds else None
        self._programs = {variant["label"]: Program(bench, variant) for variant in in_c}
        if not kinds:
            bench.use_cores(most)
        _note_flags(bench, in_c)
        largest = largest_integer(array.size for case in cases for array in case.arrays)
        copies, team = (1, most) if kinds else (most, 1)
        self._arrays = [OwnArrays(bench, cases, largest, n, team) for n in range(copies) if in_c]
        if len(in_c) < len(variants):
            self._python = PythonArrays(bench, cases, largest)
            bench.notes.append("NumPy and numba run inside Python, on pages that NumPy chooses.")
        unsettled = {key for program in self._programs.values() for key in program.given_keys}
        self._restorer = Restorer(bench, unsettled)
        self._subjects: list[Subject] = []

    def runs_on(self, variant: Variant, count: int) -> bool:
        return not self._teams or bool(self._kind(variant)) or count == self.counts[0]

    def point(
        self, variant: Variant, case: Arguments, axes: dict[str, Any], count: int, restore: bool
    ) -> Point:
        kind, copies = self._kind(variant), 1 if self._teams else count
        size_bytes = copies * case.size_bytes
        labels = {"variant": variant["label"], **axes, "threads": count if kind else copies}
        labels.setdefault("size_bytes", size_bytes)
        if "source" not in variant:
            point = self._python.point(labels, _python_function(variant), case, restore)
            point.working_set_bytes = max(1, size_bytes)
            return point
        arrival = self._teams.arrival(kind, count) if self._teams else []
        point = Point(labels, (), arrival, working_set_bytes=size_bytes, starts_threads=bool(kind))
        subject = self._programs[variant["label"]].subject(point, case, self._arrays[:copies])
        if restore:
            self._restorer.try_out(subject)
        if self._teams and kind == "openmp":
            self._restorer.arrange(subject)
            preparation: Any = [*point.setup, *point.before]
            labels["threads"] = self._teams.openmp_threads_in(preparation, point.calls[0])
        self._subjects.append(subject)
        return point

    def move_unshared_arrays(self) -> None:
        """An array that only one side uses could favour that side by where it lies, at any size."""
        for arrays in self._arrays:
            used = [{buffer.address for buffer in arrays.buffers(case)} for case in self.cases]
            buffers = (buffer for case in self.cases for buffer in arrays.written_buffers(case))
            self._bench.pages.wholly += [
                b for b in buffers if not all(b.address in u for u in used)
            ]

    def measure(self, points: list[Point], restore: bool, question: float | None) -> pd.DataFrame:
        table = self._measure_once(points, question)
        if restore and self._restorer.missed_something(self._subjects):
            table = self._measure_once(points, question)
        self._note_restoring(points)
        return self._judge_teams(table, points, self._teams) if self._teams else table

    def _measure_once(self, points: list[Point], question: float | None) -> pd.DataFrame:
        names = [name for subject in self._subjects for name in self._restorer.arrange(subject)]
        self._put_back = list(dict.fromkeys(names))
        asked = None
        if question is not None:
            self._spare_warm_ups(points)
            asked = Question(
                [-1, 1], [question], max(_QUESTION_S - self._bench.elapsed_s(), _QUESTION_S / 2)
            )
        return pd.DataFrame(self._bench.rows(points, question=asked))

    def _spare_warm_ups(self, points: list[Point]) -> None:
        """Beyond the caches, a warm-up only serves to leave as many lines to write back as a call
        does. Two that only read, or that both start by having their input put back, need none."""
        for point, case in zip(points, self.cases, strict=False):
            in_memory = not self._bench.may_be_cached(point.size_bytes or 0, point.threads)
            if point.calls and in_memory:
                writes = case.names(point.calls[0].function.signature.parameters, only_written=True)
                traffic = "put back" if point.before else point if writes else "read only"
                point.walk = Walk(point.calls, 1, traffic, run_in=1)

    def _kind(self, variant: Variant) -> str:
        program = self._programs.get(variant["label"])
        return program.library.team if program else ""

    def _note_restoring(self, points: list[Point]) -> None:
        if any(point.before for point in points):
            names = ", ".join(f"`{name}`" for name in self._put_back[:4]) or "the input"
            self._bench.notes.append(
                f"Calls that change {names} were timed one by one, each on fresh input. "
                "restore=False times them back to back."
            )
        if lost := next((subject.lost for subject in self._subjects if subject.lost), ""):
            self._bench.notes.append(
                f"The global variables were not put back between calls, because the pointer "
                f"`{lost}` changes. Pass setup=, a C function that prepares them."
            )

    def _judge_teams(self, table: pd.DataFrame, points: list[Point], teams: Teams) -> pd.DataFrame:
        bench, cores = self._bench, len(teams.cpus)
        table["may_be_cached"] = [
            bench.may_be_cached(p.working_set_bytes or 0, range(min(p.labels["threads"], cores)))
            for p in points
        ]
        reason = f"it starts more threads than the {cores} cores that it may use here"
        table.loc[table["threads"] > cores, ["verdict", "reason"]] = [DISTURBED, reason]
        bench.use_cpus(bench.cpus)
        return judge_team(bench, table)


def _python_function(variant: Variant) -> Any:
    """To reach a Slurm job it was pickled."""
    if "_pickle" in variant:
        return pickle.loads(base64.b64decode(variant["_pickle"]))
    return variant["_function"]


def _note_flags(bench: Bench, variants: list[Variant]) -> None:
    if len({tuple(v["flags"]) for v in variants}) > 1:
        bench.flags = list(compiler.find().flags)
        added = (f"{' '.join(v['flags'])} for {v['label']}" for v in variants if v["flags"])
        bench.notes.append(f"Further flags: {'; '.join(added)}.")
