"""Letting Run All go on past a cell that cannot run here, and past the cells that needed it."""

import ast
import re
from typing import Any

from labutils.errors import Unavailable
from labutils.own_code.magic import parse_magic_line
from labutils.store import state
from labutils.store.digests import digest
from labutils.store.tables import as_not_recorded
from labutils.views.cards import Card

SKIPPED = "Skipped"


def register(shell: Any) -> None:
    missing_names: set[str] = set()

    def excuse(error: BaseException) -> str:
        if isinstance(error, NameError) and error.name in missing_names:
            return f"This needs `{error.name}` from a cell that was skipped."
        return str(error if isinstance(error, Unavailable) else as_not_recorded(error) or "")

    def show(_: Any, kind: type, error: Any, traceback: Any, tb_offset: Any = None) -> None:
        if why := excuse(error):
            shell.display_pub.publish(shell.display_formatter.format(Card(SKIPPED, why))[0])
        else:
            shell.showtraceback((kind, error, traceback), tb_offset=tb_offset)

    def forgive(result: Any) -> None:
        if result and result.error_in_exec and (why := excuse(result.error_in_exec)):
            state.keep("skipped", digest(result.info.raw_cell), {"why": why})
            result.error_in_exec = None
            missing_names.update(_names_defined_by(result.info.raw_cell))

    shell.set_custom_exc((Unavailable, NameError, KeyError, AttributeError), show)
    shell.events.register("post_run_cell", forgive)


def _names_defined_by(cell: str) -> set[str]:
    if magic := re.match(r"\s*%%kernel(.*)", cell):
        return {parse_magic_line(magic[1])[0]}
    try:
        nodes = list(ast.walk(ast.parse(cell)))
    except SyntaxError:
        return set()
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return stored | {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
