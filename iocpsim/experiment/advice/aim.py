"""What a change is judged on: whatever the user asked about."""

import math
from enum import IntEnum
from functools import lru_cache

from iocpsim.experiment.conclusions.risks import starts_badly
from iocpsim.experiment.dangers import danger
from iocpsim.experiment.findings.parts import MET, MISSED
from iocpsim.experiment.points import PointResult, difference, differs
from iocpsim.experiment.targets import FEW_FAILURES, ruling, targets_of, tightest
from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import DEADLOCKED, OK, OVERLOADED

#: A smaller gain is not worth mentioning: as a share of today's figure, by its unit.
_NOTICEABLE = {"/s": 0.02, "s": 0.04, "%": 0.04}
#: A setting that gains this much was wrong, even if there is no goal.
_WORTH_SETTING = 0.1


class Health(IntEnum):
    SOUND = 0
    AT_RISK = 1
    OVERLOADED = 2
    DEADLOCKED = 3


@lru_cache(maxsize=128)  # each trial is asked many times over
def health(point: PointResult) -> Health:
    """A timed load that ends behind still has figures to improve, so it counts as working."""
    if point.status == DEADLOCKED:
        return Health.DEADLOCKED
    if point.status == OVERLOADED and not point.model.load.timed:
        return Health.OVERLOADED
    return Health.AT_RISK if starts_badly(point) or danger(point) else Health.SOUND


def failures(point: PointResult) -> float:
    return point[metrics.FAILED].mean if point[metrics.FAILED].known else 0


class Aim:
    """The goal that is not met; or else failures; or else throughput if closed, and latency."""

    def __init__(self, today: PointResult) -> None:
        load, self.today, self.health = today.model.load, today, health(today)
        self.targets = targets_of(today.model)
        rate = metrics.GOODPUT if load.gives_up else metrics.THROUGHPUT
        self.felt = self.metric = rate if load.closed else metrics.MEAN
        unmet = [target for target in self.targets if target.ruling(today) != MET]
        fails = failures(today) > FEW_FAILURES and not (self.targets and not unmet)
        goal = tightest(unmet or self.targets, today).metric if self.targets else None
        # Where requests are turned away, the rest can be quick and the goal still be missed.
        if (
            goal
            and (today[goal].known or self.health > Health.AT_RISK)
            and not (goal.unit == "s" and today.failed > FEW_FAILURES)
        ):
            self.metric = goal
        elif fails:
            self.metric = metrics.FAILED
        self.is_troubled = bool(unmet or fails or self.health or today.reported_status != OK)
        #: Then a change that only makes it quicker is no help.
        self.is_only_at_risk = bool(self.targets and not unmet) and self.health == Health.AT_RISK

    @property
    def _better(self) -> int:
        return 1 if self.metric.unit == "/s" else -1

    def cost(self, point: PointResult, column: Metric | None = None) -> float:
        """Lower is better."""
        column = column or self.metric
        figure = point.figure(column)
        if not figure.known or health(point) > Health.AT_RISK:
            return math.inf
        return -figure.mean if column.unit == "/s" else figure.mean

    def gain(self, point: PointResult, before: PointResult, column: Metric | None = None) -> float:
        """As a share of the figure before."""
        ours, theirs = self.cost(point, column), self.cost(before, column)
        if math.inf in (ours, theirs) or not theirs:
            return 0 if ours == theirs else math.copysign(1, theirs - ours)
        return (theirs - ours) / abs(theirs)

    def harms(self, point: PointResult, before: PointResult) -> bool:
        """In anything but the figure itself."""
        met = (target for target in self.targets if target.ruling(self.today) == MET)
        fewer = self.felt.unit == "/s" and self.gain(point, before, self.felt) < -_WORTH_SETTING
        return (
            health(point) > self.health
            or failures(point) > max(FEW_FAILURES, 1.1 * failures(before), failures(self.today))
            or any(target.ruling(point) == MISSED for target in met)
            or (fewer and self.health <= Health.AT_RISK)
        )

    def effect(self, point: PointResult, before: PointResult) -> int:
        """1 if it seems to help, -1 if it seems to do harm, and otherwise 0."""
        gain, least = self.gain(point, before), _NOTICEABLE[self.metric.unit]
        if health(point) > Health.AT_RISK and self.health > Health.AT_RISK:
            return 0
        if self.harms(point, before) or (gain < -least and self.health <= Health.AT_RISK):
            return -1
        gains = gain > least and not self.is_only_at_risk
        return int(self.cost(point) < math.inf and (gains or health(point) < self.health))

    def surely_helps(self, point: PointResult, before: PointResult) -> bool:
        if self.effect(point, before) < 1 or len(point.outcomes) < 2:
            return False
        if health(point) < self.health:
            return True
        if self.gain(point, self.today) < _NOTICEABLE[self.metric.unit]:
            return False
        apart = point.figure(self.metric).differs_from(self.today[self.metric])
        return apart or differs(point, before, self.metric) == self._better

    def surely_harms(self, point: PointResult, before: PointResult) -> bool:
        sure = health(point) > self.health or differs(point, before, self.metric) == -self._better
        return sure and self.effect(point, before) < 0

    def suffices(self, point: PointResult, before: PointResult) -> bool:
        if not self.is_troubled:
            return self.gain(point, before) > _WORTH_SETTING
        if point.status != OK or health(point):
            return False
        if self.targets:
            return ruling(point) != MISSED and all(t.lead(point).mean > 0 for t in self.targets)
        return failures(point) <= FEW_FAILURES

    def is_near(self, point: PointResult, best: PointResult, before: PointResult) -> bool:
        """Whether it has nearly all that the best gains, and is nearly as good."""
        if self.effect(point, before) < 1 or health(point) > health(best):
            return False
        if self.suffices(best, before) and not self.suffices(point, before):
            return False
        for column in dict.fromkeys((self.metric, self.felt)):
            ours, least, most = (self.cost(each, column) for each in (point, best, before))
            slack = FEW_FAILURES / 5 if column == metrics.FAILED else abs(least) / 20
            if column == self.metric and least < most:
                slack = min(slack, (most - least) / 25)
            if ours > least + slack:
                return False
        return True

    def promise(self, point: PointResult, before: PointResult) -> Estimate:
        """The trials' own figure; or today's, changed as they changed it, if that is surer."""
        own, today = point.figure(self.metric), self.today.figure(self.metric)
        if self.metric.unit == "s" and today.mean > 0:
            change = difference(point, before, self.metric)
            scaled = today.mean * math.exp(change.mean)
            factor = math.exp(min(math.hypot(change.ci95, today.ci95 / today.mean), 20))
            if scaled * (factor - 1 / factor) < own.high - own.low:
                return Estimate(scaled, scaled / factor, scaled * factor)
        return own

    def meets_goals(self, point: PointResult, before: PointResult) -> bool:
        """Surely, and with the whole of the interval that is promised."""
        promise, own = (
            self.promise(point, before),
            (t for t in self.targets if t.metric == self.metric),
        )
        return ruling(point) == MET and all(target.is_met_by(promise) for target in own)
