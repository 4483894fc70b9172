"""Telling a server that cannot keep up from one that is merely busy."""

import math
from functools import lru_cache

from iocpsim.scenario import THREADS, Model, Pool, Shortcut, limits, trial
from iocpsim.scenario.model.demand import Demand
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


def needs_watching(model: Model) -> bool:
    """Clients that give up can build a backlog without bound, as arrivals and jobs can."""
    return bool(model.load.rate or model.background) or model.load.gives_up


def surely_overloaded(model: Model) -> bool:
    """Whether the demands alone show that a backlog would grow for ever."""
    known = model.allows(Shortcut.BOUNDS) and not model.sheds
    return known and model.load.steady_rate >= Demand(model).capacity


def stressed(model: Model) -> Model:
    """The server with just enough tireless clients to keep a backlog: it runs at its capacity."""
    return trial(grown(model), {"load": {"clients": min(_clients(model), limits.CLIENTS)}})


def grown(model: Model) -> Model:
    """With each pool that grows at the size that a backlog would bring it to."""
    changes = {}
    for pool in model.pools:
        if pool.policy.grows and pool.policy.reuses_threads:
            size = _clients(model) if pool.policy.gated else _busy(Demand(model), pool)
            size = min(math.ceil(size), pool.most, limits.THREADS // pool.copies)
            changes[pool.key(THREADS)] = max(pool.least, size)
    return trial(model, changes) if changes else model


def _clients(model: Model) -> int:
    demand = Demand(model)
    clients = round(2 * demand.throughput * demand.total_at_most / 1e9) + 200
    for pool in model.pools:
        port = pool.port
        runnable = min(model.machine.cpus if pool.policy.grows else pool.least, port.concurrency)
        to_fill_batches = 2 * (_busy(demand, pool) + runnable) * (port.batch - 1)
        clients += pool.copies * (runnable + round(to_fill_batches)) + 8 * (pool.copies - 1)
    return clients


def _busy(demand: Demand, pool: Pool) -> float:
    threads = demand.throughput * demand.on_a_thread_at_most(pool) / 1e9
    return min(threads / pool.copies, pool.most)


class BacklogWatch:
    """Looks at the backlog, and measures the capacity if it never seems to clear."""

    def __init__(self, run: SteadyRun) -> None:
        self.probed = 0  # requests
        self._run, self._server, self._demand = run, run.server, run.server.demand
        self._streak = 0
        # A probe's clients would starve a pool that waits for itself.
        model = run.server.model
        self._can_probe = model.allows(Shortcut.PROBE) and not any(
            Risk(model, pool) for pool in model.pools
        )
        run.after_slice = self._after_slice

    def _after_slice(self) -> None:
        server = self._server
        waiting = server.waiting
        self._streak = self._streak + 1 if waiting and not waits_for_growth(server) else 0
        if self._streak == _SUSPICIOUS_SLICES:
            self._probe()
        # With no probe, or once a pool has settled and then starves again, the backlog decides.
        judged = (
            not self._can_probe and not self._run.catching_up and server.model.run.warmup is None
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
        limit, rate = demand.model.admission, demand.model.load.rate or demand.throughput
        admitted = max(limit.max_queue or 0, limit.max_in_flight or 0, demand.model.load.clients)
        if demand.model.load.saturated:  # it fills whatever threads there are
            admitted = self._server.in_flight
        rate *= 1 + demand.model.load.retries * bool(limit.max_wait)
        time, machine = demand.span + 2 * (limit.max_wait or 0), demand.model.machine
        time += demand.longest_interruption
        if demand.model.resources and demand.model.front.port.concurrency > machine.cpus:
            time += 4 * machine.quantum  # a holder can wait whole quanta for a CPU
        return 4 * math.sqrt(sent * demand.noise) + rate * time / 1e9 + admitted + demand.apart

    def _probe(self) -> None:
        model = self._server.model
        if self._demand.total and self._can_probe:
            probe = trial(stressed(model), {"run": {"seed": model.run.seed, "precision": "2%"}})
            too_slow, self.probed = _too_slow(probe, model.load.rate)
            if too_slow:
                raise OverCapacity


@lru_cache(maxsize=16)  # the replications of a point all ask the same
def _too_slow(model: Model, rate: float) -> tuple[bool, int]:
    """Whether the capacity is shown not to exceed `rate`, and how many requests that took."""

    def clear(progress: Progress) -> bool:
        return abs(1 - rate / progress.throughput - MARGIN) > 4 * progress.throughput_error

    probe = SteadyRun(model, _PROBE)
    try:
        probe.run(clear)
    except Deadlock:  # a real backlog would deadlock the real run too, and be reported as that
        return False, probe.server.finished
    spare, error = 1 - rate / probe.progress.throughput, probe.progress.throughput_error
    # A noisy probe proves nothing; the run's own backlog then decides.
    too_slow = spare < (MARGIN if error < MARGIN else -3 * error)
    return too_slow and not probe.still_growing, probe.server.finished
