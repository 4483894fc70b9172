"""A short window of a run, recorded, with each of its views."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from html import escape

from iocpsim.errors import InputError
from iocpsim.experiment import wording
from iocpsim.kernel import Trace
from iocpsim.present.scene import Scene
from iocpsim.present.words import narration
from iocpsim.scenario import Demand, Scenario, as_scenario, limits, parse_option_time
from iocpsim.server import Deadlock, Server

from . import frames
from .lanes import Lanes

DEFAULT_REQUESTS = 36
MOST_RECORDS = 3_000_000
_DEFAULT_RECORDS = 10_000  # for servers that start thousands of requests before finishing one
_RECORDS_PER_REQUEST = 4  # at the least


class Recording:
    """In Jupyter it shows as the replay. `iocpsim.plot.timeline` and `iocpsim.save` take it too."""

    def __init__(self, trace: Trace, title: str, scenario: Scenario | None = None) -> None:
        trace.stop()
        self.trace = trace
        self.title = title
        self.scenario = scenario
        self._saturated = bool(scenario and scenario.points[0].setup.load.saturated)

    @cached_property
    def lanes(self) -> Lanes:
        return Lanes(self.trace)

    def narration(self) -> Iterator[str]:
        """A line for each step: the time, the rule and what happened."""
        for step in narration.steps(self.trace, Scene(self.trace.cpus), self._saturated):
            when = frames.clock(step.time, self.trace.last.time)
            yield f"{when:>11}  {step.rule:<11}  {step.sentence}"

    def replay(self) -> str:
        return frames.page(self.trace, self.title, self._saturated)

    def __repr__(self) -> str:
        return f"<Recording {self.title!r}, {len(self.trace.records):,} records>"

    def _repr_html_(self) -> str:
        page = escape(self.replay()).replace("$", "&#36;")
        look = "width: 100%; height: 680px; border: 0"
        return (
            f'<div><iframe sandbox="allow-scripts" style="{look}" srcdoc="{page}"></iframe></div>'
        )


def trace(
    source: Scenario | str | Trace,
    *,
    start: str | None = None,
    length: str | None = None,
    title: str = "",
) -> Recording:
    """Record the first point of a scenario, or view the `Trace` of a kernel program.

    `start` and `length` are times such as "5ms". With no length, a few dozen requests finish.
    """
    if isinstance(source, Trace):
        return Recording(source, title or "A kernel program")
    source = as_scenario(source)
    point = source.points[0]
    begin = parse_option_time("start", start or "0")
    span = parse_option_time("length", length or "0")
    if length is not None and not span:
        raise InputError("length: 0 is no time at all")
    load = point.setup.load
    if load.timed and begin > load.end + Demand(point.setup).span:
        raise InputError(f"start: {start} is after the end of the load")
    per_ns = 0 if load.timed else (load.rate or Demand(point.setup).throughput) / 1e9
    if begin * per_ns > limits.REQUESTS_TIMED:
        raise InputError(f"start: {start} is past the limit of {limits.REQUESTS_TIMED:,} requests")
    if span * per_ns * _RECORDS_PER_REQUEST > MOST_RECORDS:
        raise _too_long()
    server = Server(point.setup, traced=not begin)
    try:
        server.run(begin)
    except Deadlock as deadlock:
        raise InputError(
            f"start: the server deadlocks before then: {wording.deadlock(deadlock.waits)}"
        ) from None
    taken = server.trace or Trace(server.machine)
    with suppress(Deadlock):  # it is the last record
        _record(server, taken, span)
    label = source.describe(point)
    return Recording(taken, title or (f"{source.name} ({label})" if label else source.name), source)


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
