"""Tracing a short window of one point."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from iocpsim.errors import InputError
from iocpsim.garbage import seldom_collected
from iocpsim.kernel import Trace
from iocpsim.scenario import Demand, Setup, limits, parse_option_time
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
    setups: Sequence[Setup], start: str | None, length: str | None, slowest: bool
) -> list[Window]:
    """The same window of each. Raises Deadlock if a server does not reach its start."""
    if slowest:
        if start is not None or length is not None:
            raise InputError("slowest chooses the window; leave out start and length")
        found = find_slowest(setups[0], DEFAULT_REQUESTS)
        first, *rest = (_window(setup, found.start, found.end - found.start) for setup in setups)
        return [first._replace(slowest=found), *rest]
    begin = parse_option_time("start", start or "0")
    span = parse_option_time("length", length or "0")
    if length is not None and not span:
        raise InputError("length: 0 is no time at all")
    for setup in setups:
        _check(setup, start, begin, span)
    windows = [_window(setup, begin, span) for setup in setups]
    if begin and all(window.longest_before is not None for window in windows):
        raise InputError(f"start: {start} is after the end of the load, and of its last request")
    if len(setups) > 1 and not span:
        span = max(window.trace.last.time for window in windows) + 1 - begin
        windows = [_window(setup, begin, span) for setup in setups]
    return windows


def _check(setup: Setup, start: str | None, begin: int, span: int) -> None:
    load = setup.load
    per_ns = 0 if load.timed else (load.rate or Demand(setup).throughput) / 1e9
    if begin * per_ns > limits.REQUESTS_TIMED:
        raise InputError(f"start: {start} is past the limit of {limits.REQUESTS_TIMED:,} requests")
    if span * per_ns * _RECORDS_PER_REQUEST > MOST_RECORDS:
        raise _too_long()


def _window(setup: Setup, begin: int, span: int) -> Window:
    server = Server(setup, traced=not begin, staggered=is_staggered(setup))
    server.run(begin)
    if setup.load.timed and begin and server.is_done():
        empty = server.start_trace()
        server.run(begin + span)
        latencies = server.ledger.latencies.values()
        return Window(empty, longest_before=max(max(each, default=0) for each in latencies))
    trace = server.start_trace()
    records = trace.records
    finished, most = server.finished + DEFAULT_REQUESTS, len(records) + _DEFAULT_RECORDS

    def enough() -> bool:
        if len(records) > MOST_RECORDS:
            raise _too_long()
        if span:
            return False
        if setup.load.timed and server.is_done():
            return True
        return server.machine.now > begin and (server.finished >= finished or len(records) > most)

    with suppress(Deadlock):  # it is the last record
        server.run(begin + (span or 2**62), enough)
        return Window(trace, is_a_part=not (setup.load.timed and server.is_done()))
    return Window(trace)


def _too_long() -> InputError:
    return InputError(f"length: the window holds more than the limit of {MOST_RECORDS:,} events")
