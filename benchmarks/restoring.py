"""What putting a reader's input back before every call does to the time of a triad."""

import functools

import labutils as lab
from benchmarks.pairs import Row, Rows, alternate, confined_to
from labutils.units import format_size

_TRIAD = """
void triad(double *restrict a, const double *b, const double *c, long n)
{
    for (long i = 0; i < n; i++)
        a[i] = b[i] + 3 * c[i];
}
"""


def restoring(pairs: int) -> Rows:
    triad = lab.compile(_TRIAD).triad
    caches = lab.this_machine().cache_sizes()
    sizes = {"short": 2400} | {name: size // 2 for name, size in caches.items()}

    def nanoseconds(n: int, restore: bool) -> float:
        return float(triad.time(*[lab.Array(n)] * 3, n, restore=restore)["ns_per_call"].item())

    for name, size_bytes in (sizes | {"memory": lab.memory_size()}).items():
        sides = (functools.partial(nanoseconds, size_bytes // 24, put) for put in (True, False))
        with confined_to(1):
            singly, steadily = alternate(next(sides), next(sides), pairs)
        what = f"Triad, {name} ({format_size(size_bytes)}): put back over `restore=False`"
        yield Row(what, "ns", singly, steadily)
