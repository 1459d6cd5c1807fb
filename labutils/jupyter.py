"""The IPython shell and the notebook that this process serves, if any."""

import os
import sys
from pathlib import Path
from typing import Any

NOTEBOOK_VARIABLE = "JPY_SESSION_NAME"


def shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def in_notebook() -> bool:
    return hasattr(shell(), "kernel")


def notebook_path() -> Path:
    return Path(os.environ.get(NOTEBOOK_VARIABLE, ""))


def notebook_name() -> str:
    """As in "03_littles_law". Empty where Jupyter does not tell us."""
    return notebook_path().stem


def cell_being_run() -> tuple[str, str] | None:
    """The source and the id of the cell that a notebook has asked its kernel to run."""
    request = (shell().get_parent() if in_notebook() else None) or {}
    source = request.get("content", {}).get("code")
    return (source, request.get("metadata", {}).get("cellId", "")) if source else None


def name_of(value: object) -> str:
    """What the reader's notebook calls this object. Empty if it has no name there."""
    names = shell().user_ns.items() if shell() else ()
    return next((name for name, bound in names if bound is value and name[0] != "_"), "")
