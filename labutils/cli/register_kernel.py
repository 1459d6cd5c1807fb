"""Offer this environment as a kernel to JupyterHub, Open OnDemand or any other Jupyter server."""

import argparse
import os
import sys
from pathlib import Path

from labutils import settings
from labutils.machine import thread_caps

NAME, TITLE = "memory-wall", "The Memory Wall"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--prefix", metavar="DIR", help="install under DIR, not for this user")


def main(arguments: argparse.Namespace) -> None:
    from ipykernel.kernelspec import install

    env = thread_caps.CAPS | {
        # The server may lack plotly's extension, so figures also carry a form that needs none.
        "LABUTILS_EMBED_PLOTLY": "true",
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), "${PATH}"]),
    }
    if class_file := settings.settings_file():
        env["LABUTILS_SETTINGS"] = str(class_file.absolute())
    prefix = arguments.prefix
    place = install(kernel_name=NAME, display_name=TITLE, env=env, user=not prefix, prefix=prefix)
    print(f'Registered in {place}. In a lesson, choose Kernel > Change Kernel > "{TITLE}".')
