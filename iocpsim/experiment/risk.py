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
from iocpsim.scenario.spec.route import Leg, branches
from iocpsim.scenario.spec.steps import flatten

YEAR = 365 * 86_400
_NEGLIGIBLE = 60  # e-folds


class Risk:
    """False if the server cannot deadlock in this way, or its load has no rate."""

    def __init__(self, setup: Setup) -> None:
        demand, load = Demand(setup, limits.THREADS), setup.load
        tasks = 1 + max(branches(kind.steps) for kind in setup.handler.values())
        nested = any(map(_nested, demand.steps))
        at_once = setup.admission.max_in_flight or (load.retries is None and load.clients)
        self._clients, self._rate = (
            (at_once or math.inf) * (tasks if nested else 1),
            demand.peak_rate,
        )
        self._times: NDArray[np.float64] = np.array([])  # to reach 1, 2, ... stuck threads
        if load.flows and not load.saturated and (parts := list(self._stuck(setup, demand))):
            chances = parts[0]
            for part in parts[1:]:
                chances = np.convolve(chances, part)[: limits.THREADS]
            below = np.cumsum(chances)
            steps = np.divide(below, np.maximum(chances, 1e-200)) / self._rate
            self._times = np.cumsum(steps)

    def __bool__(self) -> bool:
        return bool(self._times.size)

    def is_possible(self, threads: int) -> bool:
        return threads <= self._clients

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

        def waits_for_a_task(leg: Leg) -> bool:
            blocks = leg.effect.keeps_thread and leg.pool == setup.focus
            return blocks and leg.step.form in ("sync_over_async", "parallel")

        if share := demand.share(waits_for_a_task):
            time = max(each.mean(waits_for_a_task) for each in demand.in_each_phase)
            mean = max(1e-9, self._rate * (time + share * demand.cpu) / 1e9)
            counts = np.arange(1, min(mean + 12 * math.sqrt(mean) + _NEGLIGIBLE, limits.THREADS))
            logs = np.cumsum([0, *np.log(mean / counts)])
            yield np.exp(logs - logs.max())
            yield self._line(demand.needs[CPUS], share)
        holds = [step for step in demand.steps if step.hold is not None]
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


def _nested(step: Step) -> bool:
    """Whether its branches can be stuck too, so that one request can take many threads."""
    inner = (each for branch in step.parallel or () for each in flatten(branch))
    return any(each.form in ("sync_over_async", "parallel", "hold") for each in inner)


def _needs_a_thread(hold: Step) -> bool:
    """Whether a holder of this slot can be without a thread, and so need one to free it."""
    leaving = ("async", "post", "parallel")
    return any(step.waiting == "async" or step.form in leaving for step in flatten([hold]))
