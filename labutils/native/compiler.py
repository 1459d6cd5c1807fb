"""Finding the C compiler, learning what it accepts, and running it."""

import contextlib
import functools
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from labutils import settings
from labutils.errors import BuildError, Unavailable
from labutils.machine.sysfs import read_text
from labutils.store.digests import digest

COMPILE_LIMIT_S = 60
_VECTOR_BYTES = {"__AVX512F__": 64, "__AVX__": 32}
NO_COMPILER = (
    "No working C compiler was found. Install gcc or clang (on a cluster, try `module load gcc`; "
    "without root, use the conda environment in environment.yml), or set CC to one."
)


@dataclass(frozen=True)
class Compiler:
    """A compiler, and the flags that every kernel starts from."""

    command: tuple[str, ...]
    version: str
    architecture: str
    vector_bytes: int
    flags: tuple[str, ...]
    identity: str  # changes with the compiler and with the CPU that -march=native means

    def run(self, arguments: Sequence[str], folder: Path) -> tuple[str, str]:
        """Its output and its warnings."""
        status, output, messages = _execute([*self.command, *arguments], folder)
        if status != 0:
            raise BuildError(messages.strip() or f"The compiler ended with status {status}.")
        return output, messages


def find() -> Compiler:
    """The compiler that CC names, or else the first usual one."""
    if sys.platform != "linux":
        raise Unavailable("Kernels are built and timed on Linux only.")
    named = os.environ.get("CC", "").strip()
    # A conda environment's compiler comes first, even when only its Python was started.
    search = os.pathsep.join([str(Path(sys.prefix, "bin")), os.environ.get("PATH", os.defpath)])
    for command in [shlex.split(named)] if named else [["cc"], ["gcc"], ["clang"]]:
        path = shutil.which(command[0], path=search)
        if path and (compiler := _probe((path, *command[1:]), settings.current().cflags)):
            return compiler
    raise Unavailable(
        f"CC is {named!r}, which does not run. {NO_COMPILER}" if named else NO_COMPILER
    )


@functools.cache
def _probe(command: tuple[str, ...], site_flags: str) -> Compiler | None:
    for native in (["-march=native"], ["-mcpu=native"], []):
        target = [*native, *shlex.split(site_flags)]
        status, text, _ = _execute([*command, *target, "-dM", "-E", "-x", "c", os.devnull])
        if status == 0 and "__VERSION__" in text:
            break
    else:
        return None
    macros = dict(re.findall(r"^#define (\w+) (.*)$", text, re.MULTILINE))
    clang = "__clang__" in macros
    # Left alone, compilers turn a copy loop into memcpy, and we would time the C library.
    flags = ["-O3", "-ffp-contract=fast", "-fno-builtin-memcpy", "-fno-builtin-memmove"]
    flags += ["-fno-builtin-memset" if clang else "-fno-tree-loop-distribute-patterns"]
    vector_bytes = next((width for name, width in _VECTOR_BYTES.items() if name in macros), 16)
    flags += ["-mprefer-vector-width=512"] if vector_bytes == 64 else []
    number = macros.get("__clang_version__", macros["__VERSION__"]).strip('" ').split()[0]
    cpu = re.findall(
        r"^(?:model|flags|Features|CPU part).*", read_text(Path("/proc/cpuinfo"))[:8192], re.M
    )
    return Compiler(
        command=command,
        version=f"{'clang' if clang else 'gcc'} {number}",
        architecture=next((a for a in ("x86_64", "aarch64") if f"__{a}__" in macros), "other"),
        vector_bytes=vector_bytes,
        flags=(*flags, *target),
        identity=digest(command, macros, cpu),
    )


def _execute(command: Sequence[str], folder: Path | None = None) -> tuple[int, str, str]:
    environment = os.environ | {"LC_ALL": "C"} | ({"TMPDIR": str(folder)} if folder else {})
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            start_new_session=True,
        )
    except OSError as error:
        return 127, "", f"{command[0]} could not be started: {error.strerror}."
    with process:
        try:
            output, messages = process.communicate(timeout=COMPILE_LIMIT_S)
        except BaseException as error:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            if isinstance(error, subprocess.TimeoutExpired):
                raise BuildError(
                    f"The compiler was still at work after {COMPILE_LIMIT_S} s. "
                    "Look for a huge initialised array or runaway unrolling."
                ) from None
            raise
    return process.returncode, output, messages
