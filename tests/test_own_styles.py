"""Kernels in the manner of well-known suites are called, checked and timed with no wrapper."""

import re
from pathlib import Path

import numpy as np
import pytest
from conftest import SHARED, write_files

import labutils as lab
from labutils import errors
from labutils.store import tables

A = lab.Array
# As in PolyBench: a header's macros give the type and the sizes, and the kernels are static.
MACROS = """
#ifdef SINGLE
#define NUMBER float
#else
#define NUMBER double
#endif
#define ROWS 12
#define COLUMNS 20
#define PADDING 0
#ifdef SIZES_AT_RUN_TIME
#define MATRIX(name, FIXED_1, FIXED_2, given_1, given_2) name[restrict given_1 + PADDING][given_2 + PADDING]
#else
#define MATRIX(name, FIXED_1, FIXED_2, given_1, given_2) name[FIXED_1 + PADDING][FIXED_2 + PADDING]
#endif
"""
NORMAL_EQUATIONS = """
#include <suite.h>
static
void start(int m, int n, NUMBER MATRIX(a, ROWS, COLUMNS, m, n))
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            a[i][j] = (NUMBER)((i + 3 * j) % 7) / 7;
}

static
void kernel_gram(int m, int n, NUMBER weight,
                 NUMBER MATRIX(g, COLUMNS, COLUMNS, n, n),
                 NUMBER MATRIX(a, ROWS, COLUMNS, m, n))
{
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < m; k++)
                g[i][j] += weight * a[k][i] * a[k][j];
#pragma endscop
}
"""
# As in TSVC: global arrays, a struct with clocks and a payload, and helpers in other files.
LOOPS = {
    "loops.h": """
        #include <sys/time.h>
        #define LENGTH 320
        typedef float real_t;
        struct run { struct timeval began, ended; void *__restrict__ extra; };
        extern __attribute__((aligned(64))) real_t a[LENGTH], b[LENGTH], square[16][16];
        void reset(void); real_t checksum(void);
        """,
    "common.c": """
        #include "loops.h"
        void reset(void) { for (int i = 0; i < LENGTH; i++) b[i] = i; }
        real_t checksum(void) { real_t s = 0; for (int i = 0; i < LENGTH; i++) s += a[i]; return s; }
        """,
}
SHIFTED = """
#include "loops.h"
__attribute__((aligned(64))) real_t a[LENGTH], b[LENGTH], square[16][16];
real_t shifted(struct run *run)
{
    int by = *(int *)run->extra;
    gettimeofday(&run->began, 0);
    for (int i = 0; i < LENGTH - by; i++)
        a[i] += b[i + by];
    gettimeofday(&run->ended, 0);
    return checksum();
}
"""
DGEMM = """
#ifndef BLOCK
#define BLOCK 8
#endif
#define MIN(a, b) ((a) < (b) ? (a) : (b))
const char *description = "blocked, by columns";
static void block(int lda, int m, int n, int k, double *A, double *B, double *C)
{
    for (int j = 0; j < n; j++)
        for (int p = 0; p < k; p++)
            for (int i = 0; i < m; i++)
                C[i + j * lda] += A[i + p * lda] * B[p + j * lda];
}
void square_dgemm(int n, double *A, double *B, double *C)
{
    for (int j = 0; j < n; j += BLOCK)
        for (int p = 0; p < n; p += BLOCK)
            for (int i = 0; i < n; i += BLOCK)
                block(n, MIN(BLOCK, n - i), MIN(BLOCK, n - j), MIN(BLOCK, n - p),
                      A + i + p * n, B + p + j * n, C + i + j * n);
}
"""


def is_checked(table):
    return tables.provenance(table)["checked"]


@pytest.mark.parametrize("flags", ["", "-DSINGLE -DSIZES_AT_RUN_TIME"])
def test_macros_for_types_and_sizes(tmp_path, monkeypatch, flags):
    monkeypatch.chdir(write_files(tmp_path, {"utilities/suite.h": MACROS}))
    k = lab.compile(NORMAL_EQUATIONS, f"-I utilities -Wno-unknown-pragmas {flags}")

    def gram(m, n, weight, g, a):
        assert a[1, 2] == 0 and a[1, 0] == pytest.approx(1 / 7)
        g += weight * a.T @ a

    arguments = (12, 20, 1.5, A((20, 20)), A((12, 20)))
    assert is_checked(k.kernel_gram.time(*arguments, setup=k.start, reference=gram))
    with pytest.raises(errors.ArgumentError, match="rows of 20"):
        k.kernel_gram.time(12, 20, 1.5, A((20, 20)), A((20, 12)))


def test_globals_and_a_struct_argument(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, LOOPS))
    k = lab.compile(SHIFTED, "common.c")
    run = {"extra": np.array([300], "int32")}

    def shifted(run, *, a, b):
        by = run["extra"][0]
        a[:-by] += b[by:]
        return a.sum()

    assert is_checked(k.shifted.time(run, setup=k.reset, reference=shifted))
    with pytest.raises(errors.WrongResultError, match=r"a\[0\] is 300.0, but should be 0.0"):
        k.shifted.time(run, setup=k.reset, reference=lambda run, *, a: sum(range(300, 320)))
    k.reset()
    assert k.shifted(run) == sum(range(300, 320)) and k.a[19] == 319
    assert run["ended"]["tv_sec"] > 1e9 and k.square.shape == (16, 16)


def test_a_blocked_matrix_product():
    def product(n, a, b, c):
        c += b @ a  # NumPy sees each matrix transposed

    def sweep(k):
        return k.square_dgemm.sweep(lambda n: (n, *[A((n, n))] * 3), n=[8, 31], reference=product)

    assert is_checked(sweep(lab.compile(DGEMM)))
    with pytest.raises(errors.WrongResultError, match="n=31: C"):
        sweep(lab.compile(DGEMM.replace("p < n; p +=", "p + BLOCK <= n; p +=")))


RIGHT = {
    "first-case-only.c": errors.WrongResultError,
    "integer-ones.c": errors.WrongResultError,
    "used-input.c": lambda table: "`key`" in tables.provenance(table)["notes"][0],
    "axis-name.c": errors.InputError,
    "sweep-alias.c": len,
    "openmp.c": lambda table: table["threads"].item() == len(tables.provenance(table)["cpus"]),
    "shape.c": errors.ArgumentError,
    "float-check.c": is_checked,
    "static.c": lambda result: result is None,
    "no-loop.c": lambda listing: "inner loop" in listing.title,
    "big-static.c": errors.BuildError,
}


def shared_rows():
    readme = SHARED / "cases/own-c/README.md"
    text = readme.read_text() if readme.exists() else ""
    rows = re.findall(r"(?m)^\| `(\S+)`(?: \(`(.*?)`\))? \| `(.*?)` \| (.*?) \|", text)
    return [pytest.param(*row, id=row[0]) for row in rows]


@pytest.mark.filterwarnings("ignore::labutils.errors.KernelWarning")
@pytest.mark.parametrize(("file", "flags", "code", "right"), shared_rows())
def test_c_as_people_write_it(monkeypatch, file, flags, code, right):
    monkeypatch.chdir(SHARED / "cases/own-c")

    def run():
        names = {
            "k": lab.compile(Path(file).read_text(), flags),
            "np": np,
            "A": A,
            "x": np.zeros(1000),
        }
        return [eval(statement, names) for statement in code.split("; ")][-1]

    expected = RIGHT.get(file) or float(
        "21" if file == "layout.c" else re.match(r"[\d.]+", right)[0]
    )
    if isinstance(expected, type):
        with pytest.raises(expected):
            run()
    else:
        assert expected(run()) if callable(expected) else run() == expected
