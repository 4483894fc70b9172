"""How soon chance deadlocks a pool whose threads wait for something that needs one of them.

No run is long enough to see a deadlock that comes once a week, so it is estimated: the requests
that could be stuck are a birth-death process, and the pool dies when they number its threads.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from iocpsim import theory
from iocpsim.scenario import Demand, Setup, Step, limits
from iocpsim.scenario.spec.demand import CPUS, Need, resource
from iocpsim.scenario.spec.steps import flatten

YEAR = 365 * 86_400
_NEGLIGIBLE = 60  # e-folds


class Risk:
    """False if the server cannot deadlock in this way, or its load has no rate."""

    def __init__(self, setup: Setup) -> None:
        demand, load = Demand(setup, limits.THREADS), setup.load
        self._clients, self._rate = load.clients or math.inf, demand.peak_rate
        self._times: NDArray[np.float64] = np.array([])  # to reach 1, 2, ... stuck threads
        flows = load.rate or load.clients or any(s.requests > s.burst for s in load.stretches())
        if flows and (parts := list(self._stuck(setup, demand))):
            chances = parts[0]
            for part in parts[1:]:
                chances = np.convolve(chances, part)[: limits.THREADS]
            below = np.cumsum(chances)
            steps = np.divide(below, np.maximum(chances, 1e-200)) / self._rate
            self._times = np.cumsum(steps)

    def __bool__(self) -> bool:
        return bool(self._times.size)

    def mean_time(self, threads: int) -> float:
        """In seconds, until a pool of this size deadlocks."""
        possible = threads <= min(self._clients, self._times.size)
        return float(self._times[threads - 1]) if possible else math.inf

    @property
    def safe_size(self) -> int:
        """The smallest pool that is expected to last a year."""
        return int(min(np.searchsorted(self._times, YEAR), self._clients, limits.THREADS - 1)) + 1

    def _stuck(self, setup: Setup, demand: Demand) -> Iterator[NDArray[np.float64]]:
        """For each place where threads can be stuck, the chance that 0, 1, ... are."""
        kinds = [(setup.shares[name], list(flatten(k.steps))) for name, k in setup.handler.items()]
        waits = [(share, [s.time for s in steps if s.sync_over_async]) for share, steps in kinds]
        if share := sum(share for share, times in waits if times):
            time = sum(share * each.moments.mean for share, times in waits for each in times)
            mean = max(1e-9, self._rate * (time + share * demand.cpu) / 1e9)
            counts = np.arange(1, min(mean + 12 * math.sqrt(mean) + _NEGLIGIBLE, limits.THREADS))
            logs = np.cumsum([0, *np.log(mean / counts)])
            yield np.exp(logs - logs.max())
            yield self._line(demand.needs[CPUS], share)
        holds = [step for share, steps in kinds if share for step in steps if step.hold is not None]
        blocked_on = {hold.hold for hold in holds if hold.waiting == "block"}
        for name in sorted(
            {str(hold.hold) for hold in holds if _needs_a_thread(hold)} & blocked_on
        ):
            yield self._line(demand.needs[resource(str(name))], 1)

    def _line(self, need: Need, share: float) -> NDArray[np.float64]:
        """The length of an M/M/c queue, counting only this share of those in it."""
        use = min(max(need.use(self._rate), 1e-9), 0.998)
        ratio = use * share / (1 - use + use * share)
        waits = theory.erlang_c(need.units, use * need.units)
        chances = waits * (1 - ratio) * ratio ** np.arange(2 - _NEGLIGIBLE / math.log(ratio))
        chances[0] += 1 - waits
        return np.asarray(chances)


def _needs_a_thread(hold: Step) -> bool:
    """Whether a holder of this slot can be without a thread, and so need one to free it."""
    return any(step.waiting == "async" or step.async_ for step in [hold, *flatten(hold.steps)])
