"""The line under a figure that says where its numbers came from."""

from typing import Any

import pandas as pd

from labutils.store.tables import provenance

_USUAL_FLAGS = (
    "-ffp-contract=fast",
    "-fno-builtin-mem",
    "-fno-tree-loop-distribute",
    "-mprefer-vector",
)


def caption(*tables: pd.DataFrame) -> list[str]:
    """One sentence for each distinct source, then any notes."""
    facts = [provenance(table) for table in tables]
    timed = [item for item in facts if item.get("origin") in ("measured", "recorded")]
    runs: dict[object, list[dict[str, Any]]] = {}
    for item in timed:
        runs.setdefault((item["origin"], item.get("recording"), item.get("host")), []).append(item)
    lines = [_timed(items) for items in runs.values()]
    for item in facts:
        if item not in timed:
            origin = item.get("origin")
            lines.append(
                f"{origin.capitalize()}: {item.get('source')}" if origin else "Source not stated"
            )
    lines += [note for item in timed for note in item.get("notes", [])]
    return [line.rstrip(".") + "." for line in dict.fromkeys(lines)]


def _timed(runs: list[dict[str, Any]]) -> str:
    first = runs[0]
    if "host" not in first:
        return f"{first['origin'].capitalize()}: {first.get('source')}"
    machine = f"{first['cpu_model']}{', virtual' if first['virtual'] else ''}"
    if first["origin"] == "recorded":
        where = (
            f"Recorded, not measured here: {first['recording']} ({machine}), {first['date'][:10]}"
        )
    else:
        job = f", Slurm job {first['slurm_job']}" if first["slurm_job"] else ""
        where = f"Measured on {first['host']} ({machine}{job})"
    cpus = sorted({cpu for run in runs for cpu in run["cpus"]})
    flags = dict.fromkeys(f for run in runs for f in run["flags"] if not f.startswith(_USUAL_FLAGS))
    parts = [
        where,
        f"CPU {', '.join(map(str, cpus))}" if len(cpus) <= 4 else f"{len(cpus)} CPUs",
        " ".join(
            [first["compiler"], *(flags if len(flags) <= 5 else [*list(flags)[:2], "and others"])]
        ),
    ]
    shares = [run["huge_page_share"] for run in runs if run["huge_page_share"] is not None]
    parts.append(
        f"{min(shares):.0%} of the huge pages asked for were granted" if shares else "no huge pages"
    )
    if first["budget"] != "normal":
        parts.append(f"{first['budget']} budget")
    if cached := [run["date"] for run in runs if run.get("cached")]:
        parts.append(
            f"cached from {cached[0][:16].replace('T', ' ')} UTC (fresh=True measures again)"
        )
    if not all(run["checked"] for run in runs):
        parts.append("results unchecked")
    return "; ".join(parts)
