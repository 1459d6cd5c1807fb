"""A timeline of requests in flight."""

import math

import plotly.graph_objects as go

from labutils.models.in_flight import simulate_requests
from labutils.views import theme
from labutils.views.captions import caption

_SHOWN_NS = 400
_LINE_BYTES = 64
_LEAST_ROWS = 6


def timeline(in_flight: int = 4, latency_ns: float = 74, peak_gb_per_s: float = 12.8) -> go.Figure:
    """One row for each request that may be in flight, and one bar for each trip to memory."""
    rounds = 3 + math.ceil(_SHOWN_NS / max(latency_ns, 1))
    requests = simulate_requests(in_flight, latency_ns, peak_gb_per_s, rounds, _LINE_BYTES)
    origin_ns = requests["asked_ns"].iloc[2 * in_flight]  # by then the queue has settled
    figure = go.Figure()
    for name, start, end, colour in (
        ("on its way", "started_ns", "arrived_ns", theme.COLOURS[0]),
        ("queueing", "asked_ns", "started_ns", theme.COLOURS[4]),
    ):
        figure.add_bar(
            name=name, orientation="h", y=requests["slot"].tolist(), width=0.7,
            base=(requests[start] - origin_ns).tolist(), x=(requests[end] - requests[start]).tolist(),
            marker={"color": colour, "line": {"width": 1.5, "color": "white"}}, hoverinfo="name",
        )  # fmt: skip
    figure.add_scatter(
        name="a line arrives", mode="markers", hoverinfo="name",
        x=(requests["arrived_ns"] - origin_ns).tolist(), y=requests["slot"].tolist(),
        marker={"size": 8, "color": "white", "line": {"width": 1.5, "color": theme.INK}},
    )  # fmt: skip
    rows = max(in_flight, _LEAST_ROWS)
    figure.update_layout(
        barmode="overlay",
        xaxis={"title": "Time (ns)", "range": [0, _SHOWN_NS]},
        yaxis={"title": "Request slot", "range": [rows + 0.7, 0.3], "showgrid": False},
    )
    figure.update_yaxes(tickvals=list(range(1, in_flight + 1, math.ceil(in_flight / 16))))
    last = requests.iloc[-1]
    trip_ns = last["arrived_ns"] - last["asked_ns"]
    queue_ns = last["started_ns"] - last["asked_ns"]
    title = (
        f"{in_flight} in flight × {_LINE_BYTES} bytes ÷ {trip_ns:.0f} ns each"
        f"{f' ({queue_ns:.0f} ns of it queueing)' if queue_ns >= 0.5 else ''}"
        f" = {in_flight * _LINE_BYTES / trip_ns:.1f} GB/s"
    )
    return theme.finish(figure, title, caption(requests))
