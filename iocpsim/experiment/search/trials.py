"""The settings that have been simulated, in search of an answer."""

import math
from collections.abc import Callable, Hashable, Mapping
from functools import cache
from statistics import fmean

from iocpsim.errors import InputError
from iocpsim.experiment.execute.runner import Runner
from iocpsim.experiment.points import PointResult
from iocpsim.experiment.simulate import simulate
from iocpsim.experiment.targets import FEW_FAILURES, Target, passes
from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import DEADLOCKED, OK, OVERLOADED, Outcome
from iocpsim.scenario import Model, Point, trial
from iocpsim.scenario.model.demand import Demand

from .bounds import overloaded_outcome

#: A setting gets more replications only while it is too close to call.
REPLICATIONS = (4, 8, 16)
_REQUESTS = 6_000  # in a replication, if the steps vary no more than an exponential does
_CYCLES = 10  # of what interrupts the server
# A gain smaller than these is not worth doubling anything for.
SAME_THROUGHPUT = 0.003
_SAME_LATENCY = 0.02


def requests_for(model: Model, targets: list[Target]) -> int:
    """How long a replication must be, to judge these goals."""
    needed = _REQUESTS
    for target in targets:
        tail = min(150 / target.slower, 60_000) if target.slower else 0
        share = model.kinds[target.metric.owner].share if target.metric.owner else 1
        needed = max(needed, round(min(max(tail, _REQUESTS) / (share or 1), 150_000)))
    # A mean needs more requests in step with their variance; a share over a goal, far fewer.
    variability = min(max(1, (demand := Demand(model)).variability()), 10)
    cycles = min(_CYCLES * demand.requests_in_a_cycle, 150_000)
    return round(max(_REQUESTS * variability, needed * variability ** (1 / 3), cycles))


class Trials[Setting: Hashable]:
    """Replication n has the same requests at every setting, so comparisons are made in pairs.

    `changes` gives a setting's dotted keys, and `column` is what ranks settings. With no
    `requests`, a replication is as long as the scenario says. Each setting gets `fewest` of them.
    With `from_cold`, they discard no warm-up.
    """

    def __init__(
        self,
        model: Model,
        changes: Callable[[Setting], Mapping[str, object]],
        column: Metric,
        requests: int | None,
        runner: Runner,
        fewest: int = REPLICATIONS[0],
        from_cold: bool = False,
    ) -> None:
        self.model, self.column, self.requests = model, column, requests or 0
        self.fewest, self.from_cold = fewest, from_cold
        self.outcomes: dict[Setting, list[Outcome]] = {}
        #: The settings that were also simulated just as `run` would simulate them.
        self.in_full: dict[Setting, PointResult] = {}
        self._runner, self._changes = runner, changes
        self._hopeless: set[Setting] = set()
        window = model.measuring(requests) if requests else {}
        window |= {"run.warmup": 0} if from_cold else {}
        self.model_at: Callable[[Setting], Model] = cache(
            lambda setting: trial(model, {**changes(setting), **window})
        )

    @property
    def requests_simulated(self) -> int:
        return sum(
            sum(outcome.simulated for outcome in outcomes) + max(o.probed for o in outcomes)
            for outcomes in (*self.outcomes.values(), *(p.outcomes for p in self.in_full.values()))
        )

    @property
    def events(self) -> int:
        return sum(outcome.events for outcomes in self.outcomes.values() for outcome in outcomes)

    def sample(self, settings: list[Setting], replications: int = 0) -> None:
        wanted: list[tuple[Setting, int]] = []
        for setting in dict.fromkeys(settings):
            usual = 1 if setting in self._hopeless else self.fewest
            missing = range(len(self.outcomes.get(setting, ())), replications or usual)
            if missing and (known := overloaded_outcome(self.model_at(setting))):
                self.outcomes.setdefault(setting, []).extend([known] * len(missing))
            else:
                wanted += [(setting, number) for number in missing]
        if wanted:
            outcomes = self._runner.run([(self.model_at(each), number) for each, number in wanted])
            for (setting, _), outcome in zip(wanted, outcomes, strict=True):
                self.outcomes.setdefault(setting, []).append(outcome)

    def glance_at(self, settings: list[Setting]) -> None:
        """For those that are only shown. If most requests fail, one costly run says enough."""
        self.sample(settings, 1)
        failed = {x: self.outcomes[x][0].columns.get(metrics.FAILED, 0) for x in settings}
        self._hopeless.update(setting for setting in settings if failed[setting] > 0.5)
        self.sample(settings)

    def result(self, setting: Setting, replications: int = 0) -> PointResult:
        """Of at least that many."""
        self.sample([setting], replications)
        return PointResult(Point(self.model_at(setting), (), {}), self.outcomes[setting])

    def passes_in_full(self, setting: Setting) -> bool:
        if setting not in self.in_full:
            point = Point(trial(self.model, self._changes(setting)), (), {})
            [self.in_full[setting]] = simulate([point], self._runner)
        return passes(self.in_full[setting])

    def failure(self, setting: Setting) -> str | None:
        """`overloaded` or `deadlocked`, if any replication was."""
        self.sample([setting])
        # A timed load has a latency to judge, even if it ends falling behind.
        fine = (OK, OVERLOADED) if self.model.load.timed else (OK,)
        return next((o.status for o in self.outcomes[setting] if o.status not in fine), None)

    def values(self, setting: Setting, column: Metric) -> list[float]:
        """One for each replication. A server that does not keep up has an infinite latency."""
        self.sample([setting])
        values = [outcome.columns.get(column, math.inf) for outcome in self.outcomes[setting]]
        if self.model.admission or self.model.has_step_timeouts:  # too few may have finished
            return [math.inf if math.isnan(value) else value for value in values]
        if any(map(math.isnan, values)):
            needed = 10 / metrics.PERCENTILES.get(column.base, 10)
            raise InputError(
                f"this load sends too few requests to measure; a {column.short} needs {needed:,.0f}"
            )
        return values

    def estimate(self, setting: Setting) -> Estimate:
        pooled = self.result(setting).figure(self.column)
        if self.column.unit != "s":
            return pooled if pooled.known else Estimate(math.inf)
        values = self.values(setting, self.column)
        return pooled if pooled.known and math.inf not in values else Estimate.of_amounts(values)

    def beats(self, one: Setting, other: Setting) -> bool:
        self.sample([one, other])
        if self.failure(other) == DEADLOCKED and not self.failure(one):
            return True
        if self.model.sheds and not (self.failure(one) or self.failure(other)):
            ours, theirs = (fmean(self.values(each, metrics.FAILED)) for each in (one, other))
            if abs(ours - theirs) > FEW_FAILURES / 4:
                return ours < theirs
        by_latency = self.column.unit == "s" and not (self.failure(one) and self.failure(other))
        column = self.column if by_latency else metrics.THROUGHPUT
        ours, theirs = (sum(self.values(each, column)[: self.fewest]) for each in (one, other))
        if by_latency:
            return ours < (1 - _SAME_LATENCY) * theirs
        return ours > (1 + SAME_THROUGHPUT) * theirs

    def best_of(self, first: Setting, *others: Setting) -> Setting:
        for other in others:
            first = other if self.beats(other, first) else first
        return first
