"""Trials of changes to one server, within a budget of work."""

from collections.abc import Callable, Hashable, Mapping, Sequence

from iocpsim.experiment.execute.runner import Runner
from iocpsim.experiment.points import PointResult
from iocpsim.experiment.search.trials import Trials
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import DEADLOCKED
from iocpsim.scenario import Model, ScenarioError, trial
from iocpsim.scenario.model.demand import Demand

#: Counted in events and not in seconds, so that advice is the same on every machine.
BUDGET = 2_600_000
_MOST_EVENTS = 600_000  # in one replication
_REQUESTS, _MOST_REQUESTS = 1_200, 30_000
_IN_THE_TAIL = 25  # requests in a replication, beyond a percentile
_REPLAYS = 16  # of a log, however long it is
_EVENTS_TO_SETTLE = 30_000
_FIRST_LOOK = 250_000  # events, past which each setting starts with one replication and not two


class Bench[Setting: Hashable]:
    """`nothing` is the setting that changes nothing. A steady trial is shorter than a run."""

    def __init__(
        self,
        today: PointResult,
        column: Metric,
        changes: Callable[[Setting], Mapping[str, object]],
        nothing: Setting,
        settings: int,
        runner: Runner,
    ) -> None:
        model, self._nothing = today.model, nothing
        requests = (
            None if model.load.timed or model.run.warmup is not None else _length(today, column)
        )
        outcomes, self._free = list(today.outcomes), sum(run.events for run in today.outcomes)
        if requests:
            brief = {"run.budget": _EVENTS_TO_SETTLE} | model.measuring(requests)
            model, self._free = trial(model.within(_MOST_EVENTS // 2), brief), 0
            outcomes = runner.run([(model, 0), (model, 1)])
        usual: float = max(run.events for run in outcomes)
        if model.load.timed:  # a storm takes many more events than any change that is worth having
            demand, load = Demand(model), model.load
            sent = demand.throughput * load.end / 1e9 if load.clients else len(load.script)
            usual = (2 + demand.count()) * (sent + sum(each.requests for each in load.stretches))
        usual = max(usual, 1)
        #: The most that a replication can cost.
        self.each = round(min(max(2 * usual, 150_000), _MOST_EVENTS))
        self._budget = BUDGET
        if model.load.log:  # a trial of part of it would miss the very burst in question
            self.each = max(self.each, round(2 * usual))
            self._budget = max(BUDGET, round(_REPLAYS * usual))
        fewest = 2 if 2 * usual * settings <= _FIRST_LOOK else 1
        self.trials = Trials(model.within(self.each), changes, column, None, runner, fewest)
        self.trials.outcomes[nothing] = outcomes

    @property
    def before(self) -> PointResult:
        return self.trials.result(self._nothing)

    def has_spent(self, share: float) -> bool:
        return self.trials.events - self._free >= share * self._budget

    def is_valid(self, setting: Setting) -> bool:
        try:
            return bool(self.trials.model_at(setting))
        except ScenarioError:  # such as a pool past its limit
            return False

    def sample(self, settings: Sequence[Setting], up_to: float, replications: int = 0) -> None:
        """In order, until that share of the budget is spent. A few at a time keep cores busy."""
        waiting, count = list(settings), replications or self.trials.fewest
        while waiting and not self.has_spent(up_to):
            left = up_to * self._budget - (self.trials.events - self._free)
            at_once = max(1, 2 // count, int(left / self.each / count))
            self.trials.sample(waiting[:at_once], count)
            del waiting[:at_once]

    def cost_of(self, setting: Setting) -> float:
        """Of one more replication, as a share of the budget."""
        return max(run.events for run in self.trials.outcomes[setting]) / self._budget


def _length(today: PointResult, column: Metric) -> int:
    model: Model = today.model
    demand = Demand(model)
    share = model.kinds[column.owner].share if column.owner else 1
    tail = _IN_THE_TAIL / metrics.PERCENTILES.get(column.base, 1) / (share or 1)
    rarest = min((model.kinds[kind].share for kind in demand.weighty_kinds), default=1)
    # A trial must outlast the runs that deadlocked, or any change would seem to cure that.
    lasted = max(run.simulated if run.status == DEADLOCKED else 0 for run in today.outcomes)
    varied = _REQUESTS * min(max(1, demand.variability()), 3)
    cycle = demand.requests_in_a_cycle
    wanted = min(max(varied, tail, _IN_THE_TAIL / rarest, 3 * lasted, 4 * cycle), _MOST_REQUESTS)
    # Whole cycles, so that every trial meets as many interruptions.
    return round(max(1, wanted // cycle) * cycle if cycle else wanted)
