"""Telling a server that cannot keep up from one that is merely busy."""

import math
import pickle
from functools import lru_cache

from iocpsim.scenario import THREADS, Demand, Setup, limits, trial
from iocpsim.server import Deadlock

from .cold import waits_for_growth
from .steady import FallsBehind, Progress, SteadyRun

#: Closer to capacity than this, no affordable run finds a steady latency.
MARGIN = 0.005
_SUSPICIOUS_SLICES = 8
_HOPELESS = 500_000  # requests waiting
_PROBE = limits.REPLICATIONS  # random streams that no replication has, so that all of them agree


class OverCapacity(Exception):
    """A probe has shown that the server cannot do what the load asks."""


def stressed(setup: Setup) -> Setup:
    """The server with just enough tireless clients to keep a backlog: it runs at its capacity."""
    demand, pool = Demand(setup), setup.pool
    in_service = demand.throughput * demand.total_at_most / 1e9
    busy_threads = min(demand.throughput * demand.thread / 1e9, pool.most)
    runnable = min(setup.machine.cpus if pool.can.grows else pool.least, setup.port.concurrency)
    hoarded = 2 * (busy_threads + runnable) * (setup.port.batch - 1)  # so that batches fill
    clients = round(2 * in_service + hoarded) + runnable + 200
    changes: dict[str, object] = {"load": {"clients": min(clients, limits.CLIENTS)}}
    if pool.can.grows and pool.can.reuses_threads:  # it would get there, under a lasting backlog
        grown = clients if pool.can.gated else busy_threads
        changes[THREADS] = max(pool.least, math.ceil(min(grown, pool.most, limits.THREADS)))
    return trial(setup, changes)


class BacklogWatch:
    """Looks at an open load's backlog, and measures the capacity if it never seems to clear."""

    def __init__(self, run: SteadyRun) -> None:
        self.probed = 0  # requests
        self._run, self._server, self._demand = run, run.server, Demand(run.server.setup)
        self._streak = 0
        run.after_slice = self._after_slice

    def _after_slice(self) -> None:
        server = self._server
        waiting = server.waiting
        self._streak = self._streak + 1 if waiting and not waits_for_growth(server) else 0
        if self._streak == _SUSPICIOUS_SLICES:
            self._probe()
        # A pool that has caught up once can starve again, when its spare threads have retired.
        relapsed = self._run.settled and waits_for_growth(server) and waiting > self._by_chance()
        if relapsed or waiting > _HOPELESS:
            raise FallsBehind

    def after_run(self) -> None:
        backlog = self._run.backlog
        if len(backlog) < 4 * _SUSPICIOUS_SLICES and self._streak:  # too short for it to show
            self._probe()
        if backlog[-1] - backlog[0] > self._by_chance() and backlog[-1] > 0.9 * max(backlog):
            raise FallsBehind

    def _by_chance(self) -> float:
        """Chance moves a backlog by the root of the requests; one slow request, by its span."""
        demand, sent = self._demand, self._server.clients.sent
        return 4 * math.sqrt(sent * demand.noise) + demand.throughput * demand.span / 1e9

    def _probe(self) -> None:
        setup = self._server.setup
        if self._demand.total:
            probe = trial(stressed(setup), {"run": {"seed": setup.run.seed, "precision": "2%"}})
            too_slow, self.probed = _too_slow(pickle.dumps(probe), setup.load.rate or 0)
            if too_slow:
                raise OverCapacity


@lru_cache(maxsize=16)  # the replications of a point all ask the same; a Setup is not hashable
def _too_slow(pickled_setup: bytes, rate: float) -> tuple[bool, int]:
    """Whether the capacity is shown not to exceed `rate`, and how many requests that took."""

    def clear(progress: Progress) -> bool:
        return abs(1 - rate / progress.throughput - MARGIN) > 4 * progress.throughput_error

    probe = SteadyRun(pickle.loads(pickled_setup), _PROBE)
    try:
        probe.run(clear)
    except Deadlock:  # a real backlog would deadlock the real run too, and be reported as that
        return False, probe.server.finished
    spare, error = 1 - rate / probe.progress.throughput, probe.progress.throughput_error
    # A noisy probe proves nothing; the run's own backlog then decides.
    too_slow = spare < (MARGIN if error < MARGIN else -3 * error)
    return too_slow and not probe.still_growing, probe.server.finished
