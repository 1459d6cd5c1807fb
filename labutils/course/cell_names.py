"""The names that a cell binds, and those that it needs from other cells."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from labutils.errors import InputError
from labutils.own_code.magic import parse_magic_line

_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
_SCOPES = (*_DEFINITIONS, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_LINE_MAGIC = re.compile(r"(?m)^(\s*)[%!]+[a-z].*")


class Names(NamedTuple):
    bound: set[str]
    needed: set[str]


def kernel_name(cell: str) -> str:
    """The name that a %%kernel cell binds. Empty for any other cell."""
    magic = re.match(r"\s*%%kernel(.*)", cell)
    try:
        return parse_magic_line(magic[1])[0] if magic else ""
    except (InputError, ValueError):
        return ""


def parsed(cell: str) -> ast.Module | None:
    """A cell's Python, without its magics and shell commands."""
    try:
        return ast.parse(_LINE_MAGIC.sub(r"\1pass", cell))
    except (SyntaxError, ValueError):
        return None


def names_in(cell: str) -> Names:
    if name := kernel_name(cell):
        return Names({name}, set())
    tree = parsed(cell)
    return _names(tree) if tree else Names(set(), set())


def described(cell: str) -> str:
    """A cell, in words by which the reader can find it."""
    return f"the cell that starts `{cell.strip().splitlines()[0]}`"


def _names(scope: ast.AST) -> Names:
    names = Names(set(), set())
    for name, is_bound in _uses(scope):
        if is_bound:
            names.bound.add(name)
        elif name not in names.bound:
            names.needed.add(name)
    return names


def _uses(node: ast.AST) -> Iterator[tuple[str, bool]]:
    """Each name below `node` and whether it is bound there, in the order of running."""
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        yield node.target.id, False
    if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.NamedExpr):
        children.sort(key=lambda child: child is not node.value)
    if isinstance(node, ast.ExceptHandler) and node.name:
        yield node.name, True
    for child in children:
        if isinstance(child, ast.Name):
            yield child.id, isinstance(child.ctx, ast.Store)
        elif isinstance(child, ast.arg):
            yield child.arg, True
        elif isinstance(child, ast.alias):
            yield (child.asname or child.name).partition(".")[0], True
        elif isinstance(child, _SCOPES):
            inner = _names(child)
            yield from ((name, False) for name in inner.needed - inner.bound)
            if isinstance(child, _DEFINITIONS):
                yield child.name, True
        else:
            yield from _uses(child)
