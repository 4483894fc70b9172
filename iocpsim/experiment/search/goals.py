"""What "enough" means, to the sizing search and to a verdict."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from iocpsim.experiment import wording
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import Outcome
from iocpsim.scenario import Setup, format_time

ENOUGH = 0.95  # of the best throughput
LATENCY_SLACK = 1.1


class Goal(Protocol):
    @property
    def column(self) -> Metric:
        """What is reported, and what ranks settings."""

    @property
    def cautious(self) -> bool:
        """Whether a setting that stays too close to call has failed."""

    def trial(self, setup: Setup) -> Setup:
        """What to simulate for a candidate."""

    def lead(self, outcome: Outcome, best: Outcome) -> float:
        """Positive if one replication meets the goal. `best` had the same requests."""

    def threshold(self, best: float) -> float:
        """The goal as a value of `column`."""

    def __str__(self) -> str: ...


class NearBest:
    column = metrics.THROUGHPUT
    cautious = False

    def trial(self, setup: Setup) -> Setup:
        return setup

    def lead(self, outcome: Outcome, best: Outcome) -> float:
        return outcome.columns[self.column] - self.threshold(best.columns[self.column])

    def threshold(self, best: float) -> float:
        return ENOUGH * best

    def __str__(self) -> str:
        return f"reaches {ENOUGH:.0%} of the best throughput"


class NearBestLatency(NearBest):
    """For a timed load that sends what it sends: only latency tells pools apart."""

    column = metrics.MEAN

    def lead(self, outcome: Outcome, best: Outcome) -> float:
        return -super().lead(outcome, best)

    def threshold(self, best: float) -> float:
        return LATENCY_SLACK * best

    def __str__(self) -> str:
        return f"is within {LATENCY_SLACK - 1:.0%} of the best mean latency"


class KeepUp(NamedTuple):
    """Met by any server that is neither overloaded nor deadlocked."""

    rate: float
    column: Metric = metrics.THROUGHPUT
    cautious: bool = True

    def trial(self, setup: Setup) -> Setup:
        return setup

    def lead(self, outcome: Outcome, best: Outcome) -> float:
        return 1

    def threshold(self, best: float) -> float:
        return self.rate

    def __str__(self) -> str:
        return f"keeps up with {wording.quantity(self.column, self.rate)}"


class P99Within(NamedTuple):
    """Judged by the share of slower requests: a short run's own p99 is biased low."""

    time: int
    column: Metric = metrics.P99
    cautious: bool = True

    def trial(self, setup: Setup) -> Setup:
        load = setup.load.model_copy(update={"timeout": self.time})
        return setup.model_copy(update={"load": load})

    def lead(self, outcome: Outcome, best: Outcome) -> float:
        return 0.01 - outcome.columns[metrics.TIMEOUT_SHARE]

    def threshold(self, best: float) -> float:
        return self.time / 1e9

    def __str__(self) -> str:
        return f"keeps p99 within {format_time(self.time / 1e9)}"
