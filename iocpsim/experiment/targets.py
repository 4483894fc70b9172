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

from .dangers import danger
from .findings.parts import MET, MISSED, UNDECIDED, UNSETTLED
from .points import PointResult

FEW_FAILURES = 0.01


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
        figure, failed = point.figure(self.metric), point.figure(metrics.FAILED)
        if not figure.known:  # it may still have its ends
            figure = figure._replace(mean=(figure.low + figure.high) / 2)
        if figure.known:
            leads = [self._lead(figure, self.value)]
        elif point.typical[0].latencies:
            leads = [Estimate.around(0, math.inf)]
        else:  # it is overloaded or deadlocked
            return Estimate.around(-1)
        if self.slower and (failed.mean > 0 or not figure.known):
            leads.append(self._lead(self._share_too_slow(point), self.slower))
        elif self.metric.unit == "s" and point.failed > FEW_FAILURES:
            leads.append(self._lead(failed, FEW_FAILURES))
        return Estimate(*map(min, zip(*leads, strict=True)))

    def _lead(self, figure: Estimate, allowed: float) -> Estimate:
        if not (allowed or figure.mean):  # no run could show more than that none failed
            return Estimate.around(0)
        mean, low, high = ((x - allowed) / (allowed or FEW_FAILURES) for x in figure)
        return Estimate(mean, low, high) if self.at_least else Estimate(-mean, -high, -low)

    def is_met_by(self, figure: Estimate) -> bool:
        return self._lead(figure, self.value).low >= 0

    def _share_too_slow(self, point: PointResult) -> Estimate:
        """A request that failed counts as too slow."""
        shares, counts = zip(*map(self._share_over, point.typical), strict=True)
        return Estimate.of_amounts(shares, counts if all(counts) else None, most=1)

    def _share_over(self, outcome: Outcome) -> tuple[float, int]:
        latencies = Pooled([outcome.latencies.get(self.metric.owner, "")])
        lost = sum(outcome.columns.get(name, 0) for name in (metrics.REJECTED, metrics.ABORTED))
        slower = lost + (1 - lost) * latencies.share_slower(self.value)
        return max(slower, outcome.columns.get(metrics.FAILED, 0)), latencies.counts[0]

    def ruling(self, point: PointResult) -> str:
        lead = self.lead(point)
        return MET if lead.low >= 0 else MISSED if lead.high < 0 else UNDECIDED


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
        lead = target.lead(point)
        return lead.mean / max(1e-3, lead.ci95), lead.mean

    return min(targets, key=sureness)


def ruling(point: PointResult) -> str:
    """On all of a point's goals; empty if it has none."""
    if not (rulings := {target.ruling(point) for target in targets_of(point.model)}):
        return ""
    if MISSED in rulings or danger(point):
        return MISSED
    return MET if rulings == {MET} and point.is_settled else UNDECIDED


def obstacle(point: PointResult) -> str:
    return danger(point) or ("" if point.is_settled else UNSETTLED)


def passes(point: PointResult) -> bool:
    """The one rule of `run --strict`, which every answer of `size` must meet."""
    return point.status == OK and not obstacle(point) and ruling(point) in (MET, "")
