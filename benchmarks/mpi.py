"""The exact MPI_Allreduce beside MPI_SUM. Run as a module, this is one of the ranks."""

import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import labutils as lab
from benchmarks.pairs import Row, Rows, alternate, seconds, skipped
from labutils.errors import Unavailable
from labutils.machine import detect
from labutils.sums import mpi

# By mpi4py's name for the family: what its launcher's version says, and the launcher's options.
FAMILIES = {
    "mpich": (("HYDRA",), "-launcher fork -hosts 127.0.0.1 -iface lo"),
    "openmpi": (("OpenRTE", "Open MPI"), "--allow-run-as-root --oversubscribe --bind-to none"),
}
_HANG_S = 120
_CALLS = 2000


@functools.cache
def _launcher(family: str) -> list[str]:
    """Launchers listen on every interface, so they get a network that has only loopback."""
    if not find_spec("mpi4py"):
        raise Unavailable("mpi4py is not installed")
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    private = ["unshare", *as_root, "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or _output([*private, "echo", "up"]) != "up\n":
        raise Unavailable("needs unshare, ip and the right to make a network namespace")
    marks, options = FAMILIES[family]
    for path in filter(None, map(shutil.which, (f"mpiexec.{family}", "mpiexec"))):
        version = _output([*private, path, "--version"])
        if any(mark in version for mark in marks):
            return [*private, path, *options.split()]
    raise Unavailable(f"{family} is not installed")


def _output(command: list[str]) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout


def launch(family: str, ranks: int, *python_arguments: str, **variables: str) -> str:
    """What Python prints, when run on this many ranks of this machine."""
    command = [*_launcher(family), "-n", str(ranks), sys.executable, *python_arguments]
    with tempfile.TemporaryDirectory() as links:
        if any(word.endswith("mpiexec.mpich") for word in command):
            # Debian renames the library that mpi4py's wheel asks for.
            for library in list(Path("/usr/lib").glob("*/libmpich.so.12"))[:1]:
                Path(links, "libmpi.so.12").symlink_to(library)
        paths = filter(None, [links, os.environ.get("LD_LIBRARY_PATH")])
        environment = os.environ | {
            "LD_LIBRARY_PATH": os.pathsep.join(paths),
            "MPI4PY_MPIABI": family,
            "MPIEXEC_TIMEOUT": str(_HANG_S),
            "OMPI_MCA_plm_rsh_agent": "false",  # Open MPI insists on one, though it calls none
            "OPENBLAS_NUM_THREADS": "1",
        }
        done = subprocess.run(
            command, env=environment | variables, input="", capture_output=True, text=True
        )
    if done.returncode:
        raise RuntimeError(f"{ranks} ranks of {family} failed:\n{done.stdout}\n{done.stderr}")
    return done.stdout


def against_mpi_sum(pairs: int) -> Rows:
    for family in FAMILIES:
        for ranks in (1, 2):
            where = f"{family}, {ranks} rank{'s' * (ranks > 1)}"
            try:
                if ranks > len(detect().allowed_cores()):
                    raise Unavailable("needs a core for each rank")
                arguments = map(str, (ranks, pairs, lab.memory_size()))
                printed = launch(family, ranks, "-m", "mpi4py", "-m", __name__, *arguments)
            except Unavailable as reason:
                yield skipped(f"Exact allreduce ({where})", str(reason))
                continue
            for what, unit, ours, theirs in json.loads(printed):
                yield Row(f"{what} ({where})", unit, ours, theirs)


def _measure_on_this_rank(ranks: int, pairs: int, total_bytes: int) -> None:
    from mpi4py import MPI

    comm = MPI.COMM_WORLD
    if comm.size != ranks:
        raise RuntimeError("The launcher and mpi4py belong to different MPI libraries.")
    os.sched_setaffinity(0, [detect().allowed_cores()[-1 - comm.rank].id])

    def timer(action: Callable[[], object], calls: int, per_second: float) -> Callable[[], float]:
        def repeat() -> None:
            for _ in range(calls):
                action()

        def slowest_rank() -> float:
            comm.Barrier()
            return float(comm.allreduce(seconds(repeat), MPI.MAX)) * per_second / calls

        action()  # builds, and connects the ranks
        return slowest_rank

    random = np.random.default_rng(comm.rank)
    x, y = (random.standard_normal(total_bytes // 16 // ranks) for _ in range(2))
    partial, total = x[:1].copy(), np.empty(1)
    accumulator = lab.Accumulator().add(partial)
    datatype, operator = mpi._reduction()
    share = mpi._SHARE.pack(accumulator.to_bytes(), 0, -1, 1, 1)
    merged = bytearray(share)

    def plain() -> None:
        comm.Allreduce([partial, MPI.DOUBLE], [total, MPI.DOUBLE], MPI.SUM)

    def plain_dot() -> None:
        partial[0] = np.dot(x, y)
        plain()

    def native() -> None:
        comm.Allreduce([share, datatype], [merged, datatype], operator)

    short: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
        "One number, `Allreduce` alone: `MPI_SUM`": (native, plain),
        "One number, `mpi.allreduce`: `MPI_SUM`": (lambda: mpi.allreduce(accumulator), plain),
    }
    rows = [
        (what, "µs", *alternate(timer(ours, _CALLS, 1e6), timer(theirs, _CALLS, 1e6), pairs))
        for what, (ours, theirs) in short.items()
    ]
    dots = timer(lambda: mpi.exact_dot(x, y), 3, 1e3), timer(plain_dot, 3, 1e3)
    what = f"`mpi.exact_dot` of {total_bytes >> 20} MiB: `np.dot` and `MPI_SUM`"
    rows.append((what, "ms", *alternate(*dots, pairs)))
    if comm.rank == 0:
        print(json.dumps(rows))


if __name__ == "__main__":
    _measure_on_this_rank(*map(int, sys.argv[1:]))
