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


def notebook_name() -> str:
    """As in "03_littles_law". Empty where Jupyter does not tell us."""
    return Path(os.environ.get(NOTEBOOK_VARIABLE, "")).stem
