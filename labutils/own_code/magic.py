"""The %%kernel cell magic."""

import keyword
import shlex
from typing import Any

from labutils.errors import InputError
from labutils.native.local_files import is_input_file
from labutils.own_code import kernel


def _is_a_flag(word: str) -> bool:
    return word.startswith("-") or is_input_file(word)


def parse_magic_line(line: str) -> tuple[str, list[str]]:
    words = shlex.split(line, comments=True)
    name = words.pop(0) if words and not _is_a_flag(words[0]) else "kernel"
    if not name.isidentifier() or keyword.iskeyword(name):
        raise InputError(f"{name!r} cannot name a kernel. Write: %%kernel name -O2")
    return name, words


def register(shell: Any) -> None:
    def kernel_magic(line: str, cell: str) -> None:
        """%%kernel [NAME] [FLAGS]: compile the cell's C into NAME (by default `kernel`)."""
        name, flags = parse_magic_line(line)
        shell.user_ns.pop(name, None)  # after a failed build, the old code must not pass for new
        # The blank line stands for the magic's own, so the compiler counts lines as the editor does.
        shell.user_ns[name] = kernel.compile("\n" + cell, flags)

    shell.register_magic_function(kernel_magic, "cell", "kernel")
