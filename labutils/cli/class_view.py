"""Read a folder of hand-ins, and write one page and a CSV file about the class."""

import argparse
import gc
import sys
from pathlib import Path

from labutils.errors import InputError
from labutils.store import documents
from labutils.teaching import class_view, roster


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="subfolders are read too")
    text = "the page; the CSV file goes beside it (default: %(default)s)"
    parser.add_argument("--output", metavar="FILE", type=Path, default="class-view.html", help=text)


def main(arguments: argparse.Namespace) -> None:
    page, table = (arguments.output.with_suffix(suffix) for suffix in (".html", ".csv"))
    if page.exists() and b'id="labutils-class"' not in page.read_bytes()[:1000]:
        raise InputError(f"{page} exists and is not a class view. Choose another --output.")
    if table.exists() and not page.exists():
        raise InputError(f"{table} exists and is not from a class view. Choose another --output.")
    gc.disable()  # millions of small lists and no cycles: collecting would only cost time
    try:
        found = roster.read_folder(arguments.folder, {page.absolute(), table.absolute()})
        for file, reason in sorted(found.skipped.items()):
            print(f"Skipped {file!r}: {reason}", file=sys.stderr)
        if not found.students:
            raise InputError(f"{arguments.folder} holds no hand-in. Unpack any archives into it.")
        documents.write_atomically(page, class_view.page(found))
        documents.write_atomically(table, class_view.table(found))
    finally:
        gc.enable()
    print(f"Wrote {page} and {table}: {len(found.students)} read, {len(found.skipped)} skipped.")
