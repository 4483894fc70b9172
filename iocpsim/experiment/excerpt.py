"""A few dozen steps of a point, from a moment at which it shows what it is like."""

from contextlib import suppress

import numpy as np

from iocpsim.measure import metrics
from iocpsim.measure.outcome import OK, Outcome
from iocpsim.scenario import Model
from iocpsim.server import Deadlock
from iocpsim.trace.survey import Survey

from .points import PointResult
from .window import DEFAULT_REQUESTS, server_at, worst_replication

_RECORDS = 220
_RECORDS_TO_A_DEADLOCK = 100_000
_TO_FALL_BEHIND = 1_000  # requests


def telling_start(run: Outcome, model: Model, requests: float) -> int:
    """After the warm-up; or, for a timed load too long to trace, before latency is at its worst."""
    if not model.load.timed:
        return round(1e9 * run.columns[metrics.WARMUP]) if run.status == OK else 0
    times, finished = (np.array(run.series[name]) for name in (metrics.TIME, metrics.THROUGHPUT))
    on = times[1:] <= max(model.load.end / 1e9, times[1])
    worst = np.argmax(on * np.diff(run.series[metrics.MEAN]) / np.diff(finished).clip(1)) + 1
    first = min(finished[worst] - requests / 2, finished[-1] - requests)
    return round(1e9 * float(times[max(0, int(np.searchsorted(finished, first)) - 1)]))


def excerpt(point: PointResult) -> Survey:
    """It leads up to the deadlock, if the point has one."""
    model, replication = point.model, worst_replication(point)
    run, room = point.outcomes[replication], _RECORDS
    if (stuck := run.columns.get(metrics.DEADLOCK_AT)) is not None:
        start = int(1e9 * stuck * max(0, 1 - DEFAULT_REQUESTS / (run.simulated or 1)))
        room = _RECORDS_TO_A_DEADLOCK
    elif run.status == OK or model.load.timed:
        start = telling_start(run, model, DEFAULT_REQUESTS)
    else:
        start = int(
            1e9 * _TO_FALL_BEHIND / (model.load.rate or run.columns[metrics.THROUGHPUT] or 1)
        )
    try:
        server = server_at(model, replication, start)
    except Deadlock:  # an overloaded point is measured under another load than its own
        server = server_at(model, replication, 0)
    trace = server.start_trace()
    most = len(trace.records) + room
    with suppress(Deadlock):
        server.run(
            2**62, lambda: len(trace.records) > most or (model.load.timed and server.is_done())
        )
    trace.stop()
    return Survey(trace, model.load.saturated)
