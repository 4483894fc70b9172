"""Finding the slowest request of a point's first replication, and a window that shows it."""

from array import array
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from iocpsim.errors import InputError
from iocpsim.scenario import Setup
from iocpsim.server import Deadlock, Request, Server

from .replicate.overload import BacklogWatch, OverCapacity
from .replicate.steady import FallsBehind, SteadyRun
from .replicate.timed import run_timed

_MOST_REQUESTS = 10_000  # that end inside the window; a longer wait is shown from nearer its end
_COLUMNS = 240


class Slowest(NamedTuple):
    request: tuple[int, int] | None  # its number and retry; None if the run ends in a deadlock
    start: int
    end: int
    course: list[tuple[int, int]]  # times, each with the longest latency that ended near it


class _Watch:
    def __init__(self, server: Server) -> None:
        self.ends, self.latencies = array("q"), array("q")
        self.longest, self.place, self.request = -1, 0, (0, 0)
        self._next, server.ledger.on_end = server.ledger.on_end, self._on_end

    def _on_end(self, request: Request, now: int, finished: bool) -> None:
        if finished:
            if (latency := now - request.arrived) > self.longest:
                self.longest, self.place = latency, len(self.ends)
                self.request = request.number, getattr(request, "retry", 0)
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


def find_slowest(setup: Setup, lead_up: int) -> Slowest:
    """A request that never ends is the slowest: the window is then `lead_up` requests long."""
    run = None if setup.load.timed else SteadyRun(setup, 0)
    server = run.server if run else Server(setup)
    watch = _Watch(server)
    try:
        with suppress(FallsBehind, OverCapacity):
            if run is None:
                run_timed(server)
            else:
                if setup.load.rate or setup.load.retries is not None:
                    BacklogWatch(run)
                run.run()
    except Deadlock as deadlock:
        last = zip(watch.ends[-lead_up:], watch.latencies[-lead_up:], strict=True)
        start = min((end - latency for end, latency in last), default=0)
        return Slowest(None, start, deadlock.time + 1, watch.course())
    if not watch.ends:
        raise InputError("slowest: no request finishes")
    end, margin = watch.ends[watch.place], watch.longest // 20
    crowded = watch.ends[watch.place - _MOST_REQUESTS] if watch.place >= _MOST_REQUESTS else 0
    start = max(end - watch.longest - margin, crowded)
    return Slowest(watch.request, start, end + min(margin, (end - start) // 20) + 1, watch.course())
