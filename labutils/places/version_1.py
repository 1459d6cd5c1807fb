"""Version 1 recordings and tables hold only a digest of each request, as the first release spelt it."""

import functools
import gzip
import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from labutils.measure.arrays import Array
from labutils.native.source import code_only
from labutils.paths import DATA
from labutils.places.request import Request, fingerprint, identifying
from labutils.store import tables
from labutils.store.digests import digest

_ARRAY_FIELDS = ("count", "fill", "pages", "offset_bytes", "dtype")


@functools.cache
def _release() -> dict[str, Any]:
    """That release's defaults by experiment, and its C sources, comments and all."""
    return dict(json.loads(gzip.decompress((DATA / "version-1-spellings.json.gz").read_bytes())))


@functools.cache
def _released_source(source: str) -> str:
    code = code_only(source)
    return next((old for old in _release()["sources"] if code_only(old) == code), source)


def keys(request: Request) -> list[str]:
    """Its digest with the C as it is written now, and as it was in that release's lessons."""
    # Defaults were left out, except those that are None here. Newer parameters did not exist.
    usual = tables.plain(Request(request.task, {}, request.name).with_defaults())
    usual |= _release()["defaults"].get(request.name, {})
    parameters = {
        name: value
        for name, value in request.with_defaults().items()
        if name not in usual or _spelt(value, name, str) != usual[name]
    }
    spellings = (_spelt(parameters, "", spell_c) for spell_c in (str, _released_source))
    texts = (json.dumps(spelling, sort_keys=True) for spelling in spellings)
    return list(dict.fromkeys(digest(request.task, request.name, text) for text in texts))


def _spelt(value: Any, name: str, spell_c: Callable[[str], str]) -> Any:
    if isinstance(value, list | tuple):
        return [_spelt(item, name, spell_c) for item in value]
    if isinstance(value, dict):
        if name == "arguments" and "count" in value:
            usual = asdict(Array(0))
            value = {k: v for k, v in value.items() if k in _ARRAY_FIELDS or v != usual[k]}
        return {key: _spelt(item, key, spell_c) for key, item in identifying(value).items()}
    if name == "source" and isinstance(value, str):
        return spell_c(value)
    return fingerprint(value) if hasattr(value, "dtype") else value
