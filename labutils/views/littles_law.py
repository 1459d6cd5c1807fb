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
        starts, lengths = requests[start] - origin_ns, requests[end] - requests[start]
        figure.add_bar(name=name, base=starts.tolist(), x=lengths.tolist(), marker_color=colour)
    figure.update_traces(orientation="h", width=0.7, marker_line=theme.pen("white", 1.5))
    arrivals = (requests["arrived_ns"] - origin_ns).tolist()
    ring = {"size": 8, "color": "white", "line": theme.pen(theme.INK, 1.5)}
    figure.add_scatter(name="a line arrives", x=arrivals, mode="markers", marker=ring)
    figure.update_traces(y=requests["slot"].tolist(), hoverinfo="name")
    figure.update_layout(barmode="overlay", xaxis={"title": "Time (ns)", "range": [0, _SHOWN_NS]})
    figure.update_yaxes(title="Request slot", range=[max(in_flight, _LEAST_ROWS) + 0.7, 0.3])
    ticks = list(range(1, in_flight + 1, math.ceil(in_flight / 16)))
    figure.update_yaxes(tickvals=ticks, showgrid=False)
    last = requests.iloc[-1]
    trip_ns = last["arrived_ns"] - last["asked_ns"]
    queue_ns = last["started_ns"] - last["asked_ns"]
    title = f"{in_flight} in flight × {_LINE_BYTES} bytes ÷ {trip_ns:.0f} ns each"
    if queue_ns >= 0.5:
        title += f" ({queue_ns:.0f} ns of it queueing)"
    title += f" = {in_flight * _LINE_BYTES / trip_ns:.1f} GB/s"
    return theme.finish(figure, title, caption(requests))
