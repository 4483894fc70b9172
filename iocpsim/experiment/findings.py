"""The judgements that a verdict puts into words. None rests on what noise could do."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import DEADLOCKED, OK, OVERLOADED
from iocpsim.scenario import THREADS, Demand, Setup, limits, trial
from iocpsim.scenario.spec.demand import LOAD, POOL, computing, of_pool
from iocpsim.scenario.spec.steps import timed

from .exact import exact
from .points import PointResult
from .search.goals import ENOUGH, FEW_FAILURES, LATENCY_SLACK, NearBest

_WORSE_STATUS = {OK: 0, OVERLOADED: 1, DEADLOCKED: 2}
_FIRST = (metrics.THROUGHPUT, metrics.FAILED)
_MINOR = (
    metrics.SWITCHES,
    metrics.THREADS_USED,
    metrics.THREADS_MAX,
)  # causes, not what users feel


class PoolSweep:
    """Pools of several sizes, smallest first, judged against what the server could do."""

    def __init__(self, tried: list[PointResult], ample: PointResult | None) -> None:
        self.tried, self.largest = tried, tried[-1]
        load = self.largest.setup.load
        self.key = self.largest.setup.key(THREADS)
        self.by_throughput = bool(load.saturated or load.clients)
        candidates = [*tried, ample] if ample else tried
        if self.by_throughput:
            self.best = max(candidates, key=lambda p: p[metrics.THROUGHPUT].mean)
        else:
            self.best = min(candidates, key=_standing)
        demand = Demand(self.largest.setup, limits.THREADS)
        #: Nothing but its size limits this server, so it has no best.
        self.endless = bool(load.saturated) and demand.scarcest == of_pool(POOL, demand.setup.focus)
        self.wait_ratio = demand.total / demand.cpu - 1 if demand.cpu else math.inf

    def share(self, point: PointResult) -> float:
        return point[metrics.THROUGHPUT].mean / (self.best[metrics.THROUGHPUT].mean or math.inf)

    def is_enough(self, point: PointResult) -> bool | None:
        """None if it is too close to call."""
        if point.status != OK or self.endless or not point[metrics.THROUGHPUT].mean:
            return False
        if point.failed > self.best.failed + FEW_FAILURES:
            return False
        if not self.by_throughput:
            settled = all(_near(point[n], self.best[n]) for n in (metrics.MEAN, metrics.P99))
            return settled and not starts_badly(point)
        # Replication n has the same requests at every pool size, so they are compared in pairs.
        lead = Estimate.of(list(map(NearBest().lead, point.typical, self.best.typical)))
        return lead.mean > 0 if point is self.best or abs(lead.mean) > lead.ci95 else None

    @cached_property
    def enough(self) -> PointResult | None:
        return next(filter(self.is_enough, self.tried), None)

    @property
    def double(self) -> PointResult | None:
        """The pool of the 2x rule."""
        fixed = [p for p in self.tried if not (p.setup.pool.can.grows or p.setup.pools)]
        return next((p for p in fixed if p.setup.pool.threads == 2 * p.setup.machine.cpus), None)

    @property
    def exact_fewest(self) -> int | None:
        setup, most = (
            self.best.setup,
            max(self.best.setup.pool.threads, self.largest.setup.pool.threads),
        )

        def throughput(threads: int) -> float:
            return exact(trial(setup, {THREADS: threads})).get(metrics.THROUGHPUT, 0)

        if not setup.load.saturated or self.endless or not (top := throughput(most)):
            return None
        return bisect_left(range(most), ENOUGH * top, lo=1, key=throughput)


def _standing(point: PointResult) -> tuple[float, float, float]:
    mean, trouble = point[metrics.MEAN], _WORSE_STATUS[point.status] + starts_badly(point) / 2
    slowness = mean.mean if mean.known else -point[metrics.THROUGHPUT].mean
    return trouble, round(point.failed / FEW_FAILURES), slowness


def _near(latency: Estimate, best: Estimate) -> bool:
    lost_in_noise = latency.mean - best.mean <= latency.ci95 + best.ci95 < 0.5 * best.mean
    return not latency.mean > LATENCY_SLACK * best.mean or lost_in_noise


def starts_badly(point: PointResult) -> bool:
    """Whether a pool that grows is much slower from cold than it ever is once it has settled."""
    slower = point[metrics.COLD_LONGEST].mean > 1.5 * point[metrics.LONGEST].mean
    return slower and not point.setup.load.saturated and point[metrics.CAUGHT_UP].mean > 0


def trouble(point: PointResult) -> str:
    """What limits it or, if it keeps up, what a good part of its latency is spent waiting for."""
    if point.limited_by != LOAD:
        return point.limited_by
    return next((cause for cause, share in point.delays.items() if share >= 0.2), LOAD)


def long_bursts_fill_the_gate(point: PointResult) -> bool:
    """Whether short requests queue behind a few computations that outlast a quantum."""
    setup = point.setup
    times = [s.time for k in setup.handler.values() for s in timed(k.steps) if s.effect.computes]
    long = max((time.moments.long for time in times), default=0) > 2 * setup.machine.quantum
    gated = min(setup.port.concurrency, setup.pool.most) < 4 * setup.machine.cpus
    return long and gated and point.status == OK and point.demand.variability(computing) > 3


def roomy_minimum(setup: Setup) -> int:
    """The threads that the load keeps busy, and room for three standard deviations more."""
    busy = Demand(setup, limits.THREADS).busy_threads
    most = (setup.load.clients or limits.THREADS) + setup.machine.cpus
    return math.ceil(min(busy + 3 * math.sqrt(busy), most))


def _differ(this: PointResult, that: PointResult, name: Metric) -> bool:
    """By more than noise, and by enough to care."""
    ours, theirs = this[name], that[name]
    least = 0.015 if name == metrics.THROUGHPUT else 0.05 if name.unit == "s" else 0.1
    gap = abs(ours.mean - theirs.mean)
    tiny = gap < {"%": 0.002, "": 0.05}.get(name.unit, 0)
    return ours.differs_from(theirs) and gap > least * min(ours.mean, theirs.mean) and not tiny


def changes(this: PointResult, that: PointResult) -> list[Metric]:
    """What differs, the largest change first."""

    def size(name: Metric) -> float:
        floor = 0.05 * (name.unit in ("%", "")) + 1e-12
        change = abs(math.log((this[name].mean + floor) / (that[name].mean + floor)))
        return change * (0.05 if name in _MINOR else 1e6 if name in _FIRST else 1)

    found = [name for name in _comparable(this, that) if _differ(this, that, name)]
    return sorted(found, key=size, reverse=True)


def _comparable(this: PointResult, that: PointResult) -> Iterator[Metric]:
    if this.setup.sheds or that.setup.sheds:  # then not all that is finished is any use
        retry = this.setup.load.retries is not None or that.setup.load.retries is not None
        yield from (metrics.FAILED, metrics.GOODPUT if retry else metrics.THROUGHPUT)
    else:
        yield from (metrics.THROUGHPUT, metrics.TIMEOUT_SHARE)
    yield from (metrics.MEAN, metrics.CPU)
    yield from (metrics.OVERHEAD, metrics.SWITCHES)
    grow = this.setup.pool.can.grows and that.setup.pool.can.grows
    if this.setup.pool.can.reuses_threads and that.setup.pool.can.reuses_threads:
        yield metrics.THREADS_MAX if grow else metrics.THREADS_USED
    if not (this.setup.load.saturated or that.setup.load.saturated):
        yield metrics.P99
        kinds = filter(None, this.setup.handler) if len(this.setup.handler) > 1 else ()
        yield from (name.of(kind) for kind in kinds for name in (metrics.MEAN, metrics.P99))


def rank(this: PointResult, that: PointResult) -> int:
    """1 if this serves its clients better, -1 if worse, 0 if alike or in some ways each."""
    if this.status != that.status:
        return 1 if _WORSE_STATUS[this.status] < _WORSE_STATUS[that.status] else -1
    changed = changes(this, that)
    if abs(this.failed - that.failed) > FEW_FAILURES and this.setup.sheds != that.setup.sheds:
        ours, theirs = (
            p[metrics.FAILED].mean if p[metrics.FAILED].known else 0 for p in (this, that)
        )
        return 1 if ours < theirs else -1
    if metrics.FAILED in changed:
        return 1 if this[metrics.FAILED].mean < that[metrics.FAILED].mean else -1
    if metrics.THROUGHPUT in changed:
        return 1 if this[metrics.THROUGHPUT].mean > that[metrics.THROUGHPUT].mean else -1
    # A saturated load's latency leaves out the queue, so a lower one serves nobody sooner.
    felt = (metrics.TIMEOUT_SHARE, metrics.MEAN, metrics.P99) * (not this.setup.load.saturated)
    decisive = [name for name in changed if name in felt] or [n for n in changed if n.base in felt]
    signs = {1 if this[name].mean < that[name].mean else -1 for name in decisive}
    return sum(signs)


def best_of(points: list[PointResult], preferred: PointResult) -> PointResult:
    """`preferred`, unless others are clearly better; then the first that none is better than."""
    better = [point for point in points if rank(point, preferred) > 0] or [preferred]
    unbeaten = (p for p in better if not any(rank(other, p) > 0 for other in better))
    return next(unbeaten, better[0])


def is_an_incident(point: PointResult) -> bool:
    """Whether its load has a last phase to recover in, after another."""
    load = point.setup.load
    return point.status != DEADLOCKED and bool(load.on_until) and len(load.phases or ()) > 1


def recoveries(point: PointResult) -> list[float]:
    """The time that each replication took, leaving out those that stayed down."""
    times = (run.columns.get(metrics.RECOVERED, math.nan) for run in point.typical)
    return [time for time in times if not math.isnan(time)]


def at_the_end(point: PointResult, name: Metric) -> float:
    """A column of its course, over the last tenth of the load."""
    course, end = point.course, (point.setup.load.on_until or 0) / 1e9
    times = course[metrics.TIME]
    return float(course[name][(times > 0.9 * end) & (times < end)].mean()) if name in course else 0


def could_storm(point: PointResult) -> bool:
    """Whether retries would outrun the server for good, if a backlog ever reached the timeout."""
    load = point.setup.load
    retries = min(load.retries or 0, math.inf if load.retry_budget is None else load.retry_budget)
    unguarded = bool(retries and load.rate) and not point.setup.admission
    return unguarded and (load.rate or 0) * (1 + retries) > point.demand.capacity


def outlasts_the_timeout(point: PointResult) -> float:
    """The mean seconds of its steps in the last phase, if that alone makes most requests late."""
    own, late = point.demand.in_each_phase[-1].total, point[metrics.FAILED].mean > 0.1
    return own / 1e9 if late and own > (point.setup.load.timeout or math.inf) else 0
