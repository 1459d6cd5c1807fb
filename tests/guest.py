"""A Linux guest under QEMU that runs the harness, for the kit on the host to drive.

The guest has an emulated CPU, no disk and no network device. Its only link is a serial line.
"""

import os
import re
import shutil
import stat
import subprocess
import time
from pathlib import Path

import pytest

from labutils.machine import detect
from labutils.native import build, callers, compiler
from labutils.native.child import Child

BOOT_LIMIT_S = 120
# By architecture: flags for code that the emulated CPU runs, the board, its console, the loader.
TARGETS = {
    "x86_64": ("-march=x86-64", "-cpu Nehalem", "ttyS0", "/lib64/ld-linux-x86-64.so.2"),
    "aarch64": (
        "-march=armv8-a",
        "-M virt -cpu cortex-a57",
        "ttyAMA0",
        "/lib/ld-linux-aarch64.so.1",
    ),
}
_LIBRARIES = ("libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0")


def find_kernel(architecture):
    """The guest's kernel. Skips the test where it or the emulator is missing."""
    if architecture not in TARGETS or not shutil.which(f"qemu-system-{architecture}"):
        pytest.skip(f"qemu-system-{architecture} is missing; .ci/guest-kernel installs it")
    if named := os.environ.get("GUEST_KERNEL"):
        candidates = [Path(named)]
    else:
        native = architecture == os.uname().machine
        candidates = sorted(Path("/boot").glob("vmlinuz-*"), reverse=True) if native else []
    for path in candidates:
        if path.is_file() and os.access(path, os.R_OK):
            return path
    pytest.skip(f"no readable kernel at {named or '/boot'}; set GUEST_KERNEL=$(.ci/guest-kernel)")


def initramfs(libraries, folder):
    """An archive of the harness, the C library, and these built kernels at their usual paths."""
    cc = compiler.find()
    loader = TARGETS[cc.architecture][3]
    cc.run([str(Path(__file__).parent / "c" / "guest_init.c"), "-o", "init"], folder)
    files = {"/init": folder / "init", "/harness": build.build_harness()}
    # Debian's loader looks in /lib, and conda's in /lib64.
    for name in (loader, *(f"/{lib}/{name}" for lib in ("lib", "lib64") for name in _LIBRARIES)):
        files[name] = Path(cc.run([f"-print-file-name={Path(name).name}"], folder)[0].strip())
    paths = [path for one in libraries for path in (one.path, callers.build_callers(one))]
    files |= {str(path): path for path in paths}
    folders = {"/proc", "/sys"} | {str(p) for name in files for p in Path(name).parents[:-1]}
    entries = [(name, stat.S_IFDIR, b"") for name in sorted(folders)]
    entries += [(name, stat.S_IFREG, path.read_bytes()) for name, path in files.items()]
    archive = bytearray()
    for inode, (name, kind, content) in enumerate([*entries, ("TRAILER!!!", 0, b"")]):
        label = name.lstrip("/").encode() + b"\0"
        fields = (inode, kind | 0o755, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(label), 0)
        for part in (b"070701" + b"%08x" * 13 % fields + label, content):  # cpio's "newc" format
            archive += part + b"\0" * (-len(part) % 4)
    (folder / "initramfs").write_bytes(archive)
    return folder / "initramfs"


class Guest(Child):
    """Stands in for the child process. `nodes` holds the CPUs and the MiB of each NUMA node."""

    def __init__(self, kernel, archive, nodes, folder):
        architecture = compiler.find().architecture
        _, board, console, _ = TARGETS[architecture]
        options = f"{board} -accel tcg -nodefaults -nic none -display none -no-reboot -serial stdio"
        cpus = sum(len(ids) for ids, _ in nodes)
        options += f" -smp {cpus},sockets={cpus} -m {sum(mib for _, mib in nodes)}M"
        for node, (ids, mib) in enumerate(nodes):
            options += f" -numa node,nodeid={node}"
            options += "".join(f",cpus={cpu}" for cpu in ids)
            if mib:
                options += f",memdev=m{node} -object memory-backend-ram,id=m{node},size={mib}M"
        settings = f"console={console} loglevel=1 panic=-1 mitigations=off cryptomgr.notests"
        self._process = subprocess.Popen(
            [
                f"qemu-system-{architecture}",
                *options.split(),
                "-kernel",
                kernel,
                "-initrd",
                archive,
                "-append",
                f"{settings} transparent_hugepage=madvise",
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        streams = (self._process.stdin, self._process.stdout, self._process.stderr)
        self._commands, self._answers, self._prints = (stream.fileno() for stream in streams)
        for descriptor in (self._commands, self._prints):
            os.set_blocking(descriptor, False)
        self.output, self._unread = bytearray(), bytearray()
        self.memory_cap_bytes, self._printed_bytes = 1 << 40, 0
        try:
            self.machine = self._description(folder)
        except BaseException as error:
            error.add_note(f"The guest printed: {self._unread[-2000:].decode(errors='replace')}")
            self.power_off()
            raise

    def _description(self, root):
        started = time.monotonic()
        while not self._unread.endswith(b"\n=ready\n"):
            self._exchange(memoryview(b""), "The guest", started, BOOT_LIMIT_S)
        text = self._unread.decode(errors="replace").removesuffix("\n=ready\n")
        self._unread.clear()
        _, *parts = re.split(r"\n=file /(.+)\n", text)
        for name, content in zip(parts[::2], parts[1::2], strict=True):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(content)
        return detect(root)

    def close(self):
        """One boot serves many benches."""

    def power_off(self):
        self._process.kill()
        self._process.communicate()

    def huge_page_share(self, spans):
        """The guest's smaps is out of reach."""
