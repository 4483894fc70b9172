"""Tracing a short window of one point."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from iocpsim.errors import InputError
from iocpsim.garbage import seldom_collected
from iocpsim.kernel import Trace
from iocpsim.measure import metrics
from iocpsim.scenario import Model, limits, parse_option_time
from iocpsim.scenario.model.demand import Demand
from iocpsim.server import Deadlock, Server
from iocpsim.trace.attempts import Attempt, Follower

from .points import PointResult
from .replicate.steady import is_staggered
from .slowest import Slowest, find_slowest

DEFAULT_REQUESTS = 36
MOST_RECORDS = 3_000_000
_DEFAULT_RECORDS = 10_000  # for servers that start thousands of requests before finishing one
_RECORDS_PER_REQUEST = 4  # at the least
_PIECES = 200  # in which a long life is traced, so that few records are held at once


class Window(NamedTuple):
    trace: Trace
    slowest: Slowest | None = None  # of the whole run, if that chose the window
    longest_before: int | None = None  # the longest latency, if the run was over before the window
    attempts: Sequence[Attempt] = ()  # of that slowest request, if they outlast the window


def worst_replication(point: PointResult) -> int:
    """Of those that fared as the point did, such as by a deadlock, that with the longest wait."""
    worst = max(point.typical, key=lambda run: run.columns.get(metrics.LONGEST, 0))
    return next(number for number, run in enumerate(point.outcomes) if run is worst)


@seldom_collected()
def round_the_slowest(models: Sequence[Model], replication: int, whole: bool) -> list[Window]:
    """The first model chooses the window. Raises Deadlock if another does not reach its start."""
    found = find_slowest(models[0], replication, DEFAULT_REQUESTS, whole)
    if found.is_short:
        first, *rest = as_given(models, None, None, replication)
    else:
        first, *rest = (
            _window(x, found.start, found.end - found.start, replication) for x in models
        )
    outlasts = found.attempt and not found.start <= found.life[0] <= found.life[1] < found.end
    attempts = _follow(models[0], replication, found) if outlasts else ()
    return [first._replace(slowest=found, attempts=attempts), *rest]


@seldom_collected()
def as_given(
    models: Sequence[Model], start: str | None, length: str | None, replication: int = 0
) -> list[Window]:
    """The same window of each. Raises Deadlock if a server does not reach its start."""
    begin = parse_option_time("start", start or "0")
    span = parse_option_time("length", length or "0")
    if length is not None and not span:
        raise InputError("length: 0 is no time at all")
    for model in models:
        _check(model, start, begin, span)
    windows = [_window(model, begin, span, replication) for model in models]
    if begin and all(window.longest_before is not None for window in windows):
        raise InputError(f"start: {start} is after the end of the load, and of its last request")
    if len(models) > 1 and not span:
        span = max(window.trace.last.time for window in windows) + 1 - begin
        windows = [_window(model, begin, span, replication) for model in models]
    return windows


def server_at(model: Model, replication: int, time: int) -> Server:
    server = Server(model, replication, traced=not time, staggered=is_staggered(model))
    server.run(time)
    return server


def _follow(model: Model, replication: int, slowest: Slowest) -> list[Attempt]:
    first, last = slowest.life
    server = server_at(model, replication, max(0, first - 1))
    follower = Follower(server.start_trace(), str(slowest.request), model.load.saturated)
    for end in np.linspace(first, last + 1, _PIECES).astype(np.int64).tolist():
        server.run(end)
        follower.read()
    return follower.attempts()


def _check(model: Model, start: str | None, begin: int, span: int) -> None:
    load = model.load
    per_ns = 0 if load.timed else (load.rate or Demand(model).throughput) / 1e9
    if begin * per_ns > limits.REQUESTS_TIMED:
        raise InputError(f"start: {start} is past the limit of {limits.REQUESTS_TIMED:,} requests")
    if span * per_ns * _RECORDS_PER_REQUEST > MOST_RECORDS:
        raise _too_long()


def _window(model: Model, begin: int, span: int, replication: int) -> Window:
    server = server_at(model, replication, begin)
    if model.load.timed and begin and server.is_done():
        empty = server.start_trace()
        server.run(begin + span)
        latencies = server.ledger.latencies.values()
        return Window(empty, longest_before=max(max(each, default=0) for each in latencies))
    trace = server.start_trace()
    records = trace.records
    finished, most = server.served + DEFAULT_REQUESTS, len(records) + _DEFAULT_RECORDS

    def enough() -> bool:
        if len(records) > MOST_RECORDS:
            raise _too_long()
        if span:
            return False
        if model.load.timed and server.is_done():
            return True
        return server.machine.now > begin and (server.served >= finished or len(records) > most)

    with suppress(Deadlock):  # it is the last record
        server.run(begin + (span or 2**62), enough)
    return Window(trace)


def _too_long() -> InputError:
    return InputError(f"length: the window holds more than the limit of {MOST_RECORDS:,} events")
