"""The exact and compensated sums against rational arithmetic."""

import ctypes
import json
import math
import os
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labutils.errors import InputError, Unavailable
from labutils.native.build import build_shipped
from labutils.sums import (
    STRICT_FLAGS,
    Accumulator,
    exact_dot,
    exact_sum,
    inputs,
    kahan_dot,
    native,
    portable,
)

REPOSITORY = Path(__file__).resolve().parents[1]
SHARED_CASES = REPOSITORY.parent / "shared" / "cases" / "sums.json"
LARGEST, TINIEST = sys.float_info.max, 5e-324
INF, NAN = math.inf, math.nan

repeatable = settings(derandomize=True, database=None, deadline=None, max_examples=150)
finite = st.floats(allow_nan=False, allow_infinity=False)
seeds = st.integers(0, 2**32)


def true_dot(x, y):
    pairs = zip(np.asarray(x).tolist(), np.asarray(y).tolist(), strict=True)
    return sum((Fraction(a) * Fraction(b) for a, b in pairs), Fraction(0))


def nearest_double(value):
    try:
        return float(value)
    except OverflowError:
        return INF if value > 0 else -INF


def scaled(rng, length, exponent, spread):
    exponents = np.clip(exponent + rng.integers(-spread, spread + 1, length), -1074, 1023)
    return np.ldexp(rng.uniform(1, 2, length) * rng.choice([-1, 1], length), exponents)


@st.composite
def runs_of_changing_scale(draw):
    """Runs long enough for the fast paths, whose products may overflow or underflow."""
    rng = np.random.default_rng(draw(seeds))
    lengths = st.integers(1, 1300) | st.sampled_from([1, 8, 512, 520, 1024, 1032, 2056])
    exponents = st.integers(-1074, 1023) | st.integers(-20, 20)
    run = st.tuples(lengths, exponents, exponents, st.sampled_from([0, 3, 9, 40, 2000]))
    runs = draw(st.lists(run, min_size=1, max_size=3))
    x = np.concatenate([scaled(rng, n, exponent, spread) for n, exponent, _, spread in runs])
    y = np.concatenate([scaled(rng, n, exponent, spread) for n, _, exponent, spread in runs])
    x[rng.random(len(x)) < draw(st.sampled_from([0, 0.1, 0.99]))] = 0
    return x, y


@pytest.fixture(scope="module")
def c_dots():
    """The C entry points that the lessons time."""
    try:
        library = ctypes.CDLL(str(build_shipped("exact_simd.c", flags=STRICT_FLAGS).path))
    except Unavailable as reason:
        pytest.skip(str(reason))
    array = np.ctypeslib.ndpointer(np.float64, flags="C")
    functions = [library.dot_exact_plain, library.dot_exact]
    for function in functions:
        function.argtypes, function.restype = [array, array, ctypes.c_long], ctypes.c_double
    return [lambda x, y, f=f: f(np.array(x, float), np.array(y, float), len(x)) for f in functions]


@pytest.fixture(params=["compiled", "without a compiler"])
def either_backend(request, monkeypatch):
    if request.param == "without a compiler":
        monkeypatch.setenv("CC", "no-such-compiler")
        native._library.cache_clear()
        assert native._library(native.EXACT_FILE) is None
    yield
    native._library.cache_clear()


EDGE_CASES = [
    ([], [], 0.0),
    ([-0.0] * 40, [3.0] * 40, -0.0),
    ([-0.0] * 40 + [0.0], [3.0] * 41, 0.0),
    ([-0.0] * 40 + [2.0, -2.0], [3.0] * 42, 0.0),
    ([TINIEST], [-0.25], -0.0),
    ([TINIEST], [0.5], 0.0),
    ([TINIEST], [1.5], 2 * TINIEST),
    ([TINIEST, TINIEST], [0.5, TINIEST], TINIEST),
    ([2.0**-1022, TINIEST], [1.0, -0.5], 2.0**-1022),
    ([LARGEST, 2.0**970], [1.0, 1.0], INF),
    ([LARGEST, 2.0**970, TINIEST], [1.0, 1.0, -TINIEST], LARGEST),
    ([LARGEST, 7.0, LARGEST], [LARGEST, 1.0, -LARGEST], 7.0),
    ([LARGEST, INF], [LARGEST, -TINIEST], -INF),
    ([INF, INF], [2.0, -2.0], NAN),
    ([1.0] * 50 + [INF] + [1.0] * 50, [1.0] * 50 + [0.0] + [1.0] * 50, NAN),
    ([0.0], [NAN], NAN),
]


@pytest.mark.parametrize(("x", "y", "expected"), EDGE_CASES)
def test_edge_cases(either_backend, x, y, expected):
    assert exact_dot(x, y).hex() == expected.hex()
    assert exact_dot(np.array(x), np.array(y)).hex() == expected.hex()


@pytest.mark.parametrize(("x", "y", "expected"), EDGE_CASES)
def test_edge_cases_in_c(c_dots, x, y, expected):
    assert [dot(x, y).hex() for dot in c_dots] == [expected.hex()] * 2


@pytest.mark.skipif(
    not SHARED_CASES.exists(), reason="the shared cases are not beside the checkout"
)
def test_shared_cases(c_dots, either_backend):
    for case in json.loads(SHARED_CASES.read_text()):
        x, y = ([float.fromhex(text) for text in case[key]] for key in "xy")
        expected = float.fromhex(case["dot"]).hex()
        for dot in (exact_dot, *c_dots):
            assert dot(np.array(x), np.array(y)).hex() == expected, case["name"]
        assert exact_dot(x, y).hex() == expected, case["name"]
        if set(y) <= {1.0}:
            assert exact_sum(x).hex() == exact_sum(np.array(x)).hex() == expected, case["name"]


@repeatable
@given(st.lists(st.tuples(finite, finite), max_size=40))
def test_any_finite_input_is_correctly_rounded(c_dots, pairs):
    x, y = [a for a, _ in pairs], [b for _, b in pairs]
    expected = nearest_double(true_dot(x, y))
    assert [dot(x, y) for dot in (exact_dot, *c_dots)] == [expected] * 3
    assert exact_sum(x) == nearest_double(sum(map(Fraction, x)))


@repeatable
@given(finite, st.sampled_from([-0.5, 0.5]), st.sampled_from([-TINIEST, 0.0, TINIEST]))
def test_the_smallest_product_decides_a_tie(c_dots, value, half, nudge):
    x, y = [value, math.ulp(value), nudge], [1.0, half, TINIEST]
    assert [dot(x, y) for dot in (exact_dot, *c_dots)] == [nearest_double(true_dot(x, y))] * 3


@settings(repeatable, max_examples=80)
@given(runs_of_changing_scale())
def test_sudden_changes_of_scale_lose_no_bit(c_dots, arrays):
    x, y = arrays
    truth = true_dot(x, y)
    assert Accumulator().add_products(x, y).as_fraction() == truth
    assert Accumulator().add(x).as_fraction() == sum(map(Fraction, x.tolist()))
    assert [dot(x, y) for dot in c_dots] == [nearest_double(truth)] * 2


@repeatable
@given(runs_of_changing_scale(), st.lists(st.tuples(seeds, st.floats(), st.floats()), max_size=3))
def test_compiled_and_portable_accumulators_hold_the_same_bits(arrays, intruders):
    x, y = arrays
    for place, a, b in intruders:
        x[place % len(x)], y[place % len(x)] = a, b
    assert native.tally_products(x, y) == portable.tally_products(x, y)
    assert native.tally_values(x) == portable.tally_values(x)


@pytest.mark.parametrize("spread", [3, 1000])
def test_every_length_to_past_the_first_that_is_aligned(spread):
    rng = np.random.default_rng(spread)
    x, y = scaled(rng, 4200, 0, spread), scaled(rng, 4200, 0, spread)
    products = values = Fraction(0)
    for n in range(len(x)):
        assert Accumulator().add_products(x[:n], y[:n]).as_fraction() == products, n
        assert Accumulator().add(x[:n]).as_fraction() == values, n
        assert exact_dot(x[:n], y[:n]) == nearest_double(products), n
        assert exact_sum(x[:n]) == nearest_double(values), n
        products += Fraction(x[n]) * Fraction(y[n])
        values += Fraction(x[n])


@pytest.mark.parametrize("extra", [-1, 0, 1])
@pytest.mark.parametrize("dtype", [int, float])
def test_no_element_is_lost_between_slices(extra, dtype, monkeypatch):
    monkeypatch.setattr(inputs, "IN_PLACE_TERMS", 2 * inputs.SLICE_TERMS)
    n = 2 * inputs.SLICE_TERMS + extra
    x = np.arange(1, n + 1, dtype=dtype)
    assert exact_sum(x) == n * (n + 1) // 2
    assert Accumulator().add_products(x, x).as_fraction() == n * (n + 1) * (2 * n + 1) // 6
    assert kahan_dot(x, np.full(n, 2.0)) == n * (n + 1)


@settings(repeatable, max_examples=50)
@given(runs_of_changing_scale(), seeds, st.integers(1, 8))
def test_order_split_and_thread_count_change_no_bit(arrays, seed, threads):
    x, y = arrays
    rng = np.random.default_rng(seed)
    shares = np.split(rng.permutation(len(x)), np.sort(rng.integers(0, len(x), threads - 1)))
    shared = Accumulator()
    with ThreadPoolExecutor(threads) as pool:
        own = list(pool.map(lambda i: Accumulator().add_products(x[i], y[i]), shares))
        list(pool.map(lambda i: shared.add_products(x[i], y[i]), shares))
    assert sum(own, Accumulator()) == shared == Accumulator().add_products(x, y)


@pytest.mark.parametrize("value", [-0.0, -1.5, TINIEST, -INF, NAN])
def test_the_message_carries_the_whole_state(value):
    accumulator = Accumulator().add(value)
    message = accumulator.to_bytes()
    assert len(message) == 536
    for copy in (Accumulator.from_bytes(message), pickle.loads(pickle.dumps(accumulator))):
        assert copy == accumulator != Accumulator()
        assert float(copy).hex() == value.hex()


def test_a_short_message_is_refused():
    with pytest.raises(InputError, match="536 bytes, and this message has 8"):
        Accumulator.from_bytes(bytes(8))


def test_bits_and_words_show_the_sum():
    accumulator = Accumulator().add([4.0, 0.5])
    places = np.flatnonzero(accumulator.bits)
    assert (places[places >= Accumulator.FLAG_BITS] - Accumulator.BIT_OF_ONE).tolist() == [-1, 2]
    assert accumulator.bits.shape == (4288,)
    assert accumulator.add(-5).words[-1] == 2**64 - 1


def test_merging_past_the_top_bit_is_an_error():
    accumulator = Accumulator().add_products(LARGEST, LARGEST)
    for _ in range(87):
        accumulator += accumulator
    with pytest.raises(OverflowError):
        accumulator + accumulator


def test_an_infinite_sum_is_no_fraction():
    with pytest.raises(InputError, match="inf"):
        Accumulator().add(INF).as_fraction()


def test_an_interrupted_call_adds_nothing(monkeypatch):
    def interrupt_second_slice(x):
        if x[0] == 2:
            raise KeyboardInterrupt
        return portable.tally_values(x)

    accumulator = Accumulator().add(5)
    monkeypatch.setattr(inputs, "SLICE_TERMS", 1)
    monkeypatch.setattr(native, "tally_values", interrupt_second_slice)
    with pytest.raises(KeyboardInterrupt):
        accumulator.add([1, 2])
    assert float(accumulator) == 5


TENTHS = np.arange(1, 101) / 10


@pytest.mark.parametrize(
    "x",
    [
        TENTHS.tolist(),
        TENTHS[::-3],
        TENTHS.astype(np.float32),
        TENTHS.astype(">f8"),
        TENTHS.astype(np.longdouble),
        np.frombuffer(b"\0" + TENTHS.tobytes(), offset=1),
        np.frombuffer(TENTHS.tobytes()),  # read-only
        np.broadcast_to(0.1, 100),
        range(100),
        [True, False, True],
        [2**53, 2**62, -(2**63)],
        [2**200, 0.5, Fraction(1, 4)],
    ],
)
def test_array_likes_are_accepted(x):
    doubles = [float(value) for value in x]
    assert Accumulator().add_products(x, x).as_fraction() == true_dot(doubles, doubles)
    assert type(exact_sum(x)) is float
    assert kahan_dot(x, x) == pytest.approx(exact_dot(x, x), rel=1e-15)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([1j], "complex"),
        (["1.5"], "text"),
        ("1.5", "text"),
        ([None], r"x\[0\] is a NoneType"),
        ({1.0}, "single set"),
        ([[1.0]], "shape"),
        (np.ones((2, 2)), "shape"),
        ([[1.0], [1.0, 2.0]], "ragged"),
        (np.array([1], "timedelta64[s]"), "timedelta"),
        (np.ma.array([1.0], mask=True), "masked"),
        ([2**53 + 1], r"x\[0\].*cannot be held exactly"),
        ([0.5, 2**53 + 1], r"x\[1\].*cannot be held exactly"),
        ([0.5, np.int64(2**53 + 1)], "cannot be held exactly"),
        (np.array([2**64 - 1], np.uint64), "cannot be held exactly"),
        ([10**400], "cannot be held exactly"),
        ([Fraction(1, 3)], "cannot be held exactly"),
    ],
)
def test_what_a_double_cannot_hold_is_refused(x, message):
    for call in (exact_sum, lambda x: exact_dot(x, x), lambda x: kahan_dot(x, x)):
        with pytest.raises(InputError, match=message):
            call(x)


@pytest.mark.parametrize("dot", [exact_dot, kahan_dot])
@pytest.mark.parametrize("kind", [list, np.array])
def test_unequal_lengths_are_refused(dot, kind):
    with pytest.raises(ValueError, match="x has 2 elements and y has 1"):
        dot(kind([1.0, 2.0]), kind([1.0]))


@pytest.mark.parametrize("dot", [exact_dot, kahan_dot])
def test_contiguous_doubles_are_not_copied(c_dots, dot):
    x = np.ones(inputs.SLICE_TERMS)
    dot(x, x)
    tracemalloc.start()
    dot(x, x)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < x.nbytes / 100


def test_kahan_keeps_what_a_plain_sum_drops(either_backend):
    x = np.array([1.0] * 64 + [2.0**-54] * 2**16)
    assert np.cumsum(x)[-1] == 64
    assert kahan_dot(x, np.ones_like(x)) == 64 + 2.0**-38


def test_kahan_passes_infinity_on(either_backend):
    assert kahan_dot([1.0, -INF, 1.0], [1.0] * 3) == -INF


UNDER_SITE_FLAGS = """
from labutils.sums import exact_dot, exact_sum, kahan_dot, native
assert native._library(native.EXACT_FILE) and native._library(native.KAHAN_FILE)
tiny, near_one = float.fromhex("0x1p-1074"), 1 + 2.0**-30
x = [1.0] * 64 + [2.0**-54] * 2**16
print(kahan_dot(x, [1.0] * len(x)).hex(), exact_sum([tiny] * 99).hex())
print(exact_dot([near_one, -1] * 512, [near_one, 1 + 2.0**-29] * 512).hex(), (tiny * 3).hex())
"""


@pytest.mark.parametrize("variable", ["CFLAGS", "LABUTILS_CFLAGS"])
@pytest.mark.parametrize("flags", ["-ffast-math", "-Ofast -funsafe-math-optimizations"])
def test_fast_math_harms_neither_the_sums_nor_python(c_dots, variable, flags):
    done = subprocess.run(
        [sys.executable, "-c", UNDER_SITE_FLAGS],
        env=os.environ | {variable: flags},
        cwd=REPOSITORY,
        capture_output=True,
        text=True,
        timeout=120,
    )
    expected = [64 + 2.0**-38, 99 * TINIEST, 2.0**-51, 3 * TINIEST]
    assert done.stdout.split() == [value.hex() for value in expected], done.stderr
