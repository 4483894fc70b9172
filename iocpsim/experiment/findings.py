"""The judgements that a verdict puts into words."""

from bisect import bisect_left

from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.metrics import Metric
from iocpsim.scenario import THREADS, Setup, trial

from .exact import exact
from .points import PointResult
from .search.goals import ENOUGH, LATENCY_SLACK, NearBest


def latency_column(points: list[PointResult], kind: str = "") -> Metric:
    """p99 where every point that has a latency has enough samples for one, else the mean."""
    mean, p99 = metrics.MEAN.of(kind), metrics.P99.of(kind)
    return p99 if all(result[p99].known for result in points if result[mean].known) else mean


def exact_fewest(setup: Setup, most: int) -> int | None:
    def throughput(threads: int) -> float:
        return exact(trial(setup, {THREADS: threads})).get(metrics.THROUGHPUT, 0)

    if not setup.load.saturated or not (top := throughput(most)):
        return None
    return bisect_left(range(most), ENOUGH * top, lo=1, key=throughput)


def near_the_best(result: PointResult, best: PointResult) -> bool | None:
    """None if it is too close to call. Replication n has the same requests at both."""
    lead = Estimate.of(list(map(NearBest().lead, result.typical, best.typical)))
    return lead.mean > 0 if result is best or abs(lead.mean) > lead.ci95 else None


def first_with_a_low_latency(points: list[PointResult], column: Metric) -> PointResult:
    best = min(result[column] for result in points)
    return next(
        result
        for result in points
        if result[column].mean <= LATENCY_SLACK * best.mean
        or (len(result.outcomes) > 1 and not result[column].differs_from(best))
    )
