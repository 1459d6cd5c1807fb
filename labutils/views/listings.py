"""Showing the very source that is compiled, and what the compiler made of it."""

import html
import re
from dataclasses import dataclass

from labutils.errors import InputError
from labutils.native.build import shipped_path
from labutils.paths import KERNELS

_LAST_COMMENT = re.compile(r"(?ms)^(?:/\*(?:(?!\*/).)*\*/\n|(?://[^\n]*\n)+)\Z")


@dataclass(frozen=True, repr=False)
class Listing:
    """Code with a heading. `text` is the code alone."""

    text: str
    language: str
    title: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        from pygments import highlight
        from pygments.formatters import HtmlFormatter
        from pygments.lexers import get_lexer_by_name

        # Like the figures, a listing brings its own light background into a dark theme.
        formatter = HtmlFormatter(noclasses=True, nowrap=True, style="xcode")
        code = highlight(self.text, get_lexer_by_name(self.language), formatter)
        return (
            '<div style="background:#f6f8fa;color:#222;padding:.6em 1em;max-width:64em;overflow-x:auto">'
            f'<div style="color:#555;font-size:90%">{html.escape(self.title)}</div>'
            f'<pre style="background:none;color:#222;border:0;margin:.4em 0 0;line-height:1.35;'
            f'white-space:pre;overflow-x:auto">{code}</pre></div>'
        )


def source(file: str, *functions: str) -> Listing:
    """A kernel file, or the named functions in it with the comments above them."""
    path = shipped_path(file)
    text, title = path.read_text("utf-8"), path.relative_to(KERNELS.parent).as_posix()
    parts = [_function(text, name, file) for name in functions]
    return Listing("\n\n".join(parts) or text.strip(), "c", title)


def _function(text: str, name: str, file: str) -> str:
    head = re.search(rf"^\w[^;(){{}}\n]*\b{re.escape(name)}\([^;{{]*\{{", text, re.MULTILINE)
    if not head:
        raise InputError(f'{file} defines no function {name!r}. lab.source("{file}") shows it all.')
    depth = 0
    for brace in re.finditer(r"[{}]", text[head.start() :]):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            break
    comment = _LAST_COMMENT.search(text[: head.start()])
    return (comment[0] if comment else "") + text[head.start() : head.start() + brace.end()]
