"""NumPy and numba start a thread a CPU, which a shared node's process limit does not allow."""

import os
import sys

from labutils.machine.description import on_login_node

CAPS = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
_FEW_PROCESSES = 1024


def apply_where_needed() -> None:
    """Cap threads on a login node or under a low process limit, unless the user has chosen."""
    if sys.platform != "linux" or "numpy" in sys.modules:
        return
    import resource

    if on_login_node() or 0 <= resource.getrlimit(resource.RLIMIT_NPROC)[0] <= _FEW_PROCESSES:
        for name, value in CAPS.items():
            os.environ.setdefault(name, value)
