"""Sending requests to a compute node, against a real one-node Slurm in a private network."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from conftest import labutils_command, needs, needs_root, started, wait_until, write_notebook

from labutils.places.recordings import open_recording

pytestmark = [
    pytest.mark.system,
    needs_root,
    needs("slurmctld", "slurmd", "srun", "munged", "unshare", "nsenter", "ip"),
]

PREAMBLE = """
import signal, numpy as np, labutils as lab
signal.signal(signal.SIGINT, signal.default_int_handler)
lab.use(where="slurm", slurm_cpus=1)
"""
SPIN = """
k = lab.compile('''#include <stdio.h>
void spin(void) { fclose(fopen("spinning", "w")); for (volatile int go = 1; go;) {} }''')
try:
    k.spin(time_limit_s=900)
except KeyboardInterrupt:
    input()
"""


@pytest.fixture(scope="module")
def inside():
    """The prefix that runs a command on the cluster's login node."""
    if subprocess.run(
        ["unshare", "--net", "ip", "link", "set", "lo", "up"], capture_output=True
    ).returncode:
        pytest.skip("a private network cannot be made here")
    script = Path(__file__).with_name("one_node_slurm.sh")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        subprocess.Popen(["unshare", "--net", script, folder], **pipes) as cluster,
    ):
        assert cluster.stdout.readline() == "ready\n"
        network = f"--net=/proc/{cluster.pid}/ns/net"
        yield ["nsenter", network, "env", f"SLURM_CONF={folder}/slurm.conf"]


def slurm(inside, *command):
    return subprocess.run([*inside, *command], capture_output=True, text=True, check=True).stdout


def jobs(inside, *options):
    return slurm(inside, "squeue", "--noheader", "--format=%i", *options).split()


def notebook(inside, script, folder=None):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return started([*inside, sys.executable, "-c", PREAMBLE + script], cwd=folder, **pipes)


def test_one_job_serves_experiments_and_a_students_kernel(inside):
    script = """
k = lab.compile('''#include <stdlib.h>
void job(long *id) { *id = atol(getenv("SLURM_JOB_ID")); }''')
job = np.zeros(1, "int64")
k.job(job)
try:
    lab.compile("void crash(void) { *(volatile int *)8 = 1; }").crash()
except lab.KernelError:
    facts = [t.attrs["provenance"] for t in (lab.run("latency", size="8KiB"), k.job.time(job))]
k = lab.compile("struct p { double x; }; int calls; double get(struct p *p) { calls++; return p->x; }")
assert k.get(np.array([(2.5,)], [("x", "f8")])) == k.get({"x": 2.5}) == 2.5 and k.calls == 2
both = {"C": k.get, "Python": lambda p: p["x"]}
facts += [lab.sweep(both, lambda: ({"x": 1},), reference=both["Python"]).attrs["provenance"]]
race = lab.compare({name: (function, ({"x": 1},)) for name, function in both.items()})
assert race.low <= race.ratio <= race.high and "agree on" in repr(race)
facts += [race.table.attrs["provenance"]]
machine = lab.this_machine()
assert not machine.login_node and machine.usable_cpus == 1
assert {(f["slurm_job"], f["host"]) for f in facts} == {(str(job[0]), machine.host)}
"""
    before = jobs(inside, "--states=all")
    with notebook(inside, script) as reader:
        assert reader.wait(300) == 0, reader.stderr.read()
    assert len(jobs(inside, "--states=all")) == len(before) + 1
    wait_until(lambda: not jobs(inside))


def test_a_rejected_job_gives_slurms_reason(inside):
    variables = {"LABUTILS_WHERE": "slurm", "LABUTILS_SLURM_PARTITION": "nowhere"}
    done = labutils_command("run", "latency", prefix=inside, **variables)
    assert done.returncode == 1 and "invalid partition" in done.stderr.lower()


def test_a_waiting_job_shows_its_state_and_interrupt_cancels_it(inside):
    with notebook(inside, 'lab.use(slurm_partition="closed"); lab.run("latency")') as reader:
        assert any("PENDING" in line for line in reader.stderr)
        reader.send_signal(signal.SIGINT)
        wait_until(lambda: not jobs(inside))


def test_interrupt_cancels_a_running_job(inside, tmp_path):
    with notebook(inside, SPIN, tmp_path) as reader:
        wait_until((tmp_path / "spinning").exists)
        assert jobs(inside)
        reader.send_signal(signal.SIGINT)
        wait_until(lambda: not jobs(inside))
        assert reader.poll() is None


@pytest.mark.parametrize("ending", ["CANCELLED", "TIMEOUT"])
def test_a_killed_or_timed_out_job_gives_slurms_reason(inside, ending, tmp_path):
    with notebook(inside, SPIN, tmp_path) as reader:
        wait_until((tmp_path / "spinning").exists)
        (job,) = jobs(inside, "--states=running")
        if ending == "CANCELLED":
            slurm(inside, "scancel", job)
        else:
            slurm(inside, "scontrol", "update", f"JobId={job}", "EndTime=now+2")
        said = reader.stderr.read()
    assert f"Slurm job {job} ended" in said
    assert ("raise slurm_time" if ending == "TIMEOUT" else "CANCELLED") in said


def test_one_command_records_on_a_compute_node(inside, tmp_path):
    cells = ("import labutils as lab", "lab.run('latency', size='4KiB')")
    lesson, file = write_notebook(tmp_path / "90_a.ipynb", *cells), tmp_path / "node.json.gz"
    options = {"prefix": inside, "LABUTILS_SLURM_EXCLUSIVE": "true"}
    done = labutils_command("record", file, lesson, "--slurm", **options)
    assert done.returncode == 0, done.stderr
    (answer,) = (entry["answer"] for entry in open_recording(os.fspath(file)).entries)
    assert answer["provenance"]["slurm_job"]
    wait_until(lambda: not jobs(inside))
    assert "A job would be accepted" in labutils_command("doctor", **options).stdout
