"""The answer of `size --vary`: how far a key can go, how sure that is, and what runs out."""

from collections.abc import Iterator

from iocpsim.experiment.findings import comparing, symptoms
from iocpsim.experiment.points import PointResult
from iocpsim.experiment.search.bounds import at_best, over_capacity
from iocpsim.experiment.search.reach import Reach
from iocpsim.experiment.targets import MET, MISSED, ruling, tightest
from iocpsim.measure import metrics
from iocpsim.measure.outcome import OK
from iocpsim.scenario import Demand, Knob, format_time
from iocpsim.scenario.model.demand import CPUS, LOAD, resource

from . import diagnosis, goals, wording
from .sizing import out_of_reach
from .verdict import risks
from .wording import capitalized, listed, percent

_NAMES = {
    "load.rate": "rate",
    "load.clients": "number of clients",
    "machine.cpus": "number of CPUs",
}


def amount(knob: Knob, value: float) -> str:
    return format_time(value) if knob.unit == "s" else wording.number(value) + knob.unit


def _name(knob: Knob) -> str:
    section, _, rest = knob.key.partition(".")
    if section == "resources":
        return f"number of slots in {rest}"
    if knob.is_random:
        return f"mean of {knob.key}"
    return _NAMES.get(
        knob.key, f"value of {wording.short(knob.key) if section == 'params' else knob.key}"
    )


def sentences(reach: Reach) -> list[str]:
    search = reach
    aim = " and ".join(map(goals.aim, search.targets)) or "keeps up"
    if reach.value is None:
        return list(_none(search, aim))
    point, knob = search.trials.result(reach.value), search.knob
    if reach.beyond is None:
        said = list(_every(search, reach.value, aim))
    else:
        extreme = "highest" if reach.beyond > reach.value else "lowest"
        answer = f"The {extreme} {_name(knob)} that {aim} is {amount(knob, reach.value)}"
        said = [
            f"{answer}: {_gives(search, reach.value)}.",
            *_doubt(search, reach.value, reach.beyond),
            f"At {amount(knob, reach.beyond)}, {_gives(search, reach.beyond)}.",
            *_what_runs_out(search, point, reach.beyond),
        ]
    cold = (f"{capitalized(story)}." for story in diagnosis.cold_start(point))
    return [*said, *cold, *risks([point])]


def _every(search: Reach, value: float, aim: str) -> Iterator[str]:
    knob = search.knob
    if _makes_no_difference(search):
        yield f"The {_name(knob)} makes no difference, {_range(search)}."
        yield f"Each of them {aim}; at {amount(knob, value)}, {_gives(search, value)}."
    elif knob.whole and value == 1:
        yield f"The lowest {_name(knob)} that {aim} is 1: {_gives(search, 1)}."
    else:
        yield f"Every {_name(knob)} tried, {_range(search)}, {aim}."
        yield f"At {amount(knob, value)}, {_gives(search, value)}."


def _none(search: Reach, aim: str) -> Iterator[str]:
    knob = search.knob
    yield f"No {_name(knob)} {_range(search)} {aim}" + (
        ": it makes no difference." if _makes_no_difference(search) else "."
    )
    if not search.trials.outcomes:
        demands = (Demand(search.trials.model_at(value)) for value in search.passed)
        yield _why_ruled_out(search, min(demands, key=lambda each: _strain(search, each)))
        return
    points = {value: search.trials.result(value) for value in search.trials.outcomes}
    best = comparing.best_of(list(points.values()), next(iter(points.values())))
    value = next(value for value, point in points.items() if point is best)
    yield f"At {amount(knob, value)}, {_gives(search, value)}."
    if symptoms.trouble(best) != LOAD or best.status != OK:
        yield from diagnosis.explanation(best)


def _strain(search: Reach, demand: Demand) -> tuple[float, float]:
    gaps = [abs(best - t.value) for t in search.targets if (best := at_best(demand, t)) is not None]
    return over_capacity(demand) * demand.model.load.rate / demand.capacity, sum(gaps)


def _why_ruled_out(search: Reach, demand: Demand) -> str:
    for target in search.targets:
        if not over_capacity(demand) and (best := at_best(demand, target)) is not None:
            return out_of_reach(demand, target, best)
    return f"{capitalized(diagnosis.shortage(demand, demand.scarcest))}."


def _makes_no_difference(search: Reach) -> bool:
    if len(search.trials.outcomes) < max(2, len(search.passed)):
        return False
    first, *others = map(search.trials.result, search.trials.outcomes)
    felt = {target.metric for target in search.targets} | {metrics.THROUGHPUT, metrics.MEAN}
    return not any(
        p.status != first.status or felt & {*comparing.changes(p, first)} for p in others
    )


def _range(search: Reach) -> str:
    low, high = (amount(search.knob, end(search.passed)) for end in (min, max))
    return f"from {low} to {high}"


def _gives(search: Reach, value: float) -> str:
    if value in search.trials.outcomes:
        point = search.trials.result(value)
        fine = point.status == OK and search.targets
        return goals.standings(point) if fine else diagnosis.outcome(point)
    demand = Demand(search.trials.model_at(value))
    why = _why_ruled_out(search, demand)[:-1]
    return "the server is overloaded" if over_capacity(demand) else why[:1].lower() + why[1:]


def _doubt(search: Reach, value: float, beyond: float) -> Iterator[str]:
    def nearest(word: str, side: float) -> float:
        sure = (
            x
            for x in search.passed
            if (x - value) * side >= 0
            and search.passed[x] == (word == MET)
            and (
                x not in search.trials.outcomes
                or ruling(search.trials.result(x)) == word
                or search.trials.failure(x)
            )
        )
        return min(sure, key=lambda x: abs(x - value), default=0)

    if not search.targets:
        yield "That leaves nothing to spare; a goal for latency would."
        return
    met, missed = nearest(MET, value - beyond), nearest(MISSED, beyond - value)
    if (met, missed) != (value, beyond):
        ends = [
            f"{word} at {amount(search.knob, x)}" for word, x in ((MET, met), (MISSED, missed)) if x
        ]
        surely = f": it is surely {listed(ends)}" * bool(ends)
        yield f"So near the goal, noise has a say{surely}."


def _what_runs_out(search: Reach, point: PointResult, beyond: float) -> Iterator[str]:
    if beyond in search.trials.outcomes:
        past = search.trials.result(beyond)
        by_latency = past.status != OK or not search.targets
        by_latency = by_latency or tightest(search.targets, past).metric != metrics.CPU
        if by_latency and symptoms.trouble(past) != LOAD:
            yield f"There, {diagnosis.cause(past)}."
    rate = point[metrics.THROUGHPUT].mean
    uses = {name: need.use(rate) for name, need in point.demand.needs.items()}
    uses |= {resource(name): point[metrics.USE.of(name)].mean for name in point.model.resources}
    uses[CPUS] = point[metrics.CPU].mean
    if not point.demand.blocks:  # then a thread is busy only while a CPU is
        uses = {
            name: use
            for name, use in uses.items()
            if name == CPUS or abs(use - uses[CPUS]) > 0.03 or name.startswith(resource(""))
        }
    first, *others = sorted(uses, key=uses.__getitem__, reverse=True)
    then = [f"{name} ({percent(uses[name])})" for name in others[:1] if uses[name] >= 0.01]
    yield (
        "; then ".join([f"Nearest to running out: {first} ({percent(uses[first])} in use)", *then])
        + "."
    )
