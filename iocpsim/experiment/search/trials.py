"""The noisy boundary between the settings that meet a goal and those that miss it."""

import math
from collections.abc import Callable

from iocpsim.experiment.execute.runner import Runner
from iocpsim.experiment.points import PointResult
from iocpsim.measure.outcome import OK, OVERLOADED, Outcome
from iocpsim.scenario import Demand, Model, Point

from .bounds import overloaded_outcome
from .goals import Goal

#: A setting gets more replications only while it is too close to the goal to call.
REPLICATIONS = (4, 8, 16)


class Trials[Setting]:
    """Replication n has the same requests at every setting, so comparisons are made in pairs."""

    _margin = 1  # in intervals, by which a setting must lead to pass before its last replications

    def __init__(self, model: Model, goal: Goal, runner: Runner) -> None:
        self.model, self.goal, self._runner = model, goal, runner
        self.trials: dict[Setting, list[Outcome]] = {}
        # A mean needs more requests in step with their variance; a share over a goal, far fewer.
        variability = min(max(1, Demand(model).variability()), 10)
        self.requests = round(
            max(
                min(goal.requests, Goal.requests) * variability,
                goal.requests * variability ** (1 / 3),
            )
        )

    def trial(self, setting: Setting) -> Model:
        raise NotImplementedError

    def _baseline(self, setting: Setting) -> Setting:
        """What it is judged against."""
        return setting

    def _stages(self, setting: Setting) -> tuple[int, ...]:
        return REPLICATIONS

    @property
    def _window(self) -> dict[str, object]:
        return self.model.measuring(self.requests)

    @property
    def requests_simulated(self) -> int:
        return sum(
            sum(outcome.simulated for outcome in outcomes) + max(o.probed for o in outcomes)
            for outcomes in self.trials.values()
        )

    def meets(self, setting: Setting, surely: bool = False) -> bool:
        surely = surely or self.goal.cautious
        against, stages = self._baseline(setting), self._stages(setting)
        for replications in stages:
            self.sample([setting, against], replications)
            if self.failure(setting):
                return False
            lead = self.goal.lead(self.result(setting), self.result(against))
            # Too small a lead to clear the interval, even once the last replications narrow it.
            hopeless = surely and lead.mean < lead.ci95 * replications / stages[-1]
            # Near saturation a few replications tend to miss the rare long backlogs.
            clear = lead.mean >= lead.ci95 * (3 if surely else self._margin)
            if clear or hopeless or lead.mean < -lead.ci95:
                return clear
        return lead.mean >= (lead.ci95 if surely else 0) and lead.ci95 < math.inf

    def failure(self, setting: Setting) -> str | None:
        """`overloaded` or `deadlocked`, if any replication was."""
        self.sample([setting])
        # A timed load has a latency to judge, even if it ends falling behind.
        fine = (OK, OVERLOADED) if self.model.load.timed else (OK,)
        return next((o.status for o in self.trials[setting] if o.status not in fine), None)

    def result(self, setting: Setting) -> PointResult:
        self.sample([setting])
        return PointResult(Point(self.trial(setting), (), {}), self.trials[setting])

    def sample(self, settings: list[Setting], replications: int = REPLICATIONS[0]) -> None:
        missing = {each: range(len(self.trials.get(each, ())), replications) for each in settings}
        models = {each: self.trial(each) for each, numbers in missing.items() if numbers}
        for setting, model in list(models.items()):
            if outcome := overloaded_outcome(model):
                self.trials.setdefault(setting, []).extend([outcome] * len(missing[setting]))
                del models[setting]
        wanted = [(setting, number) for setting in models for number in missing[setting]]
        if wanted:
            outcomes = self._runner.run([(models[each], number) for each, number in wanted])
            for (setting, _), outcome in zip(wanted, outcomes, strict=True):
                self.trials.setdefault(setting, []).append(outcome)


def halfway(one: int, other: int) -> int:
    return (one + other) // 2


def boundary[Value: (int, float)](
    fails: Value,
    passes: Value,
    test: Callable[[Value], bool],
    between: Callable[[Value, Value], Value],
) -> Value:
    """The passing value nearest to the failing one, until `between` finds nothing new."""
    while (middle := between(fails, passes)) not in (fails, passes):
        fails, passes = (fails, middle) if test(middle) else (middle, passes)
    return passes
