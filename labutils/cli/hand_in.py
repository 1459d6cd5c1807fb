"""Show your progress, and save your work as one HTML file to hand in."""

import argparse
from pathlib import Path

from labutils import settings
from labutils.course import work_folder
from labutils.course.hand_ins import files, work
from labutils.errors import InputError
from labutils.store import state


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", metavar="DIR", help=work_folder.HELP)
    parser.add_argument("--name", default="", help="your name; it is remembered")
    parser.add_argument("--output", metavar="FILE", type=Path, help="default: in the work folder")


def main(arguments: argparse.Namespace) -> None:
    folder = work_folder.locate(arguments.folder)
    if not (folder / state.FOLDER_NAME).is_dir():
        raise InputError(f"{folder} holds no work. Name the folder that your notebooks are in.")
    settings.use(work_dir=str(folder))
    print(work.progress().to_string(index=False))
    print(f"Wrote {files.make(arguments.name, arguments.output)}.")
