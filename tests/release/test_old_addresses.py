"""Modules that have moved are still found where the release had them."""

import importlib
import re
import subprocess

import pytest
from conftest import REPOSITORY
from release.test_released_notebooks import RELEASE

import labutils as lab
from labutils.course import ratios
from labutils.measure import parameters


def test_every_released_module_can_be_imported():
    listed = subprocess.run(
        f"git ls-tree -r --name-only {RELEASE} labutils",
        shell=True,
        cwd=REPOSITORY,
        capture_output=True,
        text=True,
    )
    if listed.returncode:
        pytest.skip("needs git and the project's history")
    files = {name for name in listed.stdout.split() if re.search(r"/[a-z]\w*\.py$", name)}
    files.remove("labutils/course/findings/from_memory.py")  # its one helper has no successor
    assert len(files) > 150
    for name in files:
        module = importlib.import_module(name.removesuffix(".py").replace("/", "."))
        assert [key for key in vars(module) if not key.startswith("_")], name


def test_an_old_address_gives_the_same_object():
    from labutils.timing import Array

    from labutils.course.findings import noise
    from labutils.experiments import choices

    assert Array is lab.Array is lab.timing.Array
    assert noise is ratios.noise and choices is parameters.choices


@pytest.mark.parametrize("name", ["labutils.nothing", "labutils.models.latency", "json.tlb"])
def test_other_addresses_are_not_made_up(name):
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module(name)
