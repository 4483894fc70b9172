"""What "enough" means, to the sizing search and to a verdict."""

from iocpsim.measure import metrics
from iocpsim.measure.histogram import Pooled
from iocpsim.measure.outcome import Outcome

ENOUGH = 0.95  # of the best throughput
LATENCY_SLACK = 1.1
FEW_FAILURES = 0.01


class Goal:
    column = metrics.THROUGHPUT  # what is reported, and what ranks settings
    cautious = True  # whether a setting that stays too close to call has failed

    def __init__(self, value: float = 0) -> None:
        self.value = value

    def lead(self, outcome: Outcome, best: Outcome) -> float:
        """Positive if one replication meets the goal. `best` had the same requests."""
        raise NotImplementedError

    def threshold(self, best: float) -> float:
        """The goal as a value of `column`."""
        return self.value


class KeepUp(Goal):
    """Met by any server that is neither overloaded nor deadlocked, and fails few requests."""

    def lead(self, outcome: Outcome, best: Outcome) -> float:
        return FEW_FAILURES - _failed(outcome)


class NearBest(Goal):
    cautious = False

    def __init__(self, pools: int = 1) -> None:
        super().__init__()
        self._root = 1 / pools  # pools are sized in turn, and each may use its part of the slack

    def lead(self, outcome: Outcome, best: Outcome) -> float:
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

    def lead(self, outcome: Outcome, best: Outcome) -> float:
        ours, theirs = outcome.columns[self.column], best.columns[self.column]
        return -theirs if _fails_more(outcome, best) else self.threshold(theirs) - ours

    def threshold(self, best: float) -> float:
        return float(LATENCY_SLACK**self._root * best)


class P99Within(Goal):
    """Judged by the share of slower requests: a short run's own p99 is biased low."""

    column = metrics.P99

    def lead(self, outcome: Outcome, best: Outcome) -> float:
        return 0.01 - self.share_over(outcome)

    def share_over(self, outcome: Outcome) -> float:
        """A request that failed counts as too slow."""
        slower = Pooled([outcome.latencies.get("", "")]).share_slower(self.value)
        rejected = outcome.columns.get(metrics.REJECTED, 0)
        return max(rejected + (1 - rejected) * slower, outcome.columns.get(metrics.FAILED, 0))


def _fails_more(outcome: Outcome, best: Outcome) -> bool:
    """Turning requests away is no way to be quick."""
    return _failed(outcome) > _failed(best) + FEW_FAILURES


def _failed(outcome: Outcome) -> float:
    """Where a timeout is only counted, latency tells the whole story."""
    sheds = outcome.columns.keys() & {metrics.REJECTED, metrics.ATTEMPTS}
    return outcome.columns[metrics.FAILED] if sheds else 0
