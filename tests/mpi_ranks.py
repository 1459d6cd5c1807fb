"""Usage: mpiexec -n N python -m mpi4py mpi_ranks.py CASES REPORT. One rank of test_mpi.py.

It judges nothing: rank 0 saves what every rank saw.
"""

import os
import pickle
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
from mpi4py import MPI

from labutils.sums import Accumulator, mpi

WORLD = MPI.COMM_WORLD
CASES = pickle.loads(Path(sys.argv[1]).read_bytes())


def share_of(values, comm):
    """Shares grow with the rank, and with four ranks the second has nothing."""
    weights = np.cumsum([0, 1, 0, 3, 6] if comm.size == 4 else range(comm.size + 1))
    start, stop = weights[comm.rank : comm.rank + 2] * len(values) // weights[-1]
    return values[start:stop]


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def sums(comm):
    pairs = {name: [share_of(v, comm) for v in xy] for name, xy in CASES["dots"].items()}
    mine = [Accumulator().add_products(*xy) for xy in pairs.values()]
    before = [accumulator.to_bytes() for accumulator in mine]
    x, y = pairs["cancelling"]
    return {
        "dots": {name: mpi.exact_dot(*xy, comm) for name, xy in pairs.items()},
        "sum": mpi.exact_sum(x, comm),
        "list": dict(zip(pairs, mpi.allreduce(mine, comm), strict=True)),
        "alone": mpi.allreduce(mine[0], comm),
        "inputs_kept": before == [accumulator.to_bytes() for accumulator in mine],
        "plain": plain_sum(sum((x * y).tolist()), comm),
    }


def plain_sum(partial, comm):
    total = np.empty(1)
    comm.Allreduce(np.array([partial], float), total, MPI.SUM)
    return float(total[0])


def python_calls(action):
    """How many Python functions this rank enters."""
    events = []
    sys.setprofile(lambda _frame, event, _argument: events.append(event))
    action()
    sys.setprofile(None)
    return events.count("call")


def callbacks(reduce):
    """The Python calls that merging adds: on one rank alone, nothing merges."""
    reduce(MPI.COMM_SELF)
    return python_calls(lambda: reduce(WORLD)) - python_calls(lambda: reduce(MPI.COMM_SELF))


def with_python_operator(comm):
    operator = MPI.Op.Create(lambda *_: None, commute=True)
    comm.Allreduce(np.zeros(1), np.zeros(1), operator)
    operator.Free()


def without_a_compiler_on(rank):
    with mock.patch.dict(os.environ, {"CC": "no-such-compiler"} if WORLD.rank == rank else {}):
        return outcome(mpi.exact_sum, [1.0])


def with_all_ranks():
    last, one = WORLD.rank == WORLD.size - 1, Accumulator()
    return {
        "no compiler": without_a_compiler_on(2),  # first, while nothing is built
        "sums": sums(WORLD),
        "callbacks": callbacks(lambda comm: mpi.allreduce(one, comm)),
        "control's callbacks": callbacks(with_python_operator),
        "long": mpi.allreduce([Accumulator().add(-i * WORLD.rank) for i in range(3000)]),
        "huge": [outcome(mpi.allreduce, each[WORLD.rank]) for each in CASES["huge"]],
        "empty": mpi.allreduce([]),
        "lengths": outcome(mpi.exact_dot, [1.0, 2.0], [1.0] if last else [1.0, 2.0]),
        "number": outcome(mpi.allreduce, 1.0 if WORLD.rank == 0 else [one, one]),
        "counts": outcome(mpi.allreduce, [one] * WORLD.rank),
        "comm": [outcome(mpi.exact_sum, [1.0], comm) for comm in ("world", MPI.COMM_NULL)],
        "afterwards": mpi.exact_sum([1.0]),
    }


report = with_all_ranks() | {"groups": {}}
for size in range(1, WORLD.size):
    if group := WORLD.Split(0 if WORLD.rank < size else MPI.UNDEFINED):
        report["groups"][size] = sums(group)
        group.Free()
report["links_up"] = subprocess.getoutput("ip -brief link show up").split("\n")

if reports := WORLD.gather(report):
    Path(sys.argv[2]).write_bytes(pickle.dumps(reports))
MPI.Finalize()  # as some programs do, before our handles are freed
