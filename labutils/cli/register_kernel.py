"""Offer this environment as a kernel to JupyterHub, Open OnDemand or any other Jupyter server."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from labutils import settings
from labutils.machine import thread_caps

NAME = "memory-wall"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--prefix", metavar="DIR", help="install under DIR, not for this user")


def main(arguments: argparse.Namespace) -> None:
    from jupyter_client.kernelspec import KernelSpecManager

    variables = thread_caps.CAPS | {
        # The server may lack plotly's extension, so figures also carry a form that needs none.
        "LABUTILS_EMBED_PLOTLY": "true",
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), "${PATH}"]),
    }
    if class_file := settings.settings_file():
        variables["LABUTILS_SETTINGS"] = str(class_file.absolute())
    specification = {
        "argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        "display_name": "The Memory Wall",
        "language": "python",
        "env": variables,
    }
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)  # the copy keeps this mode, and a class must be able to read it
        Path(folder, "kernel.json").write_text(json.dumps(specification, indent=1))
        place = KernelSpecManager().install_kernel_spec(
            folder, NAME, user=not arguments.prefix, prefix=arguments.prefix
        )
    print(f'Registered in {place}. In a lesson, choose Kernel > Change Kernel > "The Memory Wall".')
