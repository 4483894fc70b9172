"""What "enough" means, to the sizing search and to a verdict."""

from collections.abc import Mapping

from iocpsim.experiment.points import PointResult
from iocpsim.experiment.targets import FEW_FAILURES, Target, tightest
from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.outcome import Outcome
from iocpsim.scenario.model.sources import Kind

ENOUGH = 0.95  # of the best throughput
LATENCY_SLACK = 1.1


class Goal:
    column = metrics.THROUGHPUT  # what is reported, and what ranks settings
    cautious = True  # whether a setting that stays too close to call has failed
    requests = 6_000  # in a replication, if the steps vary no more than an exponential does

    def __init__(self, value: float = 0) -> None:
        self.value = value

    def lead(self, point: PointResult, best: PointResult) -> Estimate:
        """Positive if it is met. Replication n of both had the same requests, so they pair up."""
        return Estimate.of(list(map(self._lead, point.outcomes, best.outcomes, strict=False)))

    def _lead(self, outcome: Outcome, best: Outcome) -> float:
        raise NotImplementedError

    def threshold(self, best: float) -> float:
        """The goal as a value of `column`."""
        return self.value


class KeepUp(Goal):
    """Met by any server that is neither overloaded nor deadlocked, and fails few requests."""

    def _lead(self, outcome: Outcome, best: Outcome) -> float:
        return FEW_FAILURES - _failed(outcome)


class NearBest(Goal):
    cautious = False

    def __init__(self, pools: int = 1) -> None:
        super().__init__()
        self._root = 1 / pools  # pools are sized in turn, and each may use its part of the slack

    def _lead(self, outcome: Outcome, best: Outcome) -> float:
        ours, theirs = (
            run.columns[self.column] * (1 - run.columns.get(metrics.WASTED, 0))
            for run in (outcome, best)
        )
        return -theirs if _fails_more(outcome, best) else ours - self.threshold(theirs)

    def threshold(self, best: float) -> float:
        return float(ENOUGH**self._root * best)


class NearBestLatency(NearBest):
    """For a timed load that sends what it sends: only latency tells pools apart."""

    column = metrics.MEAN
    cautious = True  # a few replications tend to miss the rare long backlogs

    def _lead(self, outcome: Outcome, best: Outcome) -> float:
        ours, theirs = outcome.columns[self.column], best.columns[self.column]
        return -theirs if _fails_more(outcome, best) else self.threshold(theirs) - ours

    def threshold(self, best: float) -> float:
        return float(LATENCY_SLACK**self._root * best)


class Stated(Goal):
    """The user's own. A latency ranks settings, if they name one."""

    def __init__(self, targets: list[Target], kinds: Mapping[str, Kind]) -> None:
        self.targets = targets
        self.main = min(targets, key=lambda each: (each.metric.unit != "s", not each.at_least))
        super().__init__(self.main.value)
        self.column = self.main.metric
        for target in targets:
            tail = min(150 / target.slower, 60_000) if target.slower else 0
            seen = max(tail, Goal.requests) / (
                kinds[target.metric.owner].share or 1 if target.metric.owner else 1
            )
            self.requests = max(self.requests, round(min(seen, 150_000)))

    def lead(self, point: PointResult, best: PointResult) -> Estimate:
        return tightest(self.targets, point).lead(point)


def _fails_more(outcome: Outcome, best: Outcome) -> bool:
    """Turning requests away is no way to be quick."""
    return _failed(outcome) > _failed(best) + FEW_FAILURES


def _failed(outcome: Outcome) -> float:
    """Where a timeout is only counted, latency tells the whole story."""
    sheds = outcome.columns.keys() & {metrics.REJECTED, metrics.ATTEMPTS}
    return outcome.columns[metrics.FAILED] if sheds else 0
