"""Cells that lack something. Run All goes on past one that cannot run here, and those that need it.

Any other missing name stays an error, which says what cell to run.
"""

from typing import Any

from labutils.course.cell_history import CellHistory
from labutils.course.cell_names import names_in
from labutils.errors import Unavailable
from labutils.store import state
from labutils.store.digests import digest
from labutils.store.tables import as_not_recorded
from labutils.views.cards import Card

SKIPPED = "Skipped"


def register(shell: Any) -> None:
    history = CellHistory(shell)
    missing_names: set[str] = set()

    def excuse(error: BaseException) -> str:
        if isinstance(error, NameError) and error.name in missing_names:
            return f"This needs `{error.name}` from a cell that was skipped."
        return str(error if isinstance(error, Unavailable) else as_not_recorded(error) or "")

    def show(_: Any, kind: type, error: Any, traceback: Any, tb_offset: Any = None) -> None:
        if why := excuse(error):
            shell.display_pub.publish(shell.display_formatter.format(Card(SKIPPED, why))[0])
            return
        if isinstance(error, NameError) and (remedy := history.remedy_for(error.name or "")):
            _reword(error, f"`{error.name}` is not defined. {remedy}")
        shell.showtraceback((kind, error, traceback), tb_offset=tb_offset)

    def forgive(result: Any) -> None:
        if not result:
            return
        why = excuse(result.error_in_exec) if result.error_in_exec else ""
        bound = names_in(result.info.raw_cell).bound
        missing_names.difference_update(bound)
        if why:
            state.keep("skipped", digest(result.info.raw_cell), {"why": why})
            result.error_in_exec = None
            missing_names.update(bound)

    shell.set_custom_exc((Unavailable, NameError, KeyError, AttributeError), show)
    shell.events.register("post_run_cell", forgive)


def _reword(error: Any, message: str) -> None:
    """IPython then shows the message alone, as it does for the kit's own errors."""
    error.args = (message,)
    error._render_traceback_ = lambda: [f"NameError: {message}"]
