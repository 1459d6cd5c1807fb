"""Building kernels into shared libraries, and the harness that runs them."""

import contextlib
import difflib
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from labutils.errors import BuildError, InputError
from labutils.native import compiler
from labutils.native.signatures import Signature, find_signatures
from labutils.paths import KERNELS
from labutils.store import cache
from labutils.store.cache_folder import scratch
from labutils.store.digests import digest

SANITIZER_FLAGS = ("-O1", "-g", "-fsanitize=address", "-fno-omit-frame-pointer")
CELL = "kernel.c"
_HARNESS_FILES = ("main.c", "buffers.c", "team.c")
_MAX_MESSAGE_LINES = 30
_WARNINGS = ("-Wall", "-Wextra", "-Werror=implicit-function-declaration", "-Werror=return-type")


@dataclass(frozen=True)
class Library:
    """A built kernel file."""

    path: Path
    signatures: dict[str, Signature]
    flags: tuple[str, ...]
    warnings: str


def _shipped_files() -> list[Path]:
    return sorted(KERNELS.rglob("*.[ch]"))


def shipped_path(name: str) -> Path:
    """A file in kernels/. Names are unique, so the lesson's folder may be left out."""
    path = KERNELS / name
    if path.is_file():
        return path
    known = {file.name: file for file in _shipped_files()}
    if path.name not in known:
        near = difflib.get_close_matches(path.name, known) or known
        raise InputError(f"There is no kernel file {name!r}. Try {', '.join(near)}.")
    return known[path.name]


def shipped_source(name: str) -> str:
    return shipped_path(name).read_text("utf-8")


def include_flags() -> list[str]:
    """They let any source include any file in kernels/ by its bare name."""
    return [f"-I{folder}" for folder in sorted({path.parent for path in _shipped_files()})]


def shipped_digest() -> str:
    """Changes with any file in kernels/, since a source may include them."""
    files = ((path, path.stat()) for path in _shipped_files())
    return digest([(str(path), s.st_size, s.st_mtime_ns) for path, s in files])


def build_shipped(name: str, flags: Sequence[str] = ()) -> Library:
    """Build a file in kernels/."""
    return build(shipped_source(name), flags, Path(name).name)


def build(source: str, flags: Sequence[str] = (), name: str = CELL) -> Library:
    """Build a source, or find it in the cache. `flags` follow the defaults, and so override them."""
    cc = compiler.find()
    chosen = (*cc.flags, *flags)
    options = [*_WARNINGS, "-fPIC", "-fno-semantic-interposition", *include_flags(), *chosen]
    with contextlib.ExitStack() as stack:
        expanded = ""
        if "include" in source:  # what the headers hold belongs in the key
            folder = stack.enter_context(scratch())
            expanded = _compile(cc, source, name, ["-E", *options, name], folder)[0]
        key = digest("library 1", cc.identity, source, expanded, name, options)
        if not (entry := cache.get(key)):
            folder = stack.enter_context(scratch())
            expanded = expanded or _compile(cc, source, name, ["-E", *options, name], folder)[0]
            signatures = find_signatures(expanded)
            callers = "".join(_caller(s) for s in signatures if not s.problem)
            link = ["-shared", "-Wl,-Bsymbolic", name, *options, "-o", "kernel.so", "-lm"]
            try:
                _, warnings = _compile(cc, f"{source}\n{callers}", name, link, folder)
            except BuildError:
                # After an unclosed brace the messages would be about our callers.
                _compile(cc, source, name, ["-fsyntax-only", *options, name], folder)
                raise
            notes = {"signatures": [asdict(s) for s in signatures], "warnings": warnings}
            entry = cache.put(key, (folder / "kernel.so").read_bytes(), notes)
    path, kept = entry
    found = {item["name"]: Signature.from_document(item) for item in kept["signatures"]}
    return Library(path, found, chosen, kept["warnings"])


def build_harness(sanitize: bool = False) -> Path:
    """The child program. It is built apart from all kernels, so its repeat loop stays a loop."""
    cc = compiler.find()
    flags = list(SANITIZER_FLAGS) if sanitize else ["-O1"]
    texts = [shipped_source(f"harness/{name}") for name in (*_HARNESS_FILES, "harness.h")]
    key = digest("harness", cc.identity, flags, texts)
    if not (entry := cache.get(key)):
        # One translation unit, because starting the compiler is most of a cold build.
        whole = "".join(f'#include "harness/{name}"\n' for name in _HARNESS_FILES)
        link = [*flags, *_WARNINGS, f"-I{KERNELS}", "all.c", "-o", "all", "-pthread", "-ldl", "-lm"]
        with scratch() as folder:
            _, warnings = _compile(cc, whole, "all.c", link, folder)
            entry = cache.put(key, (folder / "all").read_bytes(), {"warnings": warnings})
    return entry[0]


def assemble(source: str, flags: Sequence[str] = ()) -> str:
    """The assembly that `build` makes of a source."""
    cc = compiler.find()
    options = ["-fPIC", "-fno-semantic-interposition", *include_flags(), *cc.flags, *flags]
    with scratch() as folder:
        return _compile(cc, source, CELL, ["-S", "-o", "-", *options, CELL], folder)[0]


def _compile(
    cc: compiler.Compiler, source: str, name: str, arguments: list[str], folder: Path
) -> tuple[str, str]:
    (folder / name).write_text(source + "\n", "utf-8")
    try:
        output, warnings = cc.run(arguments, folder)
    except BuildError as error:
        raise BuildError(f"The C code did not compile.\n{_readable(str(error))}") from None
    return output, _readable(warnings)


def _readable(messages: str) -> str:
    lines = re.sub(rf"(?m)^{CELL}:(\d+):\d+:", rf"{CELL}, line \1:", messages).splitlines()
    more = ["... and more. Mend the first error first."] if lines[_MAX_MESSAGE_LINES:] else []
    return "\n".join([line[:300] for line in lines[:_MAX_MESSAGE_LINES]] + more)


def _slot(dtype: str, is_array: bool = False) -> str:
    if is_array:
        return "lab_p"
    return "lab_f" if dtype.startswith("float") else "lab_i"


def _caller(signature: Signature) -> str:
    """C that unpacks the harness's argument list. The pointer keeps the kernel from being inlined."""
    name = signature.name
    arguments = ", ".join(
        f"lab_v[{position}].{_slot(p.dtype, p.is_array)}"
        for position, p in enumerate(signature.parameters, start=1)
    )
    store = "" if signature.returns == "void" else f"lab_v[0].{_slot(signature.returns)} = "
    return (
        f"void lab_call_{name}(void *lab_values) {{\n"
        "  union { long lab_i; double lab_f; void *lab_p; } *lab_v = lab_values; (void)lab_v;\n"
        f"  static __typeof__({name}) *volatile lab_function = {name};\n"
        f"  {store}lab_function({arguments});\n}}\n"
    )
