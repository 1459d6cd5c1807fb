"""Every promised name is still there, with the signature that was promised."""

import re

import pytest
from conftest import REPOSITORY
from release.surface import describe

import labutils as lab
from labutils import experiments
from labutils.course.exercises import all_exercises


def promises():
    kind = None
    for line in (REPOSITORY / "docs/promised-names.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            kind = line.strip("[]")
        elif line and not line.startswith("#"):
            yield (kind, *re.fullmatch(r"([^(]+)(.*)", line).groups())


@pytest.mark.parametrize("kind, name, signature", list(promises()))
def test_a_promised_name_is_unchanged(kind, name, signature):
    assert describe(kind, name) == signature


def test_every_public_name_is_listed():
    listed = {(kind, name) for kind, name, _ in promises()}
    public = {("python", f"labutils:{name}") for name in lab.__all__}
    public |= {("experiment", name) for name in experiments.all_experiments()}
    public |= {("exercise", name) for name in all_exercises()}
    assert public - listed == {("experiment", "own_kernels")}  # reached through lab.sweep
