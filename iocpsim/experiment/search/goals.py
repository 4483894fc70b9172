"""What "enough" means, to the sizing search and to a verdict."""

from iocpsim.measure import metrics
from iocpsim.measure.outcome import Outcome

ENOUGH = 0.95  # of the best throughput
LATENCY_SLACK = 1.1


class Goal:
    column = metrics.THROUGHPUT  # what is reported, and what ranks settings
    cautious = True  # whether a setting that stays too close to call has failed

    def __init__(self, value: float = 0) -> None:
        self.value = value
        self.changes: dict[str, object] = {}  # to the scenario, in each trial

    def lead(self, outcome: Outcome, best: Outcome) -> float:
        """Positive if one replication meets the goal. `best` had the same requests."""
        return 1

    def threshold(self, best: float) -> float:
        """The goal as a value of `column`."""
        return self.value


class KeepUp(Goal):
    """Met by any server that is neither overloaded nor deadlocked."""


class NearBest(Goal):
    cautious = False

    def lead(self, outcome: Outcome, best: Outcome) -> float:
        return outcome.columns[self.column] - self.threshold(best.columns[self.column])

    def threshold(self, best: float) -> float:
        return ENOUGH * best


class NearBestLatency(NearBest):
    """For a timed load that sends what it sends: only latency tells pools apart."""

    column = metrics.MEAN

    def lead(self, outcome: Outcome, best: Outcome) -> float:
        return -super().lead(outcome, best)

    def threshold(self, best: float) -> float:
        return LATENCY_SLACK * best


class P99Within(Goal):
    """Judged by the share of slower requests: a short run's own p99 is biased low."""

    column = metrics.P99

    def __init__(self, time: int) -> None:
        super().__init__(time / 1e9)
        self.changes = {"load.timeout": f"{time}ns"}

    def lead(self, outcome: Outcome, best: Outcome) -> float:
        return 0.01 - outcome.columns[metrics.TIMEOUT_SHARE]
