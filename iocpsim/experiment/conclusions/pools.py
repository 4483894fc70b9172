"""A sweep of the pool size, judged against what the server could do."""

import math
from bisect import bisect_left
from functools import cached_property
from itertools import pairwise

from iocpsim.experiment.exact import exact
from iocpsim.experiment.findings.parts import MET, MISSED
from iocpsim.experiment.points import PointResult, differs
from iocpsim.experiment.search.criteria import ENOUGH, LATENCY_SLACK, lead_on_the_best
from iocpsim.experiment.targets import FEW_FAILURES, helped_by_threads, ruling
from iocpsim.kernel.shared_cache import SharedCache
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import OK
from iocpsim.scenario import THREADS, Pool, limits, trial
from iocpsim.scenario.model.capacities import POOL, of_pool
from iocpsim.scenario.model.demand import Demand

from .comparing import WORSE_STATUS
from .risks import starts_badly


class PoolSweep:
    """Pools of several sizes, smallest first, judged against what the server could do."""

    def __init__(self, tried: list[PointResult], ample: PointResult | None, name: str) -> None:
        self.tried, self.largest, self.ample = tried, tried[-1], ample
        load = self.largest.model.load
        self.name, self.key = name, self.largest.model.pool(name).key(THREADS)
        self.by_throughput = bool(load.saturated or load.clients)
        candidates = [*tried, ample] if ample else tried
        if self.by_throughput:
            self.best = max(candidates, key=lambda p: p[metrics.THROUGHPUT].mean)
        else:
            self.best = min(candidates, key=_standing)
        demand = Demand(self.largest.model, {name: limits.THREADS})
        #: Nothing but its size limits this server, so it has no best.
        self.endless = bool(load.saturated) and demand.scarcest == of_pool(POOL, name)
        self.wait_ratio = demand.total / demand.cpu - 1 if demand.cpu else math.inf

    def pool(self, point: PointResult) -> Pool:
        return point.model.pool(self.name)

    def share(self, point: PointResult) -> float:
        return point[metrics.THROUGHPUT].mean / (self.best[metrics.THROUGHPUT].mean or math.inf)

    def is_enough(self, point: PointResult) -> bool | None:
        """None if it is too close to call."""
        if point.status != OK or self.endless or not point[metrics.THROUGHPUT].mean:
            return False
        if not point.is_settled and ruling(point) != MISSED and not starts_badly(point):
            return None
        if helped_by_threads(point.model) and not starts_badly(point):
            return {MET: True, MISSED: False}.get(ruling(point))
        if point.failed > self.best.failed + FEW_FAILURES or ruling(point) == MISSED:
            return False
        if not self.by_throughput:
            settled = all(_near(point, self.best, n) for n in (metrics.MEAN, metrics.P99))
            return settled and not starts_badly(point)
        lead = lead_on_the_best(point, self.best, metrics.THROUGHPUT, ENOUGH)
        return lead.mean > 0 if point is self.best or lead.sign else None

    @cached_property
    def enough(self) -> PointResult | None:
        return next(filter(self.is_enough, self.tried), None)

    @cached_property
    def cliff(self) -> tuple[PointResult, PointResult] | None:
        """The pools on either side of where working sets begin to come from memory."""
        running = [point for point in self.tried if point[metrics.CACHE_OVERHEAD].known]
        for below, above in pairwise(running):
            outgrown = outgrows_the_cache(above) and not outgrows_the_cache(running[0])
            rise = above[metrics.CACHE_OVERHEAD].mean - running[0][metrics.CACHE_OVERHEAD].mean
            if outgrown and rise > 1 - ENOUGH:
                return below, above
        return None

    @property
    def double(self) -> PointResult | None:
        """The pool of the 2x rule."""
        alone = [p for p in self.tried if p.model.front.copies == 1 and not self.name]
        fixed = [p for p in alone if not p.model.front.policy.grows]
        return next((p for p in fixed if p.model.front.threads == 2 * p.model.machine.cpus), None)

    @property
    def exact_fewest(self) -> int | None:
        model, most = (
            self.best.model,
            max(self.best.model.front.threads, self.largest.model.front.threads),
        )

        def throughput(threads: int) -> float:
            return exact(trial(model, {THREADS: threads})).get(metrics.THROUGHPUT, 0)

        if not model.load.saturated or model.goals or self.endless or not (top := throughput(most)):
            return None
        return bisect_left(range(most), ENOUGH * top, lo=1, key=throughput)


def best_pair(points: list[PointResult], ample: PointResult | None) -> PointResult | None:
    """Of pools and concurrency values, the smallest that is enough, nearest the CPU count."""

    def oddness(point: PointResult) -> tuple[bool, int, bool, int]:
        pool = point.model.front
        beyond = pool.port.concurrency - point.model.machine.cpus
        return beyond < 0, abs(beyond), pool.port.wake_order != "lifo", pool.threads

    return PoolSweep(sorted(points, key=oddness), ample, "").enough


def outgrows_the_cache(point: PointResult) -> bool:
    return point[metrics.THREADS_USED].mean > cached_sets(point)


def cached_sets(point: PointResult) -> float:
    """How many threads can take turns, and keep all their data in the shared cache."""
    machine = point.model.machine
    cache = SharedCache(machine.shared_cache, machine.working_set, machine.memory_speed)
    return cache.whole if machine.working_set else math.inf


def _standing(point: PointResult) -> tuple[float, float, float]:
    mean, trouble = point[metrics.MEAN], WORSE_STATUS[point.status] + starts_badly(point) / 2
    slowness = mean.mean if mean.known else -point[metrics.THROUGHPUT].mean
    return trouble, round(point.failed / FEW_FAILURES), slowness


def _near(point: PointResult, best: PointResult, latency: Metric) -> bool:
    ratio = point[latency].mean / (best[latency].mean or math.nan)
    lost_in_noise = ratio < 1.5 and not differs(point, best, latency)
    return not ratio > LATENCY_SLACK or lost_in_noise
