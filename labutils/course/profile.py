"""The machine profile: the few numbers that later lessons take from earlier ones."""

from dataclasses import dataclass

import pandas as pd

from labutils import places, settings
from labutils.measure.chase import TLB_WINDOW
from labutils.places import running
from labutils.store import cell_runs, results, state, tables
from labutils.store.digests import digest
from labutils.units import format_size
from labutils.views.captions import caption
from labutils.views.cards import Card


def _quantity(name: str) -> property:
    return property(lambda profile: float(tables.row(profile.table, quantity=name)["value"]))


@dataclass(frozen=True, repr=False)
class Profile:
    """One core's clock, memory latency and memory bandwidth, all from one run."""

    table: pd.DataFrame

    clock_ghz = _quantity("clock_ghz")
    latency_ns = _quantity("latency_ns")
    read_gb_per_s = _quantity("read_gb_per_s")
    triad_gb_per_s = _quantity("triad_gb_per_s")

    @property
    def line_bytes(self) -> int:
        return int(self.table["line_bytes"].iloc[0])

    @property
    def reached_memory(self) -> bool:
        return not self.table["may_be_cached"].any()

    @property
    def disturbed(self) -> bool:
        return bool((self.table["verdict"] == tables.DISTURBED).any())

    def _card(self) -> Card:
        source, doubt = "memory", ""
        if not self.reached_memory:
            size = format_size(self.table["size_bytes"].max())
            source = f"{size}, which may be partly cached and is not memory"
        if self.disturbed and results.is_recorded(self.table):
            doubt = " The recorded run was disturbed."
        elif self.disturbed:
            doubt = " The run was disturbed, and is not saved. `lab.profile(fresh=True)` measures again."
        walks = "without" if "locality_bytes" in self.table else "with"
        return Card(
            "Profile",
            f"One core runs at {self.clock_ghz:.2f} GHz. From {source}: a random load takes "
            f"{self.latency_ns:.0f} ns ({walks} page walks), a plain SIMD read gets "
            f"{self.read_gb_per_s:.1f} GB/s and the triad {self.triad_gb_per_s:.1f} GB/s."
            f"{doubt}\n{caption(self.table)[0]}",
        )

    def __repr__(self) -> str:
        return repr(self._card())

    def _repr_html_(self) -> str:
        return self._card()._repr_html_()


def profile(fresh: bool = False) -> Profile:
    """The saved profile of this host, CPUs, budget and page size. It is measured if missing."""
    chosen = settings.current()
    if places.current_place() == "recording" or chosen.record_to:
        return Profile(running.run("profile"))
    setup = running.describe_place()[2]
    # Huge pages that were possible but not granted may be granted next time: ask again then.
    full_grant = running.this_machine().huge_page_mode in ("always", "madvise")
    saved = state.recall("profiles", digest(setup, full_grant, TLB_WINDOW))
    if saved and not (fresh or chosen.fresh):
        table = tables.labelled(tables.from_document(saved), cached=True)
        if not running.is_doubted(table):
            cell_runs.note_measurement(table)
            return Profile(table)
        fresh = True
    measured = Profile(running.run("profile", fresh=fresh))
    if measured.reached_memory and not measured.disturbed:
        granted = (tables.provenance(measured.table)["huge_page_share"] or 0) > 0.9
        state.keep(
            "profiles", digest(setup, granted, TLB_WINDOW), tables.to_document(measured.table)
        )
    return measured
