"""Finding the slowest request of a replication, and a window that shows it."""

from array import array
from itertools import islice
from typing import NamedTuple

import numpy as np

from iocpsim.errors import InputError
from iocpsim.scenario import Model
from iocpsim.server import Deadlock, Request, Server

from .replicate.overload import BacklogWatch, OverCapacity, needs_watching
from .replicate.steady import FallsBehind, SteadyRun
from .replicate.timed import run_timed

_ROOM = 10_000  # arrivals and ends, in a window
_COLUMNS = 240


class Slowest(NamedTuple):
    start: int  # of the window
    end: int
    course: list[tuple[int, int]]  # times, each with the longest latency that ended near it
    attempt: str = ""  # its label; empty if the run ends in a deadlock
    request: int = 0  # the number that it shares with its retries
    kind: str = ""
    life: tuple[int, int] = (0, 0)  # from the first of those to the end of the last
    longest: int | None = None  # the run's longest latency, if that is another request's
    overloaded: bool = False  # so that the run was cut short
    is_short: bool = False  # so that the window has the whole of a few requests' run


class _Watch:
    """Has a row for each attempt, in the order of their ends."""

    def __init__(self, server: Server) -> None:
        self._rows, self._server = array("q"), server
        self._next, server.ledger.on_end = server.ledger.on_end, self._on_end

    def _on_end(self, request: Request, now: int, finished: bool) -> None:
        retry = getattr(request, "retry", 0)
        self._rows.extend((request.arrived, now, request.number, retry, self._server.attempts))
        if self._next:
            self._next(request, now, finished)

    def close(self) -> None:
        table = np.frombuffer(self._rows, np.int64).reshape(-1, 5)
        self.arrivals, self.ends, self.numbers, self.retries, sent = table.T
        self.latencies = self.ends - self.arrivals
        #: How many attempts had arrived, and how many had ended, before each of those ends.
        self.traffic = np.concatenate([[0], sent + np.arange(len(sent))])

    def course(self) -> list[tuple[int, int]]:
        if not len(self.ends):
            return []
        width, longest = int(self.ends[-1]) // _COLUMNS + 1, np.zeros(_COLUMNS, np.int64)
        np.maximum.at(longest, self.ends // width, self.latencies)
        return [(column * width, latency) for column, latency in enumerate(longest.tolist())]


def find_slowest(model: Model, replication: int, company: int, whole: bool) -> Slowest:
    """With `whole`, the slowest that a window has room for, and at least `company` others.

    That is where a long backlog begins, which says more than where it ends. A request that
    never ends is slower than any: the window then leads up to the deadlock.
    """
    run = None if model.load.timed else SteadyRun(model, replication)
    server = run.server if run else Server(model, replication)
    watch, overloaded = _Watch(server), False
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
        watch.close()
        start = min(watch.arrivals[-company:].tolist(), default=0)
        return Slowest(start, deadlock.time + 1, watch.course())
    watch.close()
    latencies = np.where(watch.numbers > server.ledger.last_early, watch.latencies, -1)
    if latencies.max(initial=-1) < 0:
        raise InputError("no request finishes; choose a window with start and length")
    fits = watch.traffic[1:] - watch.traffic[np.searchsorted(watch.ends, watch.arrivals)] <= _ROOM
    is_limited = whole and (latencies[fits] >= 0).any()
    place = int(np.argmax(np.where(fits, latencies, -1) if is_limited else latencies))
    number, retry = int(watch.numbers[place]), watch.retries[place]
    own = watch.numbers == number
    return Slowest(
        *_window(watch, place, company * whole),
        watch.course(),
        f"{number}r{retry}" if retry else str(number),
        number,
        next(islice(server.kinds(), number - 1, None)) if len(model.kinds) > 1 else "",
        (int(watch.arrivals[own].min()), int(watch.ends[own].max())),
        int(latencies.max()) if latencies[place] < latencies.max() else None,
        overloaded,
        whole and len(latencies) <= company,
    )


def _window(watch: _Watch, place: int, company: int) -> tuple[int, int]:
    """Round the attempt in that row. A very long wait is shown from nearer its end."""
    ends, latency = watch.ends.tolist(), int(watch.latencies[place])
    crowded = ends[place - _ROOM] if place >= _ROOM else 0
    start = max(ends[place] - latency - latency // 20, crowded)
    end = ends[place] + min(latency, ends[place] - start) // 20
    if company:
        first = max(0, min(place - company // 2, len(ends) - company))
        start = min(start, ends[first - 1] if first else 0)
        end = min(max(end, ends[first : first + company][-1]), ends[-1])
    return start, end + 1
