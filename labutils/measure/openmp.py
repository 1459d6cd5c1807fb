"""Starting an OpenMP team on chosen CPUs, and noticing when it was disturbed."""

import time

import numpy as np
import pandas as pd

from labutils.errors import BuildError
from labutils.measure.bench import Bench
from labutils.measure.clock import clock_point
from labutils.measure.sweep import Point
from labutils.store.tables import CLEAN, DISTURBED

_OPENMP_SPIN_S = 0.05  # by then an idle team has gone to sleep


def start_openmp(
    bench: Bench, cpus: list[int], pinned: bool = True, stack: str = "256K"
) -> tuple[tuple[str, ...], pd.DataFrame]:
    """The flags for OpenMP, and where its threads run. Without OpenMP: no flags, and one thread.

    Call it before pinning anything: a runtime keeps to the CPUs that it finds when it starts.
    """
    bench.set_environment(OMP_STACKSIZE=stack, OMP_PROC_BIND="close" if pinned else "false")
    bench.set_environment(KMP_BLOCKTIME=10)  # in ms; libomp would spin far longer than libgomp
    if pinned:
        bench.set_environment(OMP_PLACES=",".join(f"{{{cpu}}}" for cpu in cpus))
    flags: tuple[str, ...] = ("-fopenmp",)
    try:
        locate = bench.build("harness/whereabouts.c", flags).locate_team
    except BuildError:
        flags, cpus = (), cpus[:1]
        locate = bench.build("harness/whereabouts.c").locate_team
        bench.notes.append("This compiler has no OpenMP, so only one thread ran.")
    found, allowed = np.full((2, len(cpus)), -1)
    bench.evaluate(locate, found, allowed, len(cpus))
    if pinned and flags:
        bench.confirm(locate, "the CPUs that OpenMP's threads run on", found, cpus)
    places = {"thread": range(len(cpus)), "cpu": found, "allowed_cpus": allowed}
    return flags, pd.DataFrame(places | {"openmp": bool(flags)})


def judge_team(bench: Bench, table: pd.DataFrame) -> pd.DataFrame:
    """The harness cannot see OpenMP's threads lose time, so its own now try the same CPUs."""
    time.sleep(_OPENMP_SPIN_S)
    probe = bench.measure([Point({}, clock_point(bench).calls * len(bench.cpus))]).iloc[0]
    if probe["verdict"] == DISTURBED:
        doubtful = (table["threads"] > 1) & (table["verdict"] == CLEAN)
        table.loc[doubtful, ["verdict", "reason"]] = [DISTURBED, "the team's cores had other work"]
    return table
