"""`reference=`: "checked" is said only of what could have been found wrong, on every row."""

import math
from types import SimpleNamespace

import numba
import numpy as np
import pytest

import labutils as lab
from labutils import errors, places
from labutils.measure.arrays import Array, first_of
from labutils.measure.workspace import Workspace
from labutils.store import tables

A = lab.Array
SOURCE = """
#define SUM(name, type, first, end) type name(const type *x, long n) { \\
    type s = 0; for (long i = first; i < end; i++) s += x[i]; return s; }
SUM(total, double, 0, n)
SUM(in_pairs, double, 0, n / 2 * 2)
SUM(total32, float, 0, n)
SUM(short32, float, 0, n - 1)
SUM(late32, float, 1, n)
void through_float(double *x, long n) { while (n--) x[n] = 2 * (float)x[n]; }
void idle(int *x, long n) { (void)x, (void)n; }
void const_idle(const int *x, long n) { (void)x, (void)n; }
void add(double *out, const double *a, const double *b, long n) { while (n--) out[n] = a[n] + b[n]; }
void bend(float *out, const float *x, long n) {
    for (long i = 1; i < n - 1; i++) out[i] = x[i - 1] * 0.1f - x[i] * 0.2f + x[i + 1] * 0.1f;
}
long gather(const long *x, const int *at, long n) { long s = 0; while (n--) s += x[at[n]]; return s; }
"""


@pytest.fixture
def k():
    return lab.compile(SOURCE)


def is_checked(table):
    return tables.provenance(table)["checked"]


def total(x, n):
    return math.fsum(x)


def added(out, a, b, n):
    out[:] = a + b


@pytest.mark.parametrize(
    "dtype", ["float64", "float32", "int8", "uint16", "int32", "int64", "bool"]
)
def test_the_check_gets_the_values_that_are_timed(dtype):
    with Workspace(take_turns=False) as workspace:
        buffer = workspace.array(5000, dtype, None)
        workspace.fill(buffer, first=first_of(3), largest=17)
        timed = workspace.read(buffer)
    assert np.array_equal(timed, Array(5000, dtype=dtype).example(3, 17))
    wanted = {"f": range(4000, 5001), "b": [2]}.get(timed.dtype.kind, [17])
    assert len(set(timed.tolist())) in wanted


def test_every_row_of_every_function_is_checked(k):
    both = {"whole": k.total, "pairs": k.in_pairs}
    assert is_checked(lab.sweep(both, lambda n: (A(n), n), n=[0, 8, 100], reference=total))
    with pytest.raises(errors.WrongResultError, match="pairs is wrong at n=101: the result is"):
        lab.sweep(both, lambda n: (A(n), n), n=[8, 100, 101], reference=total)


def test_the_inputs_tell_right_from_wrong(k):
    with pytest.raises(errors.WrongResultError):
        k.idle.time(A(100), 100, reference=lambda x, n: x.sort())
    with pytest.raises(errors.WrongResultError):
        k.through_float.time(A(30), 30, reference=lambda x, n: np.add(x, x, out=x))


def test_varied_integers_are_safe_as_indices(k):
    assert is_checked(k.gather.time(A(5), A(999), 999, reference=lambda x, at, n: x[at].sum()))


@pytest.mark.parametrize("n", [10, 3000, 50_000, 1_000_000])
def test_the_tolerance_allows_for_single_precision_but_not_for_a_dropped_term(k, n):
    assert is_checked(k.total32.time(A(n), n, reference=total))
    for wrong in (k.short32, k.late32):
        with pytest.raises(errors.WrongResultError):
            wrong.time(A(n), n, reference=total)


def test_an_integer_is_exact_even_if_the_reference_gives_a_float(k):
    arguments = (np.array([10**12 + 1]), np.zeros(1, "int32"), 1)
    assert is_checked(k.gather.time(*arguments, reference=lambda x, at, n: 1e12 + 1))
    with pytest.raises(errors.WrongResultError):
        k.gather.time(*arguments, reference=lambda x, at, n: 1e12)


def test_a_row_too_large_to_check_is_not_called_checked(k, monkeypatch):
    small = SimpleNamespace(memory_headroom_bytes=10_000)
    monkeypatch.setattr("labutils.own_code.checking.detect", lambda: small)
    table = k.total.sweep(lambda n: (A(n), n), n=[10, 1000], reference=total)
    assert not is_checked(table)
    assert (
        "1 of 2 cases were not checked: there is too little memory"
        in tables.provenance(table)["notes"][0]
    )


def test_cancellation_is_allowed_for_up_to_half_of_the_digits(k):
    def bent(out, x, n):
        out[1:-1] = np.diff(x.astype(float), 2) / 10

    assert is_checked(k.bend.time(A(999, 0), A(999), 999, reference=bent))
    with pytest.raises(errors.WrongResultError):
        k.bend.time(A(999, 0), A(999), 999, reference=bent, rtol=1e-5)
    with pytest.raises(errors.WrongResultError, match="is 0.0, but should be 1.0.*rtol="):
        k.total.time(np.array([1e17, 1, -1e17]), 3, reference=total)


def test_a_reference_that_returns_what_it_should_write_is_blamed(k):
    arguments = (A(9), A(9), A(9), 9)
    with pytest.raises(errors.InputError, match=r"The reference returns.*np.copyto\(out, \.\.\.\)"):
        k.add.time(*arguments, reference=lambda out, a, b, n: a + b)
    assert is_checked(k.add.time(*arguments, reference=lambda out, a, b, n: np.copyto(out, a + b)))
    assert is_checked(k.add.time(*arguments, reference=lambda out, a, b, n: np.add(a, b, out=out)))
    with pytest.raises(errors.InputError, match="must return one too"):
        k.total.time(A(9), 9, reference=lambda x, n: None)


def test_a_check_that_compared_nothing_is_not_called_one(k):
    for function, reference in [(k.idle, lambda x, n: None), (k.const_idle, lambda x, n: x.sort())]:
        table = function.time(A(9), 9, reference=reference)
        assert not is_checked(table) and "checks nothing" in tables.provenance(table)["notes"][-1]


def test_numba_and_numpy_stand_beside_c_and_are_checked_too(k):
    @numba.njit
    def loop(out, a, b, n):
        for i in range(n):
            out[i] = a[i] + b[i]

    def arguments(n):
        return A(n), A(n), A(n), n

    variants = {"C": k.add, "numba": loop, "NumPy": lambda out, a, b, n: a + b}
    table = lab.sweep(variants, arguments, n=[10, 1000], reference=added)
    assert table["variant"].tolist() == [*variants] * 2 and is_checked(table)
    assert table["size_bytes"].tolist() == [240] * 3 + [24_000] * 3
    for wrong in (lambda out, a, b, n: a - b, lambda out, a, b, n: None):
        with pytest.raises(errors.WrongResultError, match="NumPy is wrong at n=10: out"):
            lab.sweep(variants | {"NumPy": wrong}, arguments, n=[10], reference=added)


def test_python_alone():
    def sweep(function):
        return lab.sweep(function, lambda n: (A((n, 2)), n), n=[5], reference=lambda x, n: x.sum(1))

    assert is_checked(sweep(lambda x, n: x[:, 0] + x[:, 1]))
    for wrong in (lambda x, n: 2 * x[:, 0], lambda x, n: None):
        with pytest.raises(errors.WrongResultError):
            sweep(wrong)


def test_a_row_that_a_recording_cannot_check_is_not_called_checked(k, tmp_path, monkeypatch):
    def sweep():
        return k.add.sweep(lambda n: (A(n), A(n), A(n), n), n=[10, 100_000], reference=added)

    (tmp_path / "answers").mkdir()
    lab.use(record_to=str(tmp_path / "answers"))
    assert is_checked(sweep())
    places.recorder.merge(tmp_path / "answers", [], [], None, tmp_path / "mine.json.gz")
    lab.use(record_to="", recording=str(tmp_path / "mine.json.gz"))
    assert is_checked(sweep())
    monkeypatch.setenv("CC", "none-at-all")
    assert not is_checked(sweep()) and "1 of 2 cases" in tables.provenance(sweep())["notes"][-1]
