"""The sums' short cuts: the AVX-512 path, the rounding of a single block, and the streams."""

import ctypes
import itertools
import math
import mmap
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from test_sums import nearest_double, scaled, true_dot

from labutils.errors import Unavailable
from labutils.native.build import assemble, build_shipped, shipped_source
from labutils.sums import STRICT_FLAGS, Accumulator, exact_dot, exact_sum, kahan_dot, native

BLOCK_TERMS, LEAST_STREAMED_TERMS, PAGE_DOUBLES = 8192, 1 << 17, 512


@pytest.fixture(scope="module", autouse=True)
def needs_a_compiler():
    try:
        build_shipped(native.EXACT_FILE, STRICT_FLAGS)
    except Unavailable as reason:
        pytest.skip(str(reason))


@pytest.fixture(params=[2, 6], ids="{} streams".format)
def either_number_of_streams(request, monkeypatch):
    flags = (*STRICT_FLAGS, f"-DSTREAMS_IN_ALL={request.param}")
    monkeypatch.setattr(native, "STRICT_FLAGS", flags)
    native._library.cache_clear()
    yield
    native._library.cache_clear()


def test_a_cpu_with_avx512_gets_that_path():
    if "avx512f" not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("this CPU lacks AVX-512, so that path is neither built nor tested here")
    library = native._library(native.EXACT_FILE)
    assert ctypes.c_int.in_dll(library, "built_for_avx512").value == 1
    assembly = assemble(shipped_source(native.EXACT_FILE), STRICT_FLAGS)
    assert "{rn-sae}" in assembly and "stmxcsr" in assembly


@pytest.mark.parametrize("scale", [-960, -880, 0, 960, 1008])
def test_one_block_rounds_ties_and_near_ties(scale):
    """The nudges reach from just under the tie down to the last bit of a product."""
    for sign, odd, nudge, depth in itertools.product((1, -1), (0, 1), (-1, 0, 1), range(0, 32, 3)):
        small = 2.0**-depth
        x = [1.0] * 8 + [1 + odd * 2.0**-49 + 2.0**-50, nudge * (1 + 2.0**-52), -nudge]
        y = [1.0] * 9 + [small * (1 + 2.0**-52), small * (1 + 2.0**-51)]
        x, y = sign * np.array(x), np.ldexp(y, scale)
        assert exact_dot(x, y) == nearest_double(true_dot(x, y)), (sign, odd, nudge, depth)


def test_one_block_may_cancel_to_any_depth():
    rng = np.random.default_rng(0)
    for depth in range(70):
        x, y = scaled(rng, 20, 0, 2), scaled(rng, 20, 0, 2)
        x, y = np.r_[x, -x], np.r_[y, y * (1 + 2.0**-depth)]
        assert exact_dot(x, y).hex() == nearest_double(true_dot(x, y)).hex(), depth


@pytest.mark.parametrize("n", [2047, 2048, 8191, 8192])
def test_one_block_may_overflow(n):
    for exponent in range(1005, 1016):
        x = np.r_[[2.0**1010] * 16, [2.0**exponent] * (n - 16)]
        expected = nearest_double(16 * Fraction(x[0]) + (n - 16) * Fraction(x[-1]))
        assert exact_sum(x) == exact_dot(x, np.ones(n)) == expected


@pytest.mark.parametrize("spread", [3, 300])
def test_every_length_and_alignment_around_a_block(spread):
    rng = np.random.default_rng(spread)
    x, y = (scaled(rng, 2 * BLOCK_TERMS + 50, 0, spread) for _ in "xy")
    totals = [
        0,
        *itertools.accumulate(Fraction(a) * Fraction(b) for a, b in zip(x, y, strict=True)),
    ]
    for start, blocks, extra in itertools.product(range(8), (1, 2), range(-9, 42)):
        end = start + blocks * BLOCK_TERMS + extra
        truth = totals[end] - totals[start]
        assert Accumulator().add_products(x[start:end], y[start:end]).as_fraction() == truth
        assert exact_dot(x[start:end], y[start:end]) == float(truth)


def test_every_length_while_the_streams_grow_by_a_page(either_number_of_streams):
    """Whole numbers, so that every sum is a double and any term lost or taken twice shows."""
    ends = range(LEAST_STREAMED_TERMS - 9, LEAST_STREAMED_TERMS + 6 * PAGE_DOUBLES + 17)
    a, b = np.random.default_rng(0).integers(1, 1 << 16, (2, ends[-1]))
    x, y, sums, dots = a.astype(float), b.astype(float), np.cumsum(a), np.cumsum(a * b)
    for end in ends:
        assert exact_sum(x[:end]) == sums[end - 1], end
        assert exact_dot(x[:end], y[:end]) == kahan_dot(x[:end], y[:end]) == dots[end - 1], end


def test_a_refused_block_in_any_stream_loses_no_bit(either_number_of_streams):
    rng = np.random.default_rng(0)
    x = scaled(rng, LEAST_STREAMED_TERMS + 99, 0, 3)
    x[rng.integers(0, len(x), 12)] = scaled(rng, 12, 0, 200)
    pair = np.r_[x, -x[::-1], 5e-324]
    assert exact_sum(x) == math.fsum(x.tolist())
    assert exact_dot(pair, np.r_[x, x[::-1], 3]) == 3 * exact_sum(pair) == 1.5e-323


def test_kahan_does_not_depend_on_where_the_arrays_lie():
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((2, 5000))
    x, y = np.r_[x, -x], np.r_[y, y]  # the true sum is zero, so only roundings are left
    padding = np.zeros(8)
    moved = ([np.r_[padding[:shift], array][shift:] for array in (x, y)] for shift in range(8))
    assert len({kahan_dot(*arrays) for arrays in moved}) == 1


def test_nothing_is_read_past_the_end():
    """Masked loads are beyond AddressSanitizer's sight, so the array ends at a closed page."""
    pages = mmap.mmap(-1, 2 * mmap.PAGESIZE)
    x = np.frombuffer(pages, count=mmap.PAGESIZE // 8)
    x[:] = 3
    closed = ctypes.c_void_p(x.ctypes.data + mmap.PAGESIZE)
    assert ctypes.CDLL(None).mprotect(closed, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    for n in range(1, 70):
        assert exact_dot(x[-n:], x[-n:]) == kahan_dot(x[-n:], x[-n:]) == 9 * n
        assert exact_sum(x[-n:]) == 3 * n
