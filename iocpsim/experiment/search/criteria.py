"""What a search can ask of a setting."""

from dataclasses import dataclass
from typing import Any

from iocpsim.experiment.dangers import foreseen
from iocpsim.experiment.points import PointResult
from iocpsim.experiment.replicate.overload import surely_overloaded
from iocpsim.experiment.targets import FEW_FAILURES, Target
from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import Outcome
from iocpsim.scenario import Model, Shortcut
from iocpsim.scenario.model.demand import Demand

from .bounds import at_best
from .trials import Trials

ENOUGH = 0.95  # of the best throughput
LATENCY_SLACK = 1.1


class Criterion:
    #: Whether a server that cannot keep up misses it for that very reason.
    lost_to_overload = True

    def rules_out(self, model: Model) -> bool:
        """With no simulation."""
        return self.lost_to_overload and surely_overloaded(model)

    def lead(self, point: PointResult) -> Estimate:
        """Positive if it is met."""
        return Estimate.around(1)


#: Missed only by a server that is overloaded or deadlocked, or whose requests fail.
KEEPS_UP = Criterion()


class FewFailures(Criterion):
    def rules_out(self, model: Model) -> bool:
        needed = model.load.steady_rate * (1 - FEW_FAILURES)
        return model.allows(Shortcut.BOUNDS) and needed >= Demand(model).capacity

    def lead(self, point: PointResult) -> Estimate:
        return Estimate.of([FEW_FAILURES - _failed(outcome) for outcome in point.outcomes])


class Goal(Criterion):
    """One of the user's own."""

    def __init__(self, target: Target) -> None:
        self.target, self.lost_to_overload = target, not target.at_least

    def rules_out(self, model: Model) -> bool:
        if surely_overloaded(model):
            return self.lost_to_overload
        return at_best(Demand(model), self.target) is not None

    def lead(self, point: PointResult) -> Estimate:
        return self.target.lead(point)


class Safe(Criterion):
    """No trial is long enough to meet the deadlock or the stall that a scenario foretells."""

    def rules_out(self, model: Model) -> bool:
        return bool(foreseen(model))


@dataclass(frozen=True)
class NearBest(Criterion):
    """In the column of `trials`. Pools are sized in turn, and each may use a part of the slack."""

    trials: Trials[Any]
    best: object
    pools: int = 1

    @property
    def threshold(self) -> float:
        return self._factor * self.trials.estimate(self.best).mean

    @property
    def _factor(self) -> float:
        return float(near_factor(self.trials.column) ** (1 / self.pools))

    def rules_out(self, model: Model) -> bool:
        if model.load.timed or not model.load.closed or not model.allows(Shortcut.BOUNDS):
            return False
        return Demand(model).capacity <= 0.97 * self.threshold  # which is itself a little noisy

    def lead(self, point: PointResult) -> Estimate:
        best = self.trials.result(self.best, len(point.outcomes))
        return lead_on_the_best(point, best, self.trials.column, self._factor)


def near_factor(column: Metric) -> float:
    return LATENCY_SLACK if column.unit == "s" else ENOUGH


def lead_on_the_best(
    point: PointResult, best: PointResult, column: Metric, factor: float
) -> Estimate:
    """Replication n of both had the same requests, so they pair up."""

    def lead(*pair: Outcome) -> float:
        if column not in pair[1].columns:  # the best deadlocked, with these requests
            return pair[0].columns[column]
        ours, theirs = (run.columns[column] for run in pair)
        if _failed(pair[0]) > _failed(pair[1]) + FEW_FAILURES:  # that is no way to be quick
            return -theirs
        if column.unit == "s":
            return factor * theirs - ours
        our_part, their_part = (1 - run.columns.get(metrics.WASTED, 0) for run in pair)
        return ours * our_part - factor * theirs * their_part

    return Estimate.of(list(map(lead, point.outcomes, best.outcomes, strict=False)))


def _failed(outcome: Outcome) -> float:
    """Where a timeout is only counted, latency tells the whole story."""
    sheds = outcome.columns.keys() & {metrics.REJECTED, metrics.ABORTED, metrics.ATTEMPTS}
    return outcome.columns[metrics.FAILED] if sheds else 0
