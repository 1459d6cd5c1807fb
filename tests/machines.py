"""The real machines in ../shared/cases, for tests. They skip where that folder is absent."""

import functools
import json
import shutil
import tempfile
from pathlib import Path

import pytest
from conftest import SHARED

from labutils.machine import detect

CASES = SHARED / "cases" / "machines"
EXPECTED = json.loads((CASES / "expected.json").read_text()) if CASES.is_dir() else {}
each_shared_machine = pytest.mark.parametrize("name", sorted(EXPECTED))


@functools.cache
def shared_machine(name):
    if name not in EXPECTED:
        pytest.skip("../shared/cases/machines is absent")
    with tempfile.TemporaryDirectory() as folder:
        shutil.unpack_archive(CASES / f"{name}.tar.gz", folder)
        return detect(Path(folder))
