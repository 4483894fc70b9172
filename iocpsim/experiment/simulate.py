"""Simulating points in full, with more replications for those whose goals are in doubt."""

from itertools import islice
from statistics import fmean

from iocpsim.scenario import Point
from iocpsim.scenario.model.model import AUTO_BUDGET

from .dangers import RUNS_TO_RULE_OUT, is_fragile
from .execute.runner import Runner
from .findings.parts import MET, UNDECIDED
from .points import PointResult
from .targets import ruling

_IF_UNDECIDED = 20
_FEWEST_SIGHTINGS = 5


def simulate(points: list[Point], runner: Runner) -> list[PointResult]:
    results: dict[int, PointResult] = {}
    missing = {index: range(point.model.run.replications) for index, point in enumerate(points)}
    while missing:
        wanted = [(points[index].model, n) for index, numbers in missing.items() for n in numbers]
        outcomes = iter(runner.run(wanted))
        for index, numbers in list(missing.items()):
            earlier = results[index].outcomes if numbers.start else []
            results[index] = PointResult(points[index], [*earlier, *islice(outcomes, len(numbers))])
            missing[index] = range(numbers.stop, _replications_needed(results[index]))
        missing = {index: numbers for index, numbers in missing.items() if numbers}
    return list(results.values())


def _replications_needed(point: PointResult) -> int:
    run, done = point.model.run, len(point.outcomes)
    if not run.may_add_replications:
        return done
    if ruling(point) == UNDECIDED and _more_would_help(point):
        return _IF_UNDECIDED
    if ruling(point) == MET and is_fragile(point):
        each = fmean(outcome.events for outcome in point.outcomes[: run.replications])
        return min(RUNS_TO_RULE_OUT, int(_IF_UNDECIDED * (run.budget or AUTO_BUDGET) / (each or 1)))
    return done


def _more_would_help(point: PointResult) -> bool:
    """Not if each run ends before its pool has settled, or none is likely to meet a rare stall."""
    if point.is_settled or point.still_growing:
        return point.is_settled
    requests = point.requests * _IF_UNDECIDED / len(point.outcomes)
    return point.rarities.worst().chance * requests >= _FEWEST_SIGHTINGS
