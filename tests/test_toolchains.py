"""Every experiment validates its kernels as it runs, so running them all checks a toolchain."""

import inspect
import os
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

import labutils as lab
from labutils import experiments
from labutils.errors import Unavailable
from labutils.measure import budget, dots
from labutils.measure.bench import Bench
from labutils.measure.verdict import Sample
from labutils.native import build, child
from labutils.paths import KERNELS
from labutils.store import tables
from labutils.units import MIB

# Where timed calls are left out, experiments divide by times of zero.
pytestmark = [pytest.mark.toolchains, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

X86 = platform.machine() == "x86_64"
OTHER = "aarch64" if X86 else "x86_64"
BASELINE = "-march=x86-64" if X86 else "-march=armv8-a"
SANITIZERS = "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all"
# name: the compiler, and flags that follow the kit's own. The lessons' tests cover plain gcc.
TOOLCHAINS = {
    "clang": ("clang", ""),
    "gcc-without-avx-or-fma": ("gcc", BASELINE),
    "clang-without-avx512": ("clang", "-march=x86-64-v3"),
    "sanitizers": ("gcc", SANITIZERS),
    "other-architecture": (f"{OTHER}-linux-gnu-gcc", ""),
}
SOURCES = sorted(path for path in KERNELS.rglob("*.c") if path.parent.name != "harness")


def require(*tools):
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        pytest.skip(f"{missing[0]} is not installed")


@pytest.fixture
def toolchain(request, monkeypatch):
    cc, flags = TOOLCHAINS[request.param]
    require(cc)
    if cc.startswith(OTHER):
        require(f"qemu-{OTHER}")
    has_avx512 = "avx512f" in Path("/proc/cpuinfo").read_text()
    if request.param == "clang-without-avx512" and not has_avx512:
        pytest.skip("this CPU has no AVX-512 to do without")
    monkeypatch.setenv("CC", cc)
    lab.use(cflags=flags)
    if flags == SANITIZERS:
        plain = child.Child.__init__
        monkeypatch.setattr(child.Child, "__init__", lambda self, cap, _: plain(self, cap, True))
    # Only validation counts here. Timed calls run just where a sanitizer watches them, once each.
    monkeypatch.setitem(budget._PACES, "quick", (1e-7, 1, 1, 8 * MIB, 8 * MIB))
    real_sample = Bench.sample

    def sample(bench, point, warm_ups=0, calls=1):
        functions = {call.function for call in point.calls}
        if flags == SANITIZERS and not functions <= bench._timed:
            return real_sample(bench, point)
        bench._timed |= functions
        return Sample(1e-3 * calls, 0, calls, calls if point.background else 0)

    monkeypatch.setattr(Bench, "sample", sample)


@pytest.mark.parametrize("toolchain", TOOLCHAINS, indirect=True)
def test_every_experiment_gives_right_results(toolchain):
    every_kernel = {
        "bandwidth": {
            "kernel": ["read", "copy", "scale", "add", "triad", "schoenauer"],
            "stores": ["normal", "streaming"],
            "size": "64KiB",
        },
        "dot": {"method": list(dots.METHODS), "size": "64KiB"},
    }
    failures = {}
    for name, experiment in experiments.all_experiments().items():
        if inspect.Parameter.empty in experiment.defaults().values():
            continue
        try:
            assert tables.provenance(lab.run(name, **every_kernel.get(name, {})))["checked"], name
        except Unavailable:
            assert name != "latency"
        except Exception as error:  # name every experiment that fails, not just the first
            failures[name] = repr(error)
    assert failures == {}


@pytest.mark.parametrize("cc", ["gcc", "clang", f"{OTHER}-linux-gnu-gcc"])
def test_all_c_builds_without_a_warning(cc):
    require(cc)
    target = ["-march=x86-64-v4"] if (cc in ("gcc", "clang")) == X86 else []
    harness = [KERNELS / "harness" / name for name in build._HARNESS_FILES]
    for path in (*SOURCES, *harness):
        openmp = "-fopenmp" if "#pragma omp" in path.read_text() else "-fopenmp-simd"
        if "<omp.h>" in path.read_text() and cc == "clang":
            continue  # its OpenMP header comes in a package of its own
        flags = ["-O2", "-Wall", "-Wextra", "-Werror", *build.include_flags(), *target, openmp]
        done = subprocess.run([cc, *flags, "-S", path, "-o", os.devnull], capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
