"""The user's goals, and whether a point meets them."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.histogram import Pooled
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import OK, Outcome
from iocpsim.scenario import Model

from .findings.parts import MET, MISSED, UNDECIDED
from .points import PointResult

FEW_FAILURES = 0.01
_FAR_OVER = 20  # times a goal: chance does that once in as many tries, at most


class Target(NamedTuple):
    """One of a scenario's `goals`."""

    metric: Metric
    value: float

    @property
    def at_least(self) -> bool:
        return self.metric.unit == "/s"

    @property
    def slower(self) -> float:
        """For a percentile, the share of requests that may take longer; otherwise 0."""
        return metrics.PERCENTILES.get(self.metric.base, 0)

    def lead(self, point: PointResult) -> Estimate:
        """Positive if it is met, as a share of what is allowed."""
        value, allowed, known = (
            point.figure(self.metric),
            self.value,
            point.figure(self.metric).known,
        )
        if self.slower:  # a short run's own percentile is biased low
            value, allowed = self.share_over(point), self.slower
        elif self.metric.unit == "s" and point.failed > FEW_FAILURES:
            value, allowed = point[metrics.FAILED], FEW_FAILURES
        if not value.known:
            return Estimate(0, math.inf) if point.status == OK else Estimate(-1, 0)
        scale = allowed or FEW_FAILURES
        lead = (value.mean - allowed if self.at_least else allowed - value.mean) / scale
        doubt = value.ci95 / scale if known or lead < 0 else math.inf
        # By Markov's inequality, however much the replications differ.
        far_over = allowed and not self.at_least and value.mean >= _FAR_OVER * allowed
        return Estimate(lead, min(doubt, -lead / 2) if far_over else doubt)

    def share_over(self, point: PointResult) -> Estimate:
        """A request that failed counts as too slow."""
        shares, counts = zip(*map(self._share_over, point.typical), strict=True)
        return Estimate.of(shares, counts if all(counts) else None)

    def _share_over(self, outcome: Outcome) -> tuple[float, int]:
        latencies = Pooled([outcome.latencies.get(self.metric.owner, "")])
        rejected, failed = (outcome.columns.get(n, 0) for n in (metrics.REJECTED, metrics.FAILED))
        slower = rejected + (1 - rejected) * latencies.share_slower(self.value)
        return max(slower, failed), latencies.counts[0]

    def ruling(self, point: PointResult) -> str:
        lead, doubt = self.lead(point)
        return MET if lead >= doubt else MISSED if lead < -doubt else UNDECIDED


def targets_of(model: Model) -> list[Target]:
    return [Target(metrics.by_short_name(name), value) for name, value in model.goals.items()]


def helped_by_threads(model: Model) -> list[Target]:
    """One idle thread would meet the rest: a saturated load's latency starts at the dequeue."""
    saturated = model.load.saturated
    return [
        t for t in targets_of(model) if t.at_least or not (saturated or t.metric == metrics.CPU)
    ]


def main_target(targets: Iterable[Target]) -> Target:
    """The one that ranks settings: a latency, if they name one."""
    return min(targets, key=lambda each: (each.metric.unit != "s", not each.at_least))


def tightest(targets: Iterable[Target], point: PointResult) -> Target:
    """The one most surely missed, or else least surely met."""

    def sureness(target: Target) -> tuple[float, float]:
        lead, doubt = target.lead(point)
        return lead / max(1e-3, doubt), lead

    return min(targets, key=sureness)


def ruling(point: PointResult) -> str:
    """On all of a point's goals; empty if it has none."""
    rulings = {target.ruling(point) for target in targets_of(point.model)}
    return next((each for each in (MISSED, UNDECIDED, MET) if each in rulings), "")
