"""A core with a fixed number of requests in flight, in front of a memory of limited bandwidth."""

import pandas as pd

from labutils.errors import InputError
from labutils.store.tables import modelled


def simulate_requests(
    in_flight: int, latency_ns: float, peak_gb_per_s: float, rounds: int, line_bytes: int = 64
) -> pd.DataFrame:
    """One row a request. Each slot asks again the moment that its line arrives.

    Memory takes up requests in order, no faster than its peak, and answers each a latency later.
    """
    if min(in_flight, latency_ns, peak_gb_per_s, rounds, line_bytes) <= 0:
        raise InputError("The requests in flight, the latency and the peak must all be positive.")
    asks_ns = [slot * latency_ns / in_flight for slot in range(in_flight)]
    free_ns, rows = 0.0, []
    for _ in range(rounds):
        for slot, asked_ns in enumerate(asks_ns):
            started_ns = max(asked_ns, free_ns)
            free_ns = started_ns + line_bytes / peak_gb_per_s
            asks_ns[slot] = started_ns + latency_ns
            rows.append((slot + 1, asked_ns, started_ns, asks_ns[slot]))
    table = pd.DataFrame(rows, columns=["slot", "asked_ns", "started_ns", "arrived_ns"])
    lines = f"{line_bytes}-byte lines, an idle latency of {latency_ns:g} ns"
    return modelled(table, f"{lines}, and a memory that delivers at most {peak_gb_per_s:g} GB/s")
