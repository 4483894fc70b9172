"""How much more load a sound server can take."""

from iocpsim.experiment.conclusions.point import goal_of, load_of
from iocpsim.experiment.execute.runner import Runner
from iocpsim.experiment.findings.of_advice import Headroom
from iocpsim.experiment.points import PointResult
from iocpsim.experiment.search.criteria import Criterion, Goal
from iocpsim.experiment.search.judge import Judge, Proof
from iocpsim.experiment.search.search import Axis, Search
from iocpsim.experiment.targets import FEW_FAILURES, Target, main_target, targets_of
from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.scenario.read.edits import heavier

from .aim import failures, health
from .bench import Bench

_SLOWDOWN = 2  # of the mean latency, which stands in for a goal
_TRIALS = 6
_SHARE_OF_THE_BUDGET = 0.1


class _Sound(Criterion):
    def __init__(self, today: PointResult) -> None:
        self._allowed = max(FEW_FAILURES, failures(today))

    def lead(self, point: PointResult) -> Estimate:
        return Estimate.around(-1 if health(point) or failures(point) > self._allowed else 1)


def headroom(today: PointResult, runner: Runner) -> Headroom | None:
    model, mean = today.model, today[metrics.MEAN].mean
    own = [target for target in targets_of(model) if not target.at_least]
    if model.load.saturated or model.load.script or not (own or mean > 0):
        return None
    targets = own or [Target(metrics.MEAN, _SLOWDOWN * mean)]
    column = main_target(targets).metric
    bench = Bench[float](today, column, lambda x: heavier(model, x), 1, _TRIALS, runner)
    proof = Proof(0, 0, (2,))
    judge = Judge(bench.trials, [_Sound(today), *map(Goal, targets)], proof)
    search = Search(judge, Axis(1, whole=False, resolution=1.1), lambda factor: factor)
    edge = search.edge(1, 1, lambda: bench.has_spent(_SHARE_OF_THE_BUDGET))
    if edge.value == 1 and bench.has_spent(_SHARE_OF_THE_BUDGET):
        return None
    factor = edge.value or 1
    load, goals = load_of(bench.trials.model_at(factor).load), tuple(map(goal_of, targets))
    is_the_edge = edge.beyond is not None and edge.beyond < 1.2 * factor
    return Headroom(factor, load, goals, bool(own), is_the_edge)
