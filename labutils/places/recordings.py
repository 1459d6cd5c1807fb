"""Recordings: the answers that one real machine gave to the course's requests."""

import functools
import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labutils import errors
from labutils.errors import InputError, Unavailable
from labutils.jupyter import notebook_name
from labutils.paths import DATA
from labutils.places import version_1
from labutils.places.request import Request, from_json
from labutils.store import documents

SUFFIX = ".json.gz"
Entry = dict[str, Any]  # request, answer, lessons and version_1_keys; see docs/architecture.md


def keys_of(request: Request) -> list[str]:
    """Its key today, and those under which version 1 kept it."""
    return [request.key(), *version_1.keys(request)]


@dataclass(frozen=True)
class Recording:
    """`entries` are in the order of recording."""

    name: str
    entries: list[Entry]
    findings: list[dict[str, Any]]

    @functools.cached_property
    def keys(self) -> list[str]:
        """Each entry's key. It is worked out now, so that it follows new parameters and fields."""
        return [
            Request(**entry["request"]).key() if entry["request"] else entry["version_1_keys"][0]
            for entry in self.entries
        ]

    def with_aliases(self, keys: Collection[str]) -> list[str]:
        """A saved table's keys, and today's for the same requests."""
        pairs = zip(self.entries, self.keys, strict=True)
        return [*keys, *(key for entry, key in pairs if set(entry["version_1_keys"]) & set(keys))]

    def find(self, keys: Collection[str]) -> Entry | None:
        """A lesson gets its own answer if it has one, since its later requests may build on it."""
        found = [entry for entry, key in zip(self.entries, self.keys, strict=True) if key in keys]
        own = [entry for entry in found if notebook_name() in entry["lessons"]]
        return next(iter(own or found), None)

    def answer(self, keys: Collection[str], title: str, is_c: bool = False) -> dict[str, Any]:
        """A copy of the recorded answer, labelled as recorded."""
        if not (entry := self.find(keys)):
            lack = "lacks this C code" if is_c else f"has no run of {title} with these parameters"
            raise Unavailable(
                f"The recording {self.name!r} {lack}. It holds the lessons' cells as they are "
                "printed; anything else needs Linux and a C compiler, with no recording set."
            )
        answer = from_json(json.dumps(entry["answer"]))
        if "error" in answer:
            raise errors.rebuilt(answer["error"], f"{answer['message']}\n(Recorded: {self.name}.)")
        if "provenance" in answer:
            answer["provenance"] |= {"origin": "recorded", "recording": self.name}
        return answer | {"recording": self.name}


def shipped() -> dict[str, Path]:
    paths = sorted((DATA / "recorded").glob(f"*{SUFFIX}"))
    return {path.name.removesuffix(SUFFIX): path for path in paths}


def locate(name: str = "") -> Path:
    """A shipped recording by name (by default the first), or any other by its path."""
    known = shipped()
    path = known.get(name or next(iter(known), ""), Path(name).expanduser())
    if not path.is_file():
        raise InputError(
            f"There is no recording {name!r}. Give a path, or one of: {', '.join(known)}."
        )
    return path


def open_recording(name: str = "") -> Recording:
    path = locate(name)
    return _read(path.resolve(), path.stat().st_mtime_ns)


def _is_whole(entry: Entry) -> bool:
    kinds = {"answer": dict, "lessons": list, "version_1_keys": list}
    return all(isinstance(entry[name], kind) for name, kind in kinds.items())


@functools.lru_cache(maxsize=4)
def _read(path: Path, _modified_ns: int) -> Recording:
    document = documents.read_document(path, "recording")
    try:
        if document["version"] == 1:
            document["entries"] = [
                {"request": None, "answer": answer, "lessons": [], "version_1_keys": [key]}
                for key, answer in document["answers"].items()
            ]
        recording = Recording(document["name"], document["entries"], document.get("findings", []))
        whole = all(map(_is_whole, recording.entries)) and all(recording.keys)
    except (KeyError, TypeError, AttributeError, IndexError):
        whole = False
    if not whole:
        raise InputError(f"{path} is damaged: its answers are incomplete. Record or copy it again.")
    return recording
