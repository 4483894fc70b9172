"""Telling a server that cannot keep up from one that is merely busy."""

import math
import pickle
from functools import lru_cache

from iocpsim.scenario import THREADS, Demand, Setup, limits, trial
from iocpsim.server import Deadlock

from .batches import Progress
from .cold import waits_for_growth
from .risk import Risk
from .steady import FallsBehind, SteadyRun

#: Closer to capacity than this, no affordable run finds a steady latency.
MARGIN = 0.005
_SUSPICIOUS_SLICES = 8
_HOPELESS = 500_000  # requests waiting
_PROBE = limits.REPLICATIONS  # random streams that no replication has, so that all of them agree


class OverCapacity(Exception):
    """A probe has shown that the server cannot do what the load asks."""


def needs_watching(setup: Setup) -> bool:
    """Clients that give up can build a backlog without bound, as arrivals can."""
    return bool(setup.load.rate) or setup.load.retries is not None


def stressed(setup: Setup) -> Setup:
    """The server with just enough tireless clients to keep a backlog: it runs at its capacity."""
    demand, changes = Demand(setup), dict[str, object]()
    clients = round(2 * demand.throughput * demand.total_at_most / 1e9) + 200
    busy = {}
    for view in setup.by_pool:
        pool, port = view.pool, view.port
        busy[view.focus] = threads = min(demand.throughput * Demand(view).thread / 1e9, pool.most)
        runnable = min(setup.machine.cpus if pool.can.grows else pool.least, port.concurrency)
        clients += runnable + round(2 * (threads + runnable) * (port.batch - 1))  # so batches fill
    for view in setup.by_pool:
        pool = view.pool
        if pool.can.grows and pool.can.reuses_threads:  # it would get there, under a backlog
            grown = min(clients if pool.can.gated else busy[view.focus], pool.most, limits.THREADS)
            changes[view.key(THREADS)] = max(pool.least, math.ceil(grown))
    return trial(setup, changes | {"load": {"clients": min(clients, limits.CLIENTS)}})


class BacklogWatch:
    """Looks at the backlog, and measures the capacity if it never seems to clear."""

    def __init__(self, run: SteadyRun) -> None:
        self.probed = 0  # requests
        self._run, self._server, self._demand = run, run.server, run.server.demand
        self._streak = 0
        # A probe's clients never leave or retry, and they starve a pool that waits for itself.
        setup = run.server.setup
        self._can_probe = not (setup.sheds or any(map(Risk, setup.by_pool)))
        run.after_slice = self._after_slice

    def _after_slice(self) -> None:
        server = self._server
        waiting = server.waiting
        self._streak = self._streak + 1 if waiting and not waits_for_growth(server) else 0
        if self._streak == _SUSPICIOUS_SLICES:
            self._probe()
        # With no probe, or once a pool has settled and then starves again, the backlog decides.
        judged = (
            not self._can_probe and not self._run.catching_up and server.setup.run.warmup is None
        )
        judged = judged or (self._run.settled and waits_for_growth(server))
        if waiting > _HOPELESS or (judged and waiting > self._by_chance()):
            raise FallsBehind

    def after_run(self) -> None:
        backlog = self._run.backlog
        if len(backlog) < 4 * _SUSPICIOUS_SLICES and self._streak:  # too short for it to show
            self._probe()
        if backlog[-1] - backlog[0] > self._by_chance() and backlog[-1] > 0.9 * max(backlog):
            raise FallsBehind

    def _by_chance(self) -> float:
        """Chance moves a backlog by the root of the requests; a slow request, by its span."""
        demand, sent = self._demand, self._server.clients.sent
        limit, rate = demand.setup.admission, demand.setup.load.rate or demand.throughput
        admitted = max(
            limit.max_queue or 0, limit.max_in_flight or 0, demand.setup.load.clients or 0
        )
        rate *= 1 + (demand.setup.load.retries or 0) * bool(limit.max_wait)
        time, machine = demand.span + 2 * (limit.max_wait or 0), demand.setup.machine
        if demand.setup.resources and demand.setup.port.concurrency > machine.cpus:
            time += 4 * machine.quantum  # a holder can wait whole quanta for a CPU
        return 4 * math.sqrt(sent * demand.noise) + rate * time / 1e9 + admitted

    def _probe(self) -> None:
        setup = self._server.setup
        if self._demand.total and self._can_probe:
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
