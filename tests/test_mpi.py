"""The exact allreduce under real MPI libraries, against Python's fractions."""

import functools
import math
import os
import pickle
import subprocess
import sys
from fractions import Fraction
from importlib.util import find_spec

import numpy as np
import pytest
from conftest import REPOSITORY

from benchmarks.mpi import launch
from labutils.errors import Unavailable
from labutils.sums import Accumulator

pytestmark = pytest.mark.toolchains

# Four ranks also form communicators of one, two and three, which spares further launches.
RANKS = 4


def finite_dots():
    random = np.random.default_rng(12)

    def spread(binades):
        return np.ldexp(random.standard_normal(600), random.integers(-binades, binades, 600))

    x, y, order = spread(30), spread(30), random.permutation(1201)
    return {
        "cancelling": (np.r_[x, -x, 0.1][order], np.r_[y, y * (1 + 2**-50), 3][order]),
        "all exponents": (spread(1000), spread(20)),
        "products overflow": ([1e300, 3.0, 1e300], [1e300, 1.0, -1e300]),
        "a borrow through every word": ([-5e-324, 0.0, 1.0], [5e-324, 0.0, 1.0]),
        "a carry through every word": ([-5e-324, 0.0, 5e-324], [5e-324, 0.0, 5e-324]),
        "a tie broken from afar": ([1.0, 2.0**-53, 5e-324], [1.0, 1.0, 5e-324]),
    }


FINITE = finite_dots()
# The terms, and their sum by IEEE 754.
SPECIAL = {
    "nothing": ([], 0.0),
    "only minus zeros": ([-0.0] * 10, -0.0),
    "one minus zero": ([-0.0], -0.0),
    "zeros of both signs": ([0.0] + [-0.0] * 9, 0.0),
    "infinity on every rank": ([math.inf] * 10, math.inf),
    "minus infinity on one": ([-math.inf] + [1.0] * 9, -math.inf),
    "both infinities": ([math.inf] + [1.0] * 8 + [-math.inf], math.nan),
    "nan": ([math.nan] + [1.0] * 9, math.nan),
    "too large for a double": ([1e308] * 10, math.inf),
}
# Each rank's sum, in eighths of the accumulator's range, which runs from -4 to just under 4.
EIGHTH = 1 << 4285
HUGE = [(3, 3, -3, -2), (3, -3, 3, -2), (-1, -1, -1, -1), (1, 1, 1, 1), (2, 2, 2, 2), (-4,) * 4]


def holding(eighths):
    return Accumulator.from_bytes((eighths * EIGHTH).to_bytes(536, "little", signed=True))


@functools.cache
def true_dot(name):
    return sum(Fraction(a) * Fraction(b) for a, b in zip(*FINITE[name], strict=True))


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    """The build cache starts empty, so the first launch's ranks all build at once."""
    folder = tmp_path_factory.mktemp("caches")
    chosen = {
        "PYTHONPATH": str(REPOSITORY),
        "LABUTILS_SETTINGS": os.devnull,
        "LABUTILS_CACHE_DIR": str(folder / "builds"),
    }
    if sys.dont_write_bytecode:  # every rank would compile pandas anew
        chosen |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
        subprocess.run([sys.executable, "-c", "import labutils"], env=os.environ | chosen)
    return chosen


def reports_from(family, folder, variables):
    dots = FINITE | {name: (terms, [1.0] * len(terms)) for name, (terms, _) in SPECIAL.items()}
    cases = {
        "dots": {name: tuple(map(np.array, xy)) for name, xy in dots.items()},
        "huge": [list(map(holding, eighths)) for eighths in HUGE],
    }
    (folder / "cases").write_bytes(pickle.dumps(cases))
    files = map(str, (REPOSITORY / "tests/mpi_ranks.py", folder / "cases", folder / "reports"))
    launch(family, RANKS, "-m", "mpi4py", *files, **variables)
    reports = pickle.loads((folder / "reports").read_bytes())
    assert len(reports) == RANKS, "the launcher and mpi4py belong to different MPI libraries"
    return reports


@pytest.fixture(scope="module", params=["openmpi", "mpich"])
def reports(request, tmp_path_factory, variables):
    try:
        return reports_from(request.param, tmp_path_factory.mktemp("mpi"), variables)
    except Unavailable as reason:
        pytest.skip(str(reason))


def sums_by_rank_count(reports):
    """For each number of ranks, what each of them got."""
    groups = {n: [r["groups"][n] for r in reports[:n]] for n in range(1, len(reports))}
    return groups | {len(reports): [report["sums"] for report in reports]}


def every_result(reports):
    return [sums for group in sums_by_rank_count(reports).values() for sums in group]


def test_one_to_four_ranks_give_the_true_sum_in_the_same_bits(reports):
    results = every_result(reports)
    for sums in results:
        for name in FINITE:
            assert sums["list"][name].as_fraction() == true_dot(name), name
            assert sums["dots"][name].hex() == float(true_dot(name)).hex(), name
        assert sums["sum"] == float(sum(map(Fraction, FINITE["cancelling"][0])))
        assert sums["alone"].as_fraction() == true_dot("cancelling")
        assert sums["list"] == results[0]["list"] and sums["inputs_kept"]


def test_mpi_sum_of_the_same_data_changes_with_the_rank_count(reports):
    plain = {group[0]["plain"] for group in sums_by_rank_count(reports).values()}
    assert len(plain) > 1 and float(true_dot("cancelling")) not in plain


def test_infinities_nans_and_signed_zeros_cross_ranks(reports):
    expected = {name: total.hex() for name, (_, total) in SPECIAL.items()}
    for sums in every_result(reports):
        assert {name: sums["dots"][name].hex() for name in SPECIAL} == expected


def test_no_python_runs_in_the_operator(reports):
    assert [report["callbacks"] for report in reports] == [0] * 4
    assert sum(report["control's callbacks"] for report in reports) > 0  # the count can see them


def test_one_rank_without_a_compiler_is_named_on_all(reports):
    for rank, report in enumerate(reports):
        blame = "" if rank == 2 else "On rank 2: "
        assert report["no compiler"].startswith(f"Unavailable: {blame}Sums over MPI build")
        assert "no-such-compiler" in report["no compiler"]


def test_a_list_long_enough_for_mpi_to_cut_up_and_an_empty_one(reports):
    for seen in reports:
        assert [total.as_fraction() for total in seen["long"]] == [-6 * i for i in range(3000)]
        assert seen["empty"] == []


def test_only_the_whole_sum_has_to_fit(reports):
    for report in reports:
        for eighths, total in zip(HUGE, report["huge"], strict=True):
            if -4 <= sum(eighths) < 4:
                assert total == holding(sum(eighths))
            else:
                assert total.startswith("OverflowError")


def test_bad_input_on_one_rank_is_raised_on_all(reports):
    for rank, seen in enumerate(reports):
        blame = {culprit: "" if rank == culprit else f"On rank {culprit}: " for culprit in (0, 3)}
        assert seen["lengths"].startswith(f"InputError: {blame[3]}x has 2 elements and y has 1")
        assert seen["number"].startswith(f"InputError: {blame[0]}allreduce takes an Accumulator")
        assert seen["counts"].startswith("InputError: The ranks brought between 0 and 3")
        assert all(said.startswith("InputError: comm must be") for said in seen["comm"])
        assert seen["afterwards"] == 4


def test_the_ranks_have_no_network_but_loopback(reports):
    for report in reports:
        assert [line.split()[0] for line in report["links_up"]] == ["lo"]


MISSING = """
import sys
from labutils.errors import Unavailable
from labutils.sums import mpi

def attempt():
    try:
        mpi.exact_sum([1.0])
    except Unavailable as error:
        print(repr(str(error)))

print("mpi4py" in sys.modules)
sys.modules["mpi4py"] = None
attempt()
del sys.modules["mpi4py"]
attempt()
"""


def test_mpi_is_optional_and_what_is_missing_is_named(tmp_path, variables):
    no_library = {"MPI4PY_LIBMPI": str(tmp_path / "none.so"), "MPI4PY_RC_INITIALIZE": "false"}
    options = {"env": os.environ | variables | no_library, "cwd": REPOSITORY, "text": True}
    printed = subprocess.check_output([sys.executable, "-c", MISSING], **options)
    imported, without_mpi4py, without_library = printed.splitlines()
    assert imported == "False" and "pip install 'mpi4py" in without_mpi4py
    if not find_spec("mpi4py") or "MPI is not running" in without_library:
        pytest.skip("needs mpi4py's wheel, which chooses its MPI library on import")
    assert "Install Open MPI or MPICH" in without_library and "none.so" in without_library
