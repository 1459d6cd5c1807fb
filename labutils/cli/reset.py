"""Replace your copy of a lesson with the course's, keeping a backup."""

import argparse

from labutils.course import catalogue, work_folder
from labutils.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lesson", help="its number or file name")
    parser.add_argument("--folder", metavar="DIR", help=work_folder.HELP)


def main(arguments: argparse.Namespace) -> None:
    name = arguments.lesson
    named = [path for path in catalogue.originals().values() if name in (path.name, path.stem)]
    if not named and not name.isdigit():
        raise InputError(f"The course has no lesson {name!r}. Give its number, such as 03.")
    lesson = (named or catalogue.choose([name]))[0]
    folder = work_folder.locate(arguments.folder)
    backup = work_folder.reset(folder, lesson)
    print(f"Reset {folder / lesson.name}." + (f" Your version is in {backup}." if backup else ""))
