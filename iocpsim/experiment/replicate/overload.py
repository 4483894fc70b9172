"""Telling a server that cannot keep up from one that is merely busy."""

import pickle
from functools import lru_cache

from iocpsim.scenario import Demand, Setup, limits, trial
from iocpsim.server import Deadlock, Server

from .steady import Progress, SteadyRun

#: Closer to capacity than this, no affordable run finds a steady latency.
MARGIN = 0.005
_SUSPICIOUS_SLICES = 8
_PROBE = limits.REPLICATIONS  # random streams that no replication has, so that all of them agree


class Overloaded(Exception):
    pass


def stressed(setup: Setup) -> Setup:
    """The server with just enough tireless clients to keep a backlog: it runs at its capacity."""
    demand = Demand(setup)
    in_service = demand.throughput * demand.total_at_most / 1e9
    busy_threads = min(demand.throughput * demand.thread / 1e9, setup.pool.most)
    runnable = setup.pool.least if not setup.pool.can.grows else setup.machine.cpus
    runnable = min(runnable, setup.port.concurrency)
    hoarded = 2 * (busy_threads + runnable) * (setup.port.batch - 1)  # so that batches fill
    clients = round(2 * in_service + hoarded) + runnable + 200
    return trial(setup, {"load": {"clients": min(clients, limits.CLIENTS)}})


class BacklogWatch:
    """Measures the capacity if an open load's requests seem always to be waiting."""

    def __init__(self, server: Server) -> None:
        self.probed = 0  # requests
        self._server = server
        self._slices = self._streak = 0

    def after_slice(self) -> None:
        self._slices += 1
        self._streak = self._streak + 1 if self._server.waiting else 0
        if self._streak == _SUSPICIOUS_SLICES:
            self._probe()
        if self._server.waiting > limits.REQUESTS_IN_FLIGHT:
            raise Overloaded

    def after_run(self) -> None:
        if self._slices < 4 * _SUSPICIOUS_SLICES:  # too short for a backlog to be sure to show
            self._probe()

    def _probe(self) -> None:
        setup = self._server.setup
        if Demand(setup).total:
            probe = trial(stressed(setup), {"run": {"seed": setup.run.seed, "precision": "2%"}})
            keeps_up, self.probed = _keeps_up(pickle.dumps(probe), setup.load.rate or 0)
            if not keeps_up:
                raise Overloaded


@lru_cache(maxsize=16)  # the replications of a point all ask the same; a Setup is not hashable
def _keeps_up(pickled_setup: bytes, rate: float) -> tuple[bool, int]:
    """Whether the capacity is clearly above `rate`, and how many requests it took to tell."""

    def clear(progress: Progress) -> bool:
        return abs(1 - rate / progress.throughput - MARGIN) > 4 * progress.throughput_error

    probe = SteadyRun(pickle.loads(pickled_setup), _PROBE)
    try:
        probe.run(clear)
    except Deadlock:  # a real backlog would deadlock the real run too, and be reported as that
        return True, probe.server.finished
    spare = 1 - rate / probe.progress.throughput
    return spare >= max(MARGIN, 3 * probe.progress.throughput_error), probe.server.finished
