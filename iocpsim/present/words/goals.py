"""The user's goals in words, and which points meet them."""

from collections.abc import Iterator

from iocpsim.experiment.points import PointResult, spread
from iocpsim.experiment.targets import (
    FEW_FAILURES,
    MET,
    MISSED,
    UNDECIDED,
    Target,
    ruling,
    targets_of,
    tightest,
)
from iocpsim.measure.outcome import OK
from iocpsim.scenario import Scenario

from . import diagnosis, wording
from .wording import capitalized, in_case, listed

_MOST_NAMED = 6


def aim(target: Target) -> str:
    """Such as "keeps p99 within 50 ms"."""
    if target.at_least:
        return f"reaches a {wording.brief_name(target.metric)} of {_shown(target, target.value)}"
    return f"keeps {wording.brief_name(target.metric)} within {_shown(target, target.value)}"


def standing(target: Target, point: PointResult) -> str:
    """Such as "p99 is 41 ms"."""
    figure, name = point.figure(target.metric), wording.brief_name(target.metric)
    if point.status != OK and not figure.known:
        return f"the server is {point.status}"
    if target.metric.unit == "s" and point.failed > (target.slower or FEW_FAILURES):
        return f"{wording.percent(point.failed)} of requests fail, and count as too slow"
    if not figure.known:
        return f"too few requests finish to know {name}"
    is_ = "are" if name == "failures" else "is"
    close = target.ruling(point) == UNDECIDED and target.metric.unit != "%"
    value = wording.with_margin(target.metric, figure) if close else _shown(target, figure.mean)
    return f"{name} {is_} {value}"


def standings(point: PointResult) -> str:
    return listed(list(dict.fromkeys(standing(t, point) for t in targets_of(point.model))))


def sentences(scenario: Scenario, points: list[PointResult]) -> Iterator[str]:
    judged = [point for point in points if point.model.goals]
    by_ruling = {
        word: [p for p in judged if ruling(p) == word] for word in (MET, MISSED, UNDECIDED)
    }
    goals = "goals are" if any(len(point.model.goals) > 1 for point in judged) else "goal is"
    words = {MET: "met", MISSED: "missed", UNDECIDED: "too close to call"}
    if len(points) == 1 and judged:
        [point] = judged
        told = [t for t in targets_of(point.model) if t.ruling(point) == ruling(point)]
        clauses = dict.fromkeys(_against(target, point) for target in told)
        yield f"The {goals} {words[ruling(point)]}: {'; '.join(clauses)}."
    elif judged:
        for word, group in by_ruling.items():
            if group:
                yield f"The {goals} {words[word]} {_where(scenario, group, len(points))}."
        if by_ruling[MISSED]:
            worst = {p: tightest(targets_of(p.model), p) for p in spread(by_ruling[MISSED], 200)}
            nearest = min(worst, key=lambda point: _gap(worst[point], point))
            said = in_case(wording.case(scenario, nearest.point), _against(worst[nearest], nearest))
            yield f"{capitalized(said)}."
    if by_ruling[UNDECIDED]:
        yield "More run.replications would narrow the intervals."


def _gap(target: Target, point: PointResult) -> float:
    figure = point.figure(target.metric)
    return abs(figure.mean - target.value) / (target.value or 1) if figure.known else float("inf")


def _where(scenario: Scenario, group: list[PointResult], total: int) -> str:
    if len(group) == total:
        return "at every point"
    if len(group) > _MOST_NAMED:
        return f"at {len(group):,} of the {total:,} points"
    cases = [wording.case(scenario, point.point) for point in group]
    return "with " + (listed(cases) if len(scenario.swept) == 1 else "; with ".join(cases))


def _against(target: Target, point: PointResult) -> str:
    if point.status != OK and not point.figure(target.metric).known:
        return diagnosis.outcome(point).partition(":")[0]
    return f"{standing(target, point)}, against {_shown(target, target.value)}"


def _shown(target: Target, value: float) -> str:
    return wording.quantity(target.metric, value).replace(".0%", "%")
