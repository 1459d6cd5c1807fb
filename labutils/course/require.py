"""What a finding needs before it can judge. Each function ends the finding if that is lacking."""

import pandas as pd

from labutils.course.outcomes import INCONCLUSIVE, NOT_TESTABLE, TRY_AGAIN, Undecided
from labutils.course.ratios import Row, disturbance
from labutils.measure.budget import may_be_cached
from labutils.store.tables import DISTURBED, provenance, spoils_a_ratio
from labutils.units import format_size


def quiet(*rows: Row) -> None:
    if complaint := disturbance(*rows):
        raise Undecided(INCONCLUSIVE, complaint)


def mostly_quiet(curve: pd.DataFrame) -> None:
    """Enough of a curve to see its shape."""
    marked = curve[curve["verdict"] == DISTURBED].to_dict("records")
    if sum(map(spoils_a_ratio, marked)) > 0.25 * len(curve):
        raise Undecided(INCONCLUSIVE, f"Too many points were disturbed. {TRY_AGAIN}")


def memory(*rows: Row) -> None:
    """Data that came from main memory."""
    for point in rows:
        cached = point.get("may_be_cached")
        if cached is None:  # `lab.sweep` tables that were saved or recorded without the column
            caches = provenance(point).get("caches", {})
            cached = may_be_cached(point["size_bytes"], sum(caches.values()))
        if cached:
            size = f" ({format_size(point['size_bytes'])})" if "size_bytes" in point else ""
            raise Undecided(
                NOT_TESTABLE,
                f"The data{size} may still be partly cached, so this is not yet a test of memory. "
                "That takes four times the caches: a larger size, or a budget with more memory.",
            )


def several_cores(threads: int) -> None:
    if threads < 2:
        raise Undecided(
            NOT_TESTABLE, "This run had one core. Any machine or job with two or more would do."
        )
