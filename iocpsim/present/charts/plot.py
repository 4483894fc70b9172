"""Charts. Each takes `ax=`, and returns the Axes that it drew on, or a list of them.

`ax` may be an Axes, which is subdivided if the chart has several panels, or a Figure.
"""

from .advice import advice, time_spent
from .breakdown import cpu_time, packets_per_thread, request_time
from .curves import columns, goals, latency, overhead, resources, throughput
from .heatmap import heatmap
from .measured import measured
from .over_time import over_time
from .recovery import recovery
from .size_chart import sizing
from .timeline import timeline

__all__ = [
    "advice",
    "columns",
    "cpu_time",
    "goals",
    "heatmap",
    "latency",
    "measured",
    "over_time",
    "overhead",
    "packets_per_thread",
    "recovery",
    "request_time",
    "resources",
    "sizing",
    "throughput",
    "time_spent",
    "timeline",
]
