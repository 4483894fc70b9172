"""How soon chance deadlocks a pool whose threads wait for something that needs one of them.

No run is long enough to see a deadlock that comes once a week, so it is estimated: the requests
that could be stuck are a birth-death process, and the pool dies when they number its threads.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property, partial, reduce

import numpy as np
from numpy.typing import NDArray

from iocpsim import theory
from iocpsim.scenario import Model, Pool, limits
from iocpsim.scenario.model.capacities import CPUS, resource
from iocpsim.scenario.model.demand import Demand, Need
from iocpsim.scenario.model.steps import Chance, Hold, Leg, Step, branches, flatten

YEAR = 365 * 86_400.0
_NEGLIGIBLE = 60  # e-folds
_LONGEST_LINE = 20_000


class Risk:
    """False if the server cannot deadlock in this way, or its load has no rate."""

    def __init__(self, model: Model, pool: Pool) -> None:
        demand, load = Demand(model, {pool.name: limits.THREADS}), model.load
        tasks = 1 + max(branches(kind.steps) for kind in model.kinds.values())
        nested = any(map(_nested, demand.steps))
        self._clients, self._rate = (
            model.most_in_flight * (tasks if nested else 1),
            demand.peak_rate,
        )
        self._copies = demand.busy_copies(pool)
        self._share = demand.share(partial(_waits_for_a_task, pool))
        self.waits_for_tasks = self._share > 0
        makes_up = pool.policy.makes_up_for_task_waits and pool.cooperative_blocking
        self._pool, self._added_at_once = pool, pool.processors if makes_up else 0
        waits = (leg for *_, leg in demand.legs() if _waits_for_a_task(pool, leg))
        on_io_threads = (leg.place.after_io and pool.policy.has_io_threads for leg in waits)
        minimums = (pool.io_threads if each else pool.threads for each in on_io_threads)
        self._minimum = min(minimums, default=pool.threads)
        flows = load.flows and not load.saturated
        self._parts = list(self._stuck(pool, demand)) if flows else []
        # Those queued for a thread will be stuck too, ahead of the packets that could free it.
        self._thread = max(each.on_a_thread_at_most(pool) for each in demand.in_each_phase)

    def __bool__(self) -> bool:
        return bool(self._parts)

    def is_possible(self, threads: int) -> bool:
        return threads <= self._clients

    def mean_time(self, threads: int) -> float:
        """In seconds, until a pool of this size deadlocks."""
        if not (self._parts and self.is_possible(threads)):
            return math.inf
        pool = Need(threads, self._thread / self._copies, {})
        line = [self._line(pool, self._share)] if self._share else []
        chances = reduce(lambda a, b: np.convolve(a[:threads], b[:threads]), self._parts + line)[
            :threads
        ]
        if len(chances) < threads:
            return math.inf
        return float((np.cumsum(chances) / np.maximum(chances, 1e-200)).sum() / self._rate)

    @property
    def time_to_stall(self) -> float:
        """What would deadlock a fixed pool stalls one that grows slowly."""
        threads = self._minimum + self._added_at_once
        return self.mean_time(threads) if self._pool.grows_slowly else math.inf

    @property
    def stall_free_minimum(self) -> int:
        return max(1, self.safe_size - self._added_at_once) if self._pool.grows_slowly else 1

    @cached_property
    def safe_size(self) -> int:
        """The smallest pool that is expected to last a year."""
        enough = 1
        while enough < limits.THREADS and self.mean_time(enough) < YEAR:
            enough = min(2 * enough, limits.THREADS)
        return bisect_left(range(enough), YEAR, lo=max(1, enough // 2), key=self.mean_time)

    def _stuck(self, pool: Pool, demand: Demand) -> Iterator[NDArray[np.float64]]:
        """For each place where threads can be stuck, the chance that 0, 1, ... are."""
        waits_for_a_task = partial(_waits_for_a_task, pool)
        if self._share:
            # A thread that has yet to reach its wait is as good as stuck.
            time = max(
                each.thread_time_through(pool, waits_for_a_task) for each in demand.in_each_phase
            )
            mean = max(1e-9, self._rate * (time + demand.longest_stop) / 1e9 / self._copies)
            counts = np.arange(1, min(mean + 12 * math.sqrt(mean) + _NEGLIGIBLE, limits.THREADS))
            logs = np.cumsum([0, *np.log(mean / counts)])
            yield np.exp(logs - logs.max())
            cpus = max(each.needs[CPUS] for each in demand.in_each_phase)
            yield self._line(cpus, self._share / self._copies)
        holds = [step for step in demand.steps if isinstance(step, Hold)]
        blocked_on = {hold.resource for hold in holds if hold.keeps_thread and not hold.timeout}
        for name in sorted({hold.resource for hold in holds if _needs_a_thread(hold)} & blocked_on):
            if need := demand.needs.get(resource(name)):
                one = Need(need.units / need.queues, need.time / need.queues, {})
                if need.queues > 1:  # the requests of one connection all have the same copy
                    yield _summed(self._line(one, 1), math.ceil(need.queues / self._copies))
                else:
                    yield self._line(one, 1 / self._copies)

    def _line(self, need: Need, share: float) -> NDArray[np.float64]:
        """The length of an M/M/c queue, counting only this share of those in it."""
        use = min(max(need.use(self._rate), 1e-9), 0.998)
        ratio = use * share / (1 - use + use * share)
        waits = theory.erlang_c(round(need.units), use * need.units)
        chances = waits * (1 - ratio) * ratio ** np.arange(2 - _NEGLIGIBLE / math.log(ratio))
        chances[0] += 1 - waits
        return np.asarray(chances)


def _summed(chances: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """The chance of each total of that many such numbers."""
    if count == 1:
        return chances
    half = _summed(chances, count // 2)
    total = reduce(np.convolve, [half, half, *[chances] * (count % 2)])
    return np.asarray(total[: np.flatnonzero(total > 1e-30).max(initial=0) + 1][:_LONGEST_LINE])


def _waits_for_a_task(pool: Pool, leg: Leg) -> bool:
    is_there = leg.place.pool in (pool.name, None)
    if pool.policy.has_io_threads:  # each of its two pools can only wait for itself
        is_there = is_there and leg.place.after_io == leg.step.ends_with_io
    gives_up = leg.step.timeout and not pool.grows_slowly  # it would stall all the same
    return leg.step.keeps_thread and leg.step.waits_for_a_task and is_there and not gives_up


def _nested(step: Step) -> bool:
    """Whether its branches can be stuck too, so that one request can take many threads."""
    inner = [*flatten(branch) for branch in step.inner] if step.waits_for_a_task else []
    return any(each.waits_for_a_task or isinstance(each, Hold) for each in inner)


def _needs_a_thread(hold: Hold) -> bool:
    """Whether a holder of this slot can be without a thread, and so need one to free it."""
    steps = (step for step in flatten([hold]) if not isinstance(step, Chance))
    return any(step.branches or not step.keeps_thread for step in steps)
