"""The result at one point of a sweep: its replications, combined."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import zip_longest
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.histogram import Pooled
from iocpsim.measure.metrics import Metric, Pooling
from iocpsim.measure.outcome import CUT_SHORT, DEADLOCKED, OK, OVERLOADED, Outcome
from iocpsim.scenario import Point

from .exact import exact
from .findings.parts import UNDECIDED
from .rare import Rarities

_LATENCIES = (metrics.MEAN, *metrics.PERCENTILES)
_FAILURES = (metrics.FAILED, metrics.REJECTED, metrics.ABORTED, metrics.TIMEOUT_SHARE)
_AS_FULL = 0.95


class PointResult:
    """`result[metrics.P99]` is that column's estimate."""

    def __init__(self, point: Point, outcomes: Sequence[Outcome]) -> None:
        self.point = point
        self.model = point.model
        self.outcomes = outcomes
        self.status = _status(outcomes, self.model.load.timed)
        # A timed load has its latencies whether or not it ends falling behind.
        every = self.model.load.timed and self.status in (OK, OVERLOADED)
        self.typical = [outcome for outcome in outcomes if every or outcome.status == self.status]
        self._as_seen: dict[str, Estimate] = {}
        self._estimates: dict[str, Estimate] = {}

    def __getitem__(self, column: str) -> Estimate:
        if column not in self._estimates:
            self._estimates[column] = self._estimate(metrics.named(column))
        return self._estimates[column]

    def figure(self, name: Metric) -> Estimate:
        """As `[]`, but where no request can fail, none does and all that finish are goodput."""
        if name not in self.typical[0].columns and self.status != DEADLOCKED:
            if name == metrics.FAILED and not self.model.load.timeout:
                return Estimate.around(0)
            if name == metrics.GOODPUT:
                return self[metrics.THROUGHPUT]
        return self[name]

    def _estimate(self, column: Metric) -> Estimate:
        seen = self._seen(column)
        if column.base in _LATENCIES:
            possible = seen.reaching(seen.mean, self._highest(column))
            return possible._replace(mean=math.nan) if self.hides(column) else possible
        if column.backlog and self.hides(metrics.MEAN):
            return Estimate()
        if column in (metrics.THROUGHPUT, metrics.GOODPUT) and self.model.load.closed:
            thinking, mean = self.model.load.think.moments.mean / 1e9, self._seen(metrics.MEAN).mean
            slowdown = (self._highest(metrics.MEAN) + thinking) / (mean + thinking or math.nan)
            return seen.reaching(seen.mean / slowdown, seen.mean)
        return seen

    def hides(self, latency: Metric) -> bool:
        """Whether what the runs seldom or never met could outweigh all that they did."""
        if latency.base not in _LATENCIES:
            return False
        seen = self._seen(latency)
        return self._highest(latency) > 2 * max(seen.mean, seen.high, 0)

    def _highest(self, latency: Metric) -> float:
        """That it could be, with all that the runs may have missed."""
        seen, kind = self._seen(latency), latency.owner
        if not seen.known:
            return math.nan
        if latency.base == metrics.MEAN:
            return seen.mean + self.rarities.missing_from_the_mean(kind)
        slower, least = metrics.PERCENTILES[latency.base], max(seen.mean, seen.high)
        return self.rarities.highest_percentile(self.latencies(kind), slower, least, kind)

    def _seen(self, column: Metric) -> Estimate:
        if column not in self._as_seen:
            self._as_seen[column] = self._pooled(column)
        return self._as_seen[column]

    def _pooled(self, column: Metric) -> Estimate:
        pooling, kind = column.pooling, column.owner
        if pooling is Pooling.LATENCIES:
            return self.latencies(kind).percentile(metrics.PERCENTILES[column.base])
        if column.base == metrics.MEAN and kind:
            return self.latencies(kind).mean()
        values = self._values(column)
        if pooling is Pooling.LARGEST:
            return Estimate(float(np.fmax.reduce(values)))
        weighted = pooling is not Pooling.EVENLY and self.status != DEADLOCKED
        weights = self._values(pooling.value) if weighted else None
        seen = Estimate.of_amounts(values, weights, 1 if column.unit == "%" else math.inf)
        controlled = any(metrics.PLAIN_THROUGHPUT in run.columns for run in self.typical)
        if controlled and column in (metrics.THROUGHPUT, metrics.MEAN):
            never_met = 3 * seen.mean / self.requests  # by the rule of three
            return seen.reaching(seen.mean - never_met, seen.mean + never_met)
        if column in _FAILURES and self.requests and not self.model.load.timed:
            return seen.reaching(seen.mean, min(1, 3 / self.requests))  # even if none was seen
        return seen

    @cached_property
    def requests(self) -> float:
        """That were measured, in all."""
        return sum(outcome.columns.get(metrics.REQUESTS, 0) for outcome in self.typical)

    @cached_property
    def rarities(self) -> Rarities:
        return Rarities(self.model, self.requests, len(self.typical))

    def _values(self, column: str) -> list[float]:
        name = metrics.named(column)
        return [outcome.columns.get(name, math.nan) for outcome in self.typical]

    def latencies(self, kind: str) -> Pooled:
        return Pooled([outcome.latencies.get(kind, "") for outcome in self.typical])

    @property
    def failed(self) -> float:
        """The share of requests that got no answer in time, where clients or the server give up."""
        return self[metrics.FAILED].mean if self.model.sheds and self[metrics.FAILED].known else 0

    @cached_property
    def still_growing(self) -> bool:
        return self.status == OK and any(outcome.still_growing for outcome in self.typical)

    @cached_property
    def is_settled(self) -> bool:
        """Whether the runs were long enough to show what the user asks about."""
        limits = {metrics.by_short_name(name): x for name, x in self.model.goals.items()}
        if not limits or any(name.unit != "s" for name in limits):  # no limit then bounds a stall
            limits = {metrics.P99: 0} | (limits or {metrics.MEAN: 0})
        hidden = (self.hides(name) and not self[name].high <= x for name, x in limits.items())
        return not (self.still_growing or any(hidden))

    @property
    def reported_status(self) -> str:
        return UNDECIDED if self.status == OK and not self.is_settled else self.status

    @cached_property
    def fullness(self) -> dict[str, float]:
        """The share in use of each thing that can run short."""
        names = dict.fromkeys(name for outcome in self.typical for name in outcome.fullness)
        return {name: fmean(o.fullness.get(name, 0) for o in self.typical) for name in names}

    @property
    def limited_by(self) -> str:
        """What is fullest. Of several that are about as full, the first fills the others."""
        if self.status == DEADLOCKED:
            return "a deadlock"
        most = max(self.fullness.values(), default=0)
        return next((name for name, x in self.fullness.items() if x >= _AS_FULL * most), "")

    @cached_property
    def exact(self) -> dict[Metric, float]:
        return exact(self.model) if self.status == OK else {}

    @property
    def thread_shares(self) -> list[float]:
        """Each thread's share of the packets, the busiest first."""
        ranks = zip_longest(*(outcome.thread_shares for outcome in self.typical), fillvalue=0.0)
        return [sum(shares) / len(shares) for shares in ranks]

    @cached_property
    def course(self) -> dict[str, NDArray[np.float64]]:
        """A timed load's rows of over-time.csv, averaged over the replications; empty if steady."""
        runs = [outcome.series for outcome in self.typical if outcome.series]
        edges = np.array(max((run[metrics.TIME] for run in runs), key=max, default=[]))
        edges = np.unique(edges)
        if len(edges) < 2:
            return {}
        totals = {
            name: np.mean([np.interp(edges, run[metrics.TIME], run[name]) for run in runs], axis=0)
            for name in runs[0]
        }
        course = {name: np.diff(total) / np.diff(edges) for name, total in totals.items()}

        def held(run: dict[str, list[float]], name: str) -> NDArray[np.float64]:
            """A replication that has ended keeps the level that it had."""
            levels = np.diff(run[name]) / np.diff(run[metrics.TIME]).clip(1e-12)
            return np.asarray(levels[np.searchsorted(run[metrics.TIME][1:-1], edges[:-1], "right")])

        for name in [n for n in totals if metrics.named(n).base in (metrics.THREADS, metrics.GOAL)]:
            course[name] = np.mean([held(run, name) for run in runs], axis=0)
        if log := self.model.load.log:
            ended, latencies = log.latencies(self.model.timed_warmup)
            counts, sums = (np.histogram(ended, edges, weights=x)[0] for x in (None, latencies))
            if counts.any():
                course[metrics.LOGGED_MEAN] = sums / np.where(counts, counts, np.nan)
        finished = np.where(course[metrics.THROUGHPUT] > 0, course[metrics.THROUGHPUT], np.nan)
        return course | {
            metrics.TIME: (edges[:-1] + edges[1:]) / 2,
            metrics.IN_FLIGHT: (totals[metrics.IN_FLIGHT][:-1] + totals[metrics.IN_FLIGHT][1:]) / 2,
            metrics.MEAN: course[metrics.MEAN] / finished,
        }


def _status(outcomes: Sequence[Outcome], timed: bool) -> str:
    statuses = [outcome.status for outcome in outcomes]
    if DEADLOCKED in statuses:
        return DEADLOCKED
    if CUT_SHORT in statuses:
        return CUT_SHORT
    return OVERLOADED if statuses.count(OVERLOADED) > timed * (len(statuses) - 1) / 2 else OK


def difference(this: PointResult, that: PointResult, column: Metric) -> Estimate:
    """Replication by replication, since the nth of each had the same requests.

    Times vary by factors, so theirs is the difference of their logarithms.
    """
    differences = []
    for runs in zip(this.outcomes, that.outcomes, strict=False):
        ours, theirs = (run.columns.get(column, math.nan) for run in runs)
        if column.unit == "s":
            ours, theirs = (math.log(time) if time > 0 else math.nan for time in (ours, theirs))
        differences.append(ours - theirs)
    return Estimate.of(differences)


def differs(this: PointResult, that: PointResult, column: Metric) -> int:
    """1 or -1 if this is surely higher or lower, and otherwise 0."""
    ours, theirs = this.figure(column), that.figure(column)
    sign = int(ours.mean > theirs.mean) - int(ours.mean < theirs.mean)
    sure = ours.differs_from(theirs) or difference(this, that, column).sign == sign
    return sign if sure else 0


def grouped(points: Iterable[PointResult], along: int) -> list[list[PointResult]]:
    """Points that differ only on the axis with index `along`."""
    groups: dict[tuple[int, ...], list[PointResult]] = {}
    for result in points:
        levels = result.point.levels
        groups.setdefault(levels[:along] + levels[along + 1 :], []).append(result)
    return list(groups.values())


def spread[Item](items: Sequence[Item], most: int) -> list[Item]:
    """At most `most` items, evenly from the first to the last."""
    if len(items) <= most:
        return list(items)
    return [items[round(index * (len(items) - 1) / (most - 1 or 1))] for index in range(most)]
