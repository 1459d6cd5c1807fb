"""What a timed call is given. The kernels assert it, so no test rests on a stopwatch."""

import numpy as np
import pytest

import labutils as lab
from labutils import errors
from labutils.measure.workspace import Workspace
from labutils.store import tables

A = lab.Array
SOURCE = """
#include <assert.h>
#include <stdlib.h>
#include <unistd.h>
void spend(double *x, long n) { while (n--) { assert(x[n] >= 1); x[n] = 0; } }
void look(const double *x, long n) { while (n--) assert(x[n] >= 1); }
void spend_now_and_then(double *x, long n) { if (rand() % 4 == 2) x[n - 1] = 0; }
struct purse { long coins; double *notes; };
void spend_purse(struct purse *p) { assert(p->coins-- == 3 && p->notes[0]-- == 5); }
void rotate(double **row) { double *t = row[0]; assert(row[1] > t); row[0] = row[1]; row[1] = t; }

long stock = 1;
void sell(long wanted) { assert(stock-- == wanted); }

void number(long *x, long n) { for (long i = 0; i < n; i++) x[i] = n - i; }
void use_numbers(long n, long *x) { for (long i = 0; i < n; i++) assert(x[i]-- == n - i); }
long first_number(long n, const long *x) { assert(x[0] == n); return x[0]; }
static void dawdle(void) { usleep(20000); stock = 9; }
void sell_nine(void) { assert(stock-- == 9); }
"""
HEAP = """
#include <assert.h>
#include <stdlib.h>
static long *block;
void make(long n) { free(block); block = malloc(n * sizeof *block); block[n - 1] = n; }
void take(long n) { assert(block[n - 1]-- == n); }
long peek(long n) { assert(block[n - 1] == n); return n; }
static int has_spare;
static long *spare;
long lazily(void) { if (!has_spare) { assert(!spare); spare = calloc(1, 8); has_spare = 1; } return ++*spare; }
"""
TEAM = """
#define _GNU_SOURCE
#include <assert.h>
#include <omp.h>
#include <sched.h>
static void check_team(int wanted, const int *cpu) { assert(wanted < 2 || cpu[0] != cpu[1]); }
void usual(void) {
    int cpu[4096], size = 0;
#pragma omp parallel
    cpu[omp_get_thread_num()] = sched_getcpu(), size = omp_get_num_threads();
    check_team(size, cpu);
}
void exactly(int threads) {
#pragma omp parallel num_threads(threads)
    assert(omp_get_num_threads() == threads);
}
int size(void) {
    int size = 0;
#pragma omp parallel reduction(+ : size)
    size++;
    return size;
}
void flip(double *x, long n) {
#pragma omp parallel for
    for (long i = 0; i < n; i++) x[i] *= x[i];
}
"""


@pytest.fixture
def k():
    return lab.compile(SOURCE)


def notes(table):
    return " ".join(tables.provenance(table)["notes"])


def require_two_cores():
    with Workspace(take_turns=False) as workspace:
        if workspace.all_threads < 2:
            pytest.skip("this needs two cores")
        return workspace.all_threads


@pytest.fixture
def team():
    require_two_cores()
    try:
        return lab.compile(TEAM, "-fopenmp")
    except errors.BuildError:
        pytest.skip("this compiler has no OpenMP")


@pytest.mark.parametrize(
    "make", [A, lambda n: A(n, 7), np.ones], ids=["varied", "constant", "NumPy"]
)
def test_a_function_spoils_neither_its_own_input_nor_its_neighbours(k, make):
    both = {"look": k.look, "spend": k.spend}
    table = lab.sweep(both, lambda n: (make(n), n), n=[3, 5000], counters=["page_faults"])
    assert len(table) == 4 and "change `x`" in notes(table)


def test_each_threads_copy_is_put_back(k):
    require_two_cores()
    assert k.spend.time(A(99), 99, threads=[1, 2])["threads"].tolist() == [1, 2]


def test_back_to_back_is_for_those_who_change_nothing_or_ask(k):
    assert notes(k.look.time(A(9), 9)) == ""
    with pytest.raises(errors.CrashError, match="spend aborted"):
        k.spend.time(A(9), 9, restore=False)


def test_a_change_that_the_first_call_does_not_make_is_noticed(k):
    assert "change `x`" in notes(k.spend_now_and_then.time(A(9), 9))


def test_structs_and_row_tables_are_put_back(k):
    notes_held = np.array([5.0])
    assert "`p`" in notes(k.spend_purse.time({"coins": 3, "notes": notes_held}))
    assert "`row`" in notes(k.rotate.time(A((2, 4)))) and notes_held[0] == 5


def test_each_kernels_globals_are_put_back_and_timing_leaves_them_alone(k):
    k.stock = 5
    assert "`stock`" in notes(k.sell.time(5)) and k.stock == 5
    same = "#include <assert.h>\nint n, twice; void f(void) { assert(twice == 2 * n); }"
    one, other = lab.compile(same), lab.compile(same)
    one.n, one.twice = 1, 2
    assert len(lab.sweep({"set": one.f, "as compiled": other.f}, lambda: ())) == 2


def test_setup_prepares_each_row_and_is_checked_with_it(k):
    both = {"use": k.use_numbers, "first": k.first_number}
    assert len(lab.sweep(both, lambda n: (n, A(n)), n=[4, 900], setup=k.number)) == 4
    options = {"setup": k.number, "reference": lambda n, x: x.max()}
    assert tables.provenance(k.first_number.time(700, A(700), **options))["checked"]
    with pytest.raises(errors.WrongResultError):
        k.first_number.time(700, A(700), setup=k.number, reference=lambda n, x: x.min())
    with pytest.raises(errors.ArgumentError, match="same names: wanted"):
        k.sell.time(1, setup=k.number)
    with pytest.raises(errors.InputError, match="takes a C function"):
        k.sell.time(1, setup=print)


def test_setup_is_not_timed(k):
    """It sleeps for 20 ms, which any timing that took it in would exceed."""
    assert k.sell_nine.time(setup=k.dawdle)["seconds"].item() < 0.02


def test_setup_runs_again_if_the_function_changes_what_it_allocated():
    k = lab.compile(HEAP)
    assert "one by one" in notes(k.take.sweep(lambda n: (n,), n=[2, 100_000], setup=k.make))
    assert notes(k.peek.sweep(lambda n: (n,), n=[2, 100_000], setup=k.make)) == ""
    assert "not put back" in notes(k.lazily.time())


def test_a_python_function_gets_fresh_input_too():
    def spend(x, n):
        assert x.all()
        x[:] = 0

    def look(x, n):
        assert x.all()

    assert len(lab.sweep({"spend": spend, "look": look}, lambda n: (A(n), n), n=[3, 50])) == 4


def test_an_axis_keeps_its_values_or_is_refused(k):
    with pytest.raises(errors.InputError, match="column 'repeats'.*my_repeats"):
        k.look.sweep(lambda repeats: (A(9), 9), repeats=[10, 1000])
    table = k.look.sweep(
        lambda size_bytes, setup: (A(size_bytes // 8), 1), size_bytes=100, setup=[1, 2]
    )
    assert table[["size_bytes", "setup"]].values.tolist() == [[100, 1], [100, 2]]


def test_openmp_gets_a_core_for_each_thread(team):
    assert team.usual.time()["threads"].item() == team.size() == require_two_cores()
    table = team.flip.time(A(1000), 1000, threads=[1, 2])
    assert table[["threads", "size_bytes"]].values.tolist() == [[1, 8000], [2, 8000]]
    assert len(tables.provenance(table)["cpus"]) == 2
    assert "mul" in team.flip.assembly().text


def test_the_table_tells_the_size_of_the_team_that_ran(team):
    too_many = require_two_cores() + 1
    table = team.exactly.sweep(lambda t: (t,), t=[2, 1, too_many], threads=1)
    assert table["threads"].tolist() == [2, 1, too_many]
    assert "more threads than" in table["reason"].iloc[-1]


def test_each_team_is_checked(team):
    with pytest.raises(errors.WrongResultError, match="at threads=2"):
        team.size.time(threads=[1, 2], reference=lambda: 1)


def test_plain_threads_get_cores_too():
    cores = require_two_cores()
    source = """
    #define _GNU_SOURCE
    #include <assert.h>
    #include <pthread.h>
    static void *count(void *n) { cpu_set_t s;
        sched_getaffinity(0, sizeof s, &s); *(int *)n = CPU_COUNT(&s); return n; }
    void f(int cores) { pthread_t t; int n; pthread_create(&t, 0, count, &n); pthread_join(t, 0); assert(n == cores); }
    """
    assert lab.compile(source, "-pthread").f.time(cores)["threads"].item() == cores
