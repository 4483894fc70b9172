"""Tracing a short window of one point."""

from contextlib import suppress

from iocpsim.errors import InputError
from iocpsim.kernel import Trace
from iocpsim.scenario import Demand, Setup, limits, parse_option_time
from iocpsim.server import Deadlock, Server

DEFAULT_REQUESTS = 36
MOST_RECORDS = 3_000_000
_DEFAULT_RECORDS = 10_000  # for servers that start thousands of requests before finishing one
_RECORDS_PER_REQUEST = 4  # at the least


def record(setup: Setup, start: str | None, length: str | None) -> Trace:
    """Raises Deadlock if the server does not reach `start`."""
    begin = parse_option_time("start", start or "0")
    span = parse_option_time("length", length or "0")
    if length is not None and not span:
        raise InputError("length: 0 is no time at all")
    load = setup.load
    if load.timed and begin > load.end + Demand(setup).span:
        raise InputError(f"start: {start} is after the end of the load")
    per_ns = 0 if load.timed else (load.rate or Demand(setup).throughput) / 1e9
    if begin * per_ns > limits.REQUESTS_TIMED:
        raise InputError(f"start: {start} is past the limit of {limits.REQUESTS_TIMED:,} requests")
    if span * per_ns * _RECORDS_PER_REQUEST > MOST_RECORDS:
        raise _too_long()
    server = Server(setup, traced=not begin)
    server.run(begin)
    taken = server.start_trace()
    with suppress(Deadlock):  # it is the last record
        _record(server, taken, span)
    return taken


def _record(server: Server, taken: Trace, span: int) -> None:
    begin, records = server.machine.now, taken.records
    finished, most = server.finished + DEFAULT_REQUESTS, len(records) + _DEFAULT_RECORDS
    timed = server.setup.load.timed

    def enough() -> bool:
        if len(records) > MOST_RECORDS:
            raise _too_long()
        if span:
            return False
        if timed and server.is_done():
            return True
        return server.machine.now > begin and (server.finished >= finished or len(records) > most)

    server.run(begin + (span or 2**62), enough)


def _too_long() -> InputError:
    return InputError(f"length: the window holds more than the limit of {MOST_RECORDS:,} events")
