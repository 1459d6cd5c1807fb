"""A reader's source: its other files, its global variables, and what pasting does to it."""

import subprocess

import numpy as np
import pytest
from conftest import write_files

import labutils as lab
from labutils import errors
from labutils.native import compiler
from labutils.own_code.magic import parse_magic_line
from labutils.places import c_calls

GLOBALS = """
#include <stdlib.h>
const int size = 4;
double level[2][2] = {{1, 2}, {3, 4}}, scale = 1;
struct { int hits; float share; } tally;
static long runs;
static double unused[4];
static double *block;
static int has_block;
int flags;
double total(void) { runs++; tally.hits++; return scale * (level[0][0] + level[0][1] + level[1][0] + level[1][1]); }
void negate(void) { level[1][1] = -level[1][1]; unused[0] = 1; }
long runs_so_far(void) { return runs + flags; }
int ticket(void) { static int next = 7; return next++; }
double lazily(void) { if (!has_block) block = calloc(1, 8), has_block = 1; return ++*block; }
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (place := tmp_path / "my work").mkdir()
    monkeypatch.chdir(place)
    return place


def test_globals_last_between_calls_and_can_be_read_and_set():
    k = lab.compile(GLOBALS, "-w")
    level = k.level
    assert (k.size, k.scale, level.tolist(), k.total()) == (4, 1, [[1, 2], [3, 4]], 10)
    k.negate()
    assert level[1, 1] == -4
    k.scale, k.level[0] = 10, 0
    assert (k.total(), k.runs_so_far(), k.tally["hits"]) == (-10, 2, 2)
    assert [k.ticket(), k.ticket()] == [7, 8]
    k["flags"], k.tally = 100, {"share": 0.5}
    assert k.tally.item() == (2, 0.5)
    assert k.runs_so_far() == 102 and k.flags == ("-w",)
    assert lab.compile(GLOBALS, "-w").total() == 10


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("size", 5, "constant"),
        ("runs", 1.5, "whole number"),
        ("level", np.ones(3), r"shape \(2, 2\)"),
        ("block", 0, "pointer"),
        ("unused", 1, "without static"),
    ],
)
def test_a_global_that_cannot_be_set_says_why(name, value, advice):
    with pytest.raises((errors.ArgumentError, AttributeError), match=advice):
        setattr(lab.compile(GLOBALS, "-w"), name, value)


def test_globals_that_cannot_last_say_so_and_leave_nothing_half_done(monkeypatch):
    k = lab.compile(GLOBALS, "-w")
    for _ in range(2):
        with pytest.warns(errors.KernelWarning, match="does not outlast.*`block` holds a pointer"):
            assert k.lazily() == 1
    monkeypatch.setattr(c_calls, "MAX_LASTING_BYTES", 16)
    with pytest.warns(errors.KernelWarning, match="does not outlast.*more than 16"):
        k.negate()


def test_any_name_of_a_global_tells_two_timings_apart():
    k = lab.compile("int labels, _n; int f(void) { return labels + _n; }")
    keys = set()
    for k.labels, k._n in [(1, 1), (1, 2), (2, 2)]:
        keys.add(k.f.time().attrs["provenance"]["key"])
    assert len(keys) == 3 and k.f() == 4


def test_thread_local_variables_say_that_they_do_not_last(capsys):
    lab.compile("_Thread_local int n; int f(void) { return ++n; }")
    assert "`n` is thread-local" in capsys.readouterr().err


@pytest.mark.parametrize("count", [190_000_000, 900_000_000])
def test_huge_globals_get_advice(count):
    source = f"double a[{count}], b[{count} / 4];\nstatic double c[{count} / 8];\n"
    with pytest.raises(errors.BuildError, match="pass `lab.Array") as caught:
        lab.compile(source + "double f(long i) { c[i] = b[i] = 1; return a[i] + c[0]; }").f(0)
    assert "relocation" not in str(caught.value)


def test_local_headers_are_found_and_win_over_ours(folder, monkeypatch):
    write_files(
        folder, {"simd.h": "#define A 1", "inc/b.h": '#include "c.h"', "inc/c.h": "#define B 20"}
    )
    k = lab.compile('#include "simd.h"\n#include <b.h>\nint f(void) { return A + B; }', "-Iinc")
    monkeypatch.chdir("/")
    assert k.f() == k.with_flags("-O1").f() == 21
    assert len(k.f.time()) == 1 and "21" in k.f.assembly().text


def test_our_own_kernels_ignore_the_readers_headers(folder):
    write_files(folder, {"simd.h": "#error not this one"})
    assert "read" in repr(lab.shipped("read.c"))


def test_further_sources_and_libraries(folder):
    loop = "long sum(const long *x, long n) { long s = 0; while (n--) s += x[n]; return s; }"
    write_files(folder, {"sub/sum.c": loop, "k.c": "int k(void) { return 10; }"})
    compiler_command = compiler.find().command
    subprocess.run([*compiler_command, "-shared", "-fPIC", "k.c", "-o", "libk.so"], check=True)
    source = "long sum(const long *, long); int k(void);\nlong f(const long *x) { return k() * sum(x, 3); }"
    kernel = lab.compile(source, "sub/sum.c -L. -lk")
    assert (kernel.f(np.arange(3)), kernel.sum(np.arange(4), 4)) == (30, 6)
    assert "in sum" in kernel.f.assembly().title
    write_files(folder, {"sub/sum.c": loop.replace("s = 0", "s = 100")})
    assert lab.compile(source, "sub/sum.c -L. -lk").f(np.arange(3)) == 1030
    with pytest.raises(errors.BuildError, match="undefined symbol: sum.*name the file"):
        lab.compile(source, "-L. -lk").f(np.arange(3))
    with pytest.raises(errors.BuildError, match="sun.c"):
        lab.compile(source, "sub/sun.c")
    assert parse_magic_line("sum.c -O2") == ("kernel", ["sum.c", "-O2"])


def test_a_loop_is_found_in_a_helper():
    helper = (
        "__attribute__((noinline)) static void h(float *x, int n) { while (n--) x[n] *= x[n]; }\n"
    )
    k = lab.compile(helper + "void f(float *x, int n, int r) { while (r--) h(x, n); }")
    assert "mul" in k.f.assembly().text and "mul" in k.f.assembly(whole=True).text


def test_pasted_spaces_are_spaces_but_not_inside_text():
    source = '\ufeffint\u00a0f(void)\u200b {\r\n\u2003return sizeof "\u00a0"; }'
    assert lab.compile(source).f() == 3


@pytest.mark.parametrize(
    ("code", "name"), [("1 \u2212 1", "U.2212, minus sign"), ("\u2018a\u2019", "U.2018")]
)
def test_a_pasted_lookalike_is_named(code, name):
    with pytest.raises(errors.BuildError, match=f"Line 3 holds .*{name}"):
        lab.compile(f"/* \u2014 */\nint f(void) {{\nreturn {code}; }}")
