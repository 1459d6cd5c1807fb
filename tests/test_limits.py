"""A good guest: affinity, rlimits, cgroups, and folders that are full, read-only or noexec."""

import contextlib
import json
import os
import shlex
import subprocess
import sys

import pytest
from conftest import REPOSITORY, labutils_command, needs_root, rows_from
from crowd import public_folder, temporary_users

from benchmarks.quota import limited_group
from labutils.store import tables
from labutils.units import GIB

FIRST_CPU = str(min(os.sched_getaffinity(0)))


def after(shell_line):
    return ["bash", "-c", f'{shell_line} && exec "$@"', "-"]


@contextlib.contextmanager
def cgroup(controller, *limits):
    with limited_group(controller, dict(limits)) as prefix:
        yield prefix or pytest.skip(f"no {controller} cgroup can be made here")


def test_one_cpu_shrinks_the_sweep():
    rows = rows_from(
        "bandwidth", "size=64KiB", "threads=sweep", prefix=["taskset", "-c", FIRST_CPU]
    )
    assert [row["threads"] for row in rows] == [1]


def test_a_low_address_space_limit_shrinks_the_arrays_and_says_so():
    options = {"prefix": after("ulimit -v 1000000"), "LABUTILS_BUDGET": "normal"}
    done = labutils_command("run", "bandwidth", "size=memory", "--json", **options)
    assert json.loads(done.stdout)[0]["size_bytes"] < 500e6
    assert "Memory limits leave" in done.stderr


@pytest.mark.system
@needs_root
def test_a_1_gib_cgroup():
    with cgroup("memory", ("memory.limit_in_bytes", str(GIB)), ("memory.max", str(GIB))) as prefix:
        words = ("bandwidth", "size=memory", "threads=all")
        (row,) = rows_from(*words, prefix=prefix, LABUTILS_BUDGET="normal")
    assert GIB / 4 < row["size_bytes"] <= GIB / 2


@pytest.mark.system
@needs_root
def test_a_cpu_quota_is_obeyed_and_marks_the_points():
    with cgroup("cpu", ("cpu.cfs_quota_us", "20000"), ("cpu.max", "20000 100000")) as prefix:
        words = ("bandwidth", "size=8KiB,12KiB,16KiB,24KiB", "threads=all")
        rows = rows_from(*words, prefix=prefix, LABUTILS_BUDGET="normal")
    assert {(row["threads"], row["verdict"]) for row in rows} == {(1, tables.DISTURBED)}


def in_private_mounts(shell_line):
    if subprocess.run(["unshare", "--mount", "--net", "true"], capture_output=True).returncode:
        pytest.skip("namespaces cannot be made here")
    return ["unshare", "--mount", "--net", *after(f"ip link set lo up && {shell_line}")]


@pytest.mark.system
@needs_root
@pytest.mark.parametrize("options", ["noexec", "ro", "size=4k"])
def test_an_unusable_cache_folder_is_passed_over(tmp_path, options):
    (folder := tmp_path / "cache").mkdir()
    prefix = in_private_mounts(f"mount -t tmpfs -o mode=700,{options} none {folder}")
    variables = {"LABUTILS_CACHE_DIR": folder, "TMPDIR": tmp_path}
    assert rows_from("latency", "size=4KiB", prefix=prefix, **variables)
    assert list(tmp_path.glob("labutils-0/entry-*"))


@pytest.mark.system
@pytest.mark.lessons
@needs_root
def test_a_lesson_runs_for_a_confined_user_of_a_read_only_offline_install():
    with temporary_users(1) as (user,), public_folder() as home:
        place = shlex.quote(str(REPOSITORY))
        prefix = [
            *in_private_mounts(f"mount --bind -o ro {place} {place}"),
            "setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups",
            *after("ulimit -v 4000000 -u 128"), "taskset", "-c", FIRST_CPU,
        ]  # fmt: skip
        variables = {"HOME": home, "XDG_CACHE_HOME": "", "LABUTILS_TURNS_DIR": home / "turns"}
        done = labutils_command(
            "check", "02", "--budget=quick", prefix=prefix, cwd=home, **variables
        )
    assert done.returncode == 0, done.stdout + done.stderr


def test_threads_are_capped_before_numpy_starts_under_a_process_limit():
    script = "import labutils, os; print(os.environ['OPENBLAS_NUM_THREADS'])"
    uncapped = "unset OPENBLAS_NUM_THREADS && ulimit -u 1024"
    command = [*after(uncapped), sys.executable, "-c", script]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "1\n"
