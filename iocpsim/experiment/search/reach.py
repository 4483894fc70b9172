"""Answering "how far can this key go?": the highest load, or the least of anything else."""

import math
from dataclasses import dataclass

from iocpsim.errors import InputError
from iocpsim.experiment.execute.runner import Runner
from iocpsim.experiment.targets import Target, main_target, passes, targets_of
from iocpsim.measure import metrics
from iocpsim.scenario import Knob, Model, ScenarioError
from iocpsim.scenario.model.demand import Demand
from iocpsim.scenario.read.edits import SCALE
from iocpsim.scenario.read.knob import with_load_for

from .criteria import Criterion, FewFailures, Goal, Safe
from .judge import FINE, Judge
from .search import Axis, Search
from .trials import Trials, requests_for

_RESOLUTION = 1.007


@dataclass(frozen=True)
class Reach:
    """`value` is None if nothing meets the goals, and `beyond` if nothing tried misses them."""

    label: str
    knob: Knob
    targets: list[Target]
    trials: Trials[float]
    passed: dict[float, bool]  # each value that was tried or ruled out
    value: float | None
    beyond: float | None  # the nearest value that misses

    @property
    def key(self) -> str:
        return self.knob.key


def reach(label: str, model: Model, key: str, runner: Runner) -> Reach:
    model = with_load_for(model, key)
    knob, targets = Knob(model, key), targets_of(model)
    if not targets and not model.load.steady_rate:
        raise InputError(f"vary: {key} needs a goal with this load, as in --goal p99=50ms")
    trials = Trials[float](
        model,
        lambda value: {knob.key: knob.written(value)},
        main_target(targets).metric if targets else metrics.THROUGHPUT,
        requests_for(model, targets),
        runner,
    )
    criteria: list[Criterion] = [*map(Goal, targets)] or [FewFailures()]
    judge, axis = Judge(trials, [*criteria, Safe()], FINE), _axis(trials, knob)
    search = Search(judge, axis, lambda value: value)
    start = search.rounded(_half_the_load(model, knob))
    edge = search.find(start if search.is_valid(start) else search.rounded(knob.value))
    if edge.value is not None:
        away = -axis.harder if edge.beyond is None else 1 if edge.value > edge.beyond else -1
        edge = search.confirmed(edge, away)
    passed = {value: not missed for value, missed in judge.missed.items()}
    passed |= {value: passes(point) for value, point in trials.in_full.items()}
    return Reach(label, knob, targets, trials, passed, *edge)


def _half_the_load(model: Model, knob: Knob) -> float:
    """Of what the demands allow; or the value of any other key."""
    demand = Demand(model)
    round_s = (demand.total + model.load.think.moments.mean) / 1e9
    most = {"load.rate": demand.capacity, "load.clients": demand.capacity * round_s}
    half = most.get(knob.key, math.inf) / 2
    return half if half < math.inf else knob.value


def _axis(trials: Trials[float], knob: Knob) -> Axis:
    def asked(model: Model) -> float:
        demand = Demand(model)
        work = demand.total + demand.cpu + demand.on_a_thread(model.front)
        return (model.load.clients or 1) * work

    model = trials.model
    try:
        doubled = trials.model_at(2 * knob.value)
    except ScenarioError:
        doubled = model
    multiplies = knob.key == SCALE
    harder = 1 if multiplies or knob.unit or asked(doubled) > asked(model) else -1
    is_a_load = multiplies or knob.unit == "/s" or doubled.load.clients != model.load.clients
    return Axis(harder, knob.whole, _RESOLUTION, is_a_load=is_a_load)
