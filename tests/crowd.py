"""Other Unix users, and folders that they can reach. Making users needs root."""

import contextlib
import fcntl
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest


@contextlib.contextmanager
def public_folder():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o1777)
        yield Path(folder)


def _change_accounts(*command):
    # Parallel test workers would trip over each other's lock on the password file.
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run(command, check=True, capture_output=True)


def _can_run_the_kit(user):
    with contextlib.suppress(PermissionError):
        command = [sys.executable, "-c", "import labutils"]
        return subprocess.run(command, user=user, cwd="/", capture_output=True).returncode == 0


@contextlib.contextmanager
def temporary_users(count):
    if not (shutil.which("useradd") and shutil.which("userdel")):
        pytest.skip("needs useradd and userdel")
    names = [f"wall{secrets.token_hex(4)}" for _ in range(count)]
    with public_folder() as homes, contextlib.ExitStack() as stack:
        for name in names:
            _change_accounts("useradd", "--create-home", f"--base-dir={homes}", name)
            stack.callback(_change_accounts, "userdel", "--force", name)
        if not _can_run_the_kit(names[0]):
            pytest.skip("other users cannot read this checkout or its Python")
        yield names
