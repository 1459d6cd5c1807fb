"""Replace your copy of a lesson with the course's, keeping a backup."""

import argparse

from labutils.cli import _work
from labutils.course import catalogue, work_folder
from labutils.errors import InputError
from labutils.paths import NOTEBOOKS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lesson", help="its number or file name")
    parser.add_argument("--folder", metavar="DIR", help=_work.HELP)


def main(arguments: argparse.Namespace) -> None:
    name = arguments.lesson
    named = [path for path in NOTEBOOKS.glob("*.ipynb") if name in (path.name, path.stem)]
    if not named and not name.isdigit():
        raise InputError(f"The course has no lesson {name!r}. Give its number, such as 03.")
    lesson = (named or catalogue.choose([name]))[0]
    folder = _work.work_folder(arguments.folder)
    backup = work_folder.reset(folder, lesson)
    print(f"Reset {folder / lesson.name}." + (f" Your version is in {backup}." if backup else ""))
