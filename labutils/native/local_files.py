"""The reader's own headers, sources and libraries, which flags name relative to their folder."""

import re
from collections.abc import Sequence
from pathlib import Path

_BEFORE_A_PATH = ("-I", "-L", "-iquote", "-isystem", "-idirafter", "-include")
_INPUT_FILE = re.compile(r"[^-].*\.(c|cc|cpp|cxx|C|s|S|o|a|so(\.\d+)*)")
_CPP_SUFFIXES = (".cc", ".cpp", ".cxx", ".C")


def is_input_file(flag: str) -> bool:
    return bool(_INPUT_FILE.fullmatch(flag))


def is_cpp_file(flag: str) -> bool:
    return is_input_file(flag) and flag.endswith(_CPP_SUFFIXES)


def anchored(flags: Sequence[str], folder: Path) -> list[str]:
    """The flags with every path made absolute, because the compiler runs elsewhere."""
    result: list[str] = []
    for before, flag in zip(["", *flags], flags, strict=False):
        is_system_header = before == "-include" and not (folder / flag).is_file()
        if before in _BEFORE_A_PATH and not is_system_header or is_input_file(flag):
            flag = str(folder / flag)
        elif flag[:2] in _BEFORE_A_PATH and flag[2:]:
            flag = flag[:2] + str(folder / flag[2:])
        result.append(flag)
    # The loader must find a library where the linker did.
    return result + [f"-Wl,-rpath,{path}" for path in _library_folders(result)]


def named_files(flags: Sequence[str]) -> list[Path]:
    """The files that these anchored flags hand to the compiler or the linker."""
    pairs = zip(["", *flags], flags, strict=False)
    paths = [Path(flag) for before, flag in pairs if is_input_file(flag) or before == "-include"]
    names = [f"lib{f[2:]}{end}" for f in flags if f.startswith("-l") for end in (".so", ".a")]
    paths += [Path(folder, name) for folder in _library_folders(flags) for name in names]
    return [path for path in paths if path.is_absolute() and path.is_file()]


def _library_folders(flags: Sequence[str]) -> list[str]:
    pairs = zip(["", *flags], flags, strict=False)
    folders = (flag if before == "-L" else flag[2:] * (flag[:2] == "-L") for before, flag in pairs)
    return [folder for folder in folders if folder]
