"""Tracing a short window of one point."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from iocpsim.errors import InputError
from iocpsim.garbage import seldom_collected
from iocpsim.kernel import Trace
from iocpsim.scenario import Model, limits, parse_option_time
from iocpsim.scenario.model.demand import Demand
from iocpsim.server import Deadlock, Server

from .replicate.steady import is_staggered
from .slowest import Slowest, find_slowest

DEFAULT_REQUESTS = 36
MOST_RECORDS = 3_000_000
_DEFAULT_RECORDS = 10_000  # for servers that start thousands of requests before finishing one
_RECORDS_PER_REQUEST = 4  # at the least


class Window(NamedTuple):
    trace: Trace
    slowest: Slowest | None = None  # of the whole run, if that chose the window
    is_a_part: bool = False  # of a load that goes on
    longest_before: int | None = None  # the longest latency, if the run was over before the window


@seldom_collected()
def record(
    models: Sequence[Model], start: str | None, length: str | None, slowest: bool
) -> list[Window]:
    """The same window of each. Raises Deadlock if a server does not reach its start."""
    if slowest:
        if start is not None or length is not None:
            raise InputError("slowest chooses the window; leave out start and length")
        found = find_slowest(models[0], DEFAULT_REQUESTS)
        first, *rest = (_window(model, found.start, found.end - found.start) for model in models)
        return [first._replace(slowest=found), *rest]
    begin = parse_option_time("start", start or "0")
    span = parse_option_time("length", length or "0")
    if length is not None and not span:
        raise InputError("length: 0 is no time at all")
    for model in models:
        _check(model, start, begin, span)
    windows = [_window(model, begin, span) for model in models]
    if begin and all(window.longest_before is not None for window in windows):
        raise InputError(f"start: {start} is after the end of the load, and of its last request")
    if len(models) > 1 and not span:
        span = max(window.trace.last.time for window in windows) + 1 - begin
        windows = [_window(model, begin, span) for model in models]
    return windows


def _check(model: Model, start: str | None, begin: int, span: int) -> None:
    load = model.load
    per_ns = 0 if load.timed else (load.rate or Demand(model).throughput) / 1e9
    if begin * per_ns > limits.REQUESTS_TIMED:
        raise InputError(f"start: {start} is past the limit of {limits.REQUESTS_TIMED:,} requests")
    if span * per_ns * _RECORDS_PER_REQUEST > MOST_RECORDS:
        raise _too_long()


def _window(model: Model, begin: int, span: int) -> Window:
    server = Server(model, traced=not begin, staggered=is_staggered(model))
    server.run(begin)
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
        return Window(trace, is_a_part=not (model.load.timed and server.is_done()))
    return Window(trace)


def _too_long() -> InputError:
    return InputError(f"length: the window holds more than the limit of {MOST_RECORDS:,} events")
