"""Finding the slowest request of a point's first replication, and a window that shows it."""

from array import array
from typing import NamedTuple

import numpy as np

from iocpsim.errors import InputError
from iocpsim.scenario import Model
from iocpsim.server import Deadlock, Request, Server

from .replicate.overload import BacklogWatch, OverCapacity, needs_watching
from .replicate.steady import FallsBehind, SteadyRun
from .replicate.timed import run_timed

_MOST_REQUESTS = 10_000  # that end inside the window; a longer wait is shown from nearer its end
_COLUMNS = 240


class Slowest(NamedTuple):
    request: str  # its label; empty if the run ends in a deadlock
    start: int
    end: int
    course: list[tuple[int, int]]  # times, each with the longest latency that ended near it
    overloaded: bool = False  # so that the run was cut short
    is_steady: bool = False  # so that latency has no trend, however it comes and goes

    @property
    def onset(self) -> int | None:
        """When latency was last low, if the window begins well after that."""
        longest = max(latency for _, latency in self.course)
        shortest = min((latency for _, latency in self.course if latency), default=0)
        low = max(longest / 200, 3 * shortest)
        calm = [time for time, latency in self.course if 0 < latency <= low and time < self.start]
        if (
            self.is_steady
            or not calm
            or longest < 3 * low
            or self.start - calm[-1] < self.end - self.start
        ):
            return None
        return calm[-1] or None  # every server is quick while it is still empty


class _Watch:
    def __init__(self, server: Server) -> None:
        self.ends, self.latencies = array("q"), array("q")
        self.longest, self.place, self.request = -1, 0, ""
        self._ledger = server.ledger
        self._next, server.ledger.on_end = server.ledger.on_end, self._on_end

    def _on_end(self, request: Request, now: int, finished: bool) -> None:
        if finished:
            latency = now - request.arrived
            if latency > self.longest and request.number > self._ledger.last_early:
                self.longest, self.place = latency, len(self.ends)
                self.request = request.label
            self.ends.append(now)
            self.latencies.append(latency)
        if self._next:
            self._next(request, now, finished)

    def course(self) -> list[tuple[int, int]]:
        if not self.ends:
            return []
        width, longest = self.ends[-1] // _COLUMNS + 1, np.zeros(_COLUMNS, np.int64)
        np.maximum.at(longest, np.array(self.ends) // width, self.latencies)
        return [(column * width, latency) for column, latency in enumerate(longest.tolist())]


def find_slowest(model: Model, lead_up: int) -> Slowest:
    """A request that never ends is the slowest: the window is then `lead_up` requests long."""
    run = None if model.load.timed else SteadyRun(model, 0)
    server = run.server if run else Server(model)
    watch = _Watch(server)
    overloaded = False
    try:
        if run is None:
            run_timed(server)
        else:
            if needs_watching(model):
                BacklogWatch(run)
            run.run()
    except FallsBehind, OverCapacity:
        overloaded = True
    except Deadlock as deadlock:
        last = zip(watch.ends[-lead_up:], watch.latencies[-lead_up:], strict=True)
        start = min((end - latency for end, latency in last), default=0)
        return Slowest("", start, deadlock.time + 1, watch.course())
    if not watch.request:
        raise InputError("slowest: no request finishes")
    end, margin = watch.ends[watch.place], watch.longest // 20
    crowded = watch.ends[watch.place - _MOST_REQUESTS] if watch.place >= _MOST_REQUESTS else 0
    start = max(end - watch.longest - margin, crowded)
    end += min(margin, (end - start) // 20) + 1
    return Slowest(
        watch.request, start, end, watch.course(), overloaded, bool(run) and not overloaded
    )
