"""A student's own C: calling it, timing it, and every way in which it can go wrong."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import started, wait_until

import labutils as lab
from labutils import errors
from labutils.store import tables

TOTAL = """
double total(const double *x, long n)
{
    double sum = 0;
    for (long i = 0; i < n; i++)
        sum += x[i];
    return sum;
}
"""
SPIN = "void f(void) { for (volatile int go = 1; go;) {} }"


def children_of(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return {int(child) for path in lists for child in path.read_text().split()}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_arrays_go_in_and_writes_come_back():
    k = lab.compile("void twice(float *x, int n) { for (int i = 0; i < n; i++) x[i] *= 2; }")
    x = np.arange(10, dtype="float32")
    with pytest.warns(errors.KernelWarning):
        k.twice(x[::2], 5)
    assert x.tolist() == [0, 1, 4, 3, 8, 5, 12, 7, 16, 9]


def test_sizes_past_two_to_the_31_arrive_whole():
    assert lab.compile("long same(long n) { return n; }").same(2**31 + 4096) == 2**31 + 4096


def test_printf_is_shown(capsys):
    lab.compile('#include <stdio.h>\nvoid hello(void) { printf("hi"); }').hello()
    assert capsys.readouterr().out == "hi"


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ((np.ones(3),), "takes 2 arguments"),
        ((np.ones(3, "float32"), 3), "astype"),
        (([1.0], 1), "must be an array"),
        ((np.ones(3), 3.0), "whole number"),
        ((np.ones(3), 2**63), "does not fit"),
    ],
)
def test_misfits_are_refused_before_the_call(arguments, advice):
    with pytest.raises(lab.KernelError, match=advice):
        lab.compile(TOTAL).total(*arguments)


def test_a_compile_error_names_the_line():
    with pytest.raises(errors.BuildError, match=r"line 6: error.*y"):
        lab.compile(TOTAL.replace("x[i]", "y[i]"))


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("*(volatile int *)8 = 1;", "segmentation fault"),
        ("abort();", "aborted"),
        ("exit(3);", r"exit\(3\)"),
        ('for (;;) puts("flood");', "printf out of the loop"),
        ("for (;;) { volatile char *p = malloc(1 << 24); *p = 1; }", "out of memory"),
    ],
)
def test_a_misbehaving_kernel_gives_a_short_error_and_leaves_no_process(body, advice):
    k = lab.compile(f"#include <stdio.h>\n#include <stdlib.h>\nvoid f(void) {{ {body} }}")
    before = children_of(os.getpid())
    with pytest.raises(lab.KernelError, match=advice) as caught:
        k.f()
    assert len(str(caught.value)) < 600
    assert children_of(os.getpid()) <= before


def test_an_endless_loop_is_stopped():
    with pytest.raises(errors.TimeLimitError, match="loop that never ends"):
        lab.compile(SPIN).f(time_limit_s=0.3)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda s: s.name)
def test_the_kernel_ends_with_an_interrupted_or_killed_notebook(ending):
    script = (
        "import signal, labutils as lab; signal.signal(2, signal.default_int_handler);"
        f"k = lab.compile({SPIN!r}); lab.compile('void g(void) {{}}').g();"
        "print(flush=True); k.f(time_limit_s=600)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with started([sys.executable, "-c", script], **pipes) as notebook:
        notebook.stdout.readline()
        (child,) = wait_until(lambda: children_of(notebook.pid))
        wait_until(lambda: int(Path(f"/proc/{child}/stat").read_text().split()[13]) > 2)
        notebook.send_signal(ending)
        notebook.wait(60)
        wait_until(lambda: not is_running(child))


def test_the_sanitizer_names_the_line_of_an_off_by_one():
    try:
        assert lab.compile(TOTAL).total.debug(np.ones(100), 100) == 100
    except errors.Unavailable as lack:
        pytest.skip(str(lack))
    k = lab.compile(TOTAL.replace("i < n", "i <= n"))
    with pytest.raises(errors.CrashError, match=r"(?s)just past the end.*line 6:  sum \+= x\[i\]"):
        k.total.debug(np.ones(100), 100)


def test_a_sweep_has_repeats_a_spread_and_a_verdict():
    table = lab.compile(TOTAL).total.sweep(lambda n: (lab.Array(n), n), n=[10, 1000])
    assert table["size_bytes"].tolist() == [80, 8000]
    assert (table["repeats"] >= 1).all() and (table["spread"] >= 0).all()
    assert set(table["verdict"]) <= {tables.CLEAN, tables.DISTURBED}
    assert not tables.provenance(table)["checked"]


def test_a_wrong_result_is_an_error_and_not_a_number():
    def reference(x, n):
        return x.sum()

    right = lab.compile(TOTAL).total.time(np.ones(9), 9, reference=reference)
    assert tables.provenance(right)["checked"]
    with pytest.raises(errors.WrongResultError):
        lab.compile(TOTAL.replace("i = 0", "i = 1")).total.time(np.ones(9), 9, reference=reference)


def test_flags_reach_the_compiler_and_the_assembly():
    k = lab.compile("#ifndef N\n#define N 1\n#endif\nint n(void) { return N; }" + TOTAL)
    assert (k.n(), k.with_flags("-DN=77").n()) == (1, 77)
    loop, whole = k.total.assembly().text, k.total.assembly(whole=True).text
    assert "add" in loop and "ret" not in loop and "ret" in whole
    assert k.with_flags("-O0").total.assembly().text != loop
