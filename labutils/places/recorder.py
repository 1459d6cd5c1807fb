"""Making a recording: keep each answer in a folder, then merge the folder into a file."""

import json
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from labutils import errors
from labutils.jupyter import notebook_name
from labutils.places import version_1
from labutils.places.recordings import Entry, Recording
from labutils.places.request import Request, from_json, to_json
from labutils.store import documents, outputs
from labutils.units import KIB

_LARGEST_WRITTEN_ARRAYS_BYTES = 64 * KIB
_SHARED = (Request("machine"), Request("experiment", name="profile"))  # lessons build on these


def record(folder: str, request: Request, serve: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Serve a request and keep the answer in `folder`.

    A repeated request gets the first answer, as it will in the replay. Otherwise a later request
    that is computed from it would not match.
    """
    path = Path(folder, f"{request.key()}.json")
    earlier = from_json(path.read_text("utf-8")) if path.exists() else {}

    def keep(answer: dict[str, Any]) -> dict[str, Any]:
        entry = {
            "request": request.normal_form(),
            "answer": answer,
            "lessons": sorted({*earlier.get("lessons", ()), notebook_name()} - {""}),
            "version_1_keys": sorted(
                {*earlier.get("version_1_keys", ()), *version_1.keys(request)}
            ),
        }
        if len(to_json(answer.get("written"))) < _LARGEST_WRITTEN_ARRAYS_BYTES:
            documents.write_atomically(path, to_json(entry).encode())
        return answer

    if earlier and "error" not in earlier["answer"]:
        return keep(earlier["answer"])
    try:
        return keep(serve())
    except errors.KernelError as error:  # a lesson may crash a kernel on purpose
        keep(errors.to_document(error))
        raise


def merge(
    folder: Path,
    lessons: Collection[str],
    findings: list[dict[str, Any]],
    earlier: Recording | None,
    target: Path,
) -> None:
    """Write what `record` kept of these lessons, and all that `earlier` holds of the others."""
    entries = [json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json"))]
    if earlier:
        asked_again = {key for entry in entries for key in entry["version_1_keys"]}
        asked_again -= {key for request in _SHARED for key in version_1.keys(request)}
        kept = (_without(entry, lessons, asked_again) for entry in earlier.entries)
        entries = [*filter(None, kept), *entries]
        found_again = {finding["id"] for finding in findings}
        findings = findings + [
            finding
            for finding in earlier.findings
            if finding["id"] not in found_again and finding["lesson"] not in lessons
        ]
    name = target.name.removesuffix(".gz").removesuffix(".json")
    findings = sorted(findings, key=lambda finding: finding["id"])
    body = {"name": name, "findings": findings, "entries": entries}
    outputs.for_document(target, "recording").write(documents.encoded(target, "recording", body))


def _without(entry: Entry, lessons: Collection[str], asked_again: set[str]) -> Entry | None:
    """What is left of an entry once these lessons have been recorded again."""
    if not entry["lessons"]:  # version 1 did not say whose it was
        return None if asked_again.intersection(entry["version_1_keys"]) else entry
    others = [lesson for lesson in entry["lessons"] if lesson not in lessons]
    return entry | {"lessons": others} if others else None
