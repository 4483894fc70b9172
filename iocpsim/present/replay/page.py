"""The replay's page: a reel of one run or two, and the waterfall of each request on it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from iocpsim.present import pages
from iocpsim.present.words import legend
from iocpsim.present.words.journey import Explainer
from iocpsim.present.words.narration import name_of
from iocpsim.present.words.wording import capitalized
from iocpsim.trace.attempts import Attempt, by_request
from iocpsim.trace.causes import Causes
from iocpsim.trace.journeys import Journey
from iocpsim.trace.survey import Survey

from .board import Table
from .reel import Cut, Reel
from .selection import MOST_STEPS, select
from .waterfall import Course, waterfall


class Run(NamedTuple):
    survey: Survey
    slowest: Journey | None
    attempts: Sequence[Attempt]  # of that request, if they outlast the window


class _Side:
    def __init__(self, run: Run, most: int) -> None:
        self._run, self._explainer = run, Explainer(run.survey)
        self.journeys = by_request(run.survey.journeys)
        self.chosen = run.slowest.job.request if run.slowest else ""
        self.worst = _worst_step(run)
        steps, listed = select(run.survey, run.slowest, self.worst, most)
        self.cut = Cut(run.survey, steps, {x.job.request: None for x in listed}, self.chosen)

    def waterfall(self, request: str, start: int, names: Table) -> list[Course]:
        survey, journeys = self._run.survey, self.journeys[request]
        attempts = self._run.attempts if request == self.chosen else ()
        attempts = attempts or [Attempt(each, survey.journeys.path(each)) for each in journeys]
        is_listed = request in self.cut.requests
        reasons = {x.job.label: self._explainer.parts(x) for x in journeys if is_listed}
        return waterfall(attempts, reasons, start, names, len(survey.lanes.ports) > 1)

    def moments(self, request: str, places: list[int]) -> Iterator[int]:
        """Those that are about it. `places` has this side's step at each moment."""
        for journey in self.journeys[request]:
            for step in journey.steps:
                if places[min(moment := bisect_left(places, step), len(places) - 1)] == step:
                    yield moment


def _worst_step(run: Run) -> int:
    """A deadlock, or else the middle of the wait that made the slowest request slow."""
    survey = run.survey
    if survey.lanes.deadlock:
        return len(survey.steps) - 1
    if not (run.slowest and (cause := Causes(survey).main(run.slowest))):
        return 0
    leg = max(cause.part.legs, key=lambda leg: leg.end - leg.start)
    return max(0, bisect_left(survey.times, (max(leg.start, survey.lanes.start) + leg.end) / 2) - 1)


def page(runs: Sequence[Run], opens_at_the_worst: bool, **about: object) -> str:
    sides = [_Side(run, MOST_STEPS // len(runs)) for run in runs]
    reel, names = Reel([side.cut for side in sides]), Table()
    requests = [_request(*each, sides, reel, names) for each in _same_requests(sides, reel)]
    worst = [bisect_left(at, side.worst) for side, at in zip(sides, reel.places, strict=True)]
    replay = reel.data() | {
        "requests": requests,
        "names": names.values,
        "worst": [(side.chosen, moment) for side, moment in zip(sides, worst, strict=True)],
        "opensAtTheWorst": opens_at_the_worst,
    }
    return pages.render(
        "replay.html",
        replay=replay,
        left_out=sum(len(side.cut.survey.steps) - len(side.cut.steps) for side in sides),
        listed=max(len(side.cut.requests) for side in sides),
        requests=max(len(side.journeys) for side in sides),
        legend=legend.of(reel.states | {state for state, _ in names.values}),
        **about,
    )


def _same_requests(sides: Sequence[_Side], reel: Reel) -> Iterator[tuple[str, list[int]]]:
    """Each label that the page has, with the sides on which it is one and the same request.

    Clients send when they are answered, so their nth request comes at another time in each run.
    """
    shown = {*side.cut.requests for side in sides}.union(*reel.drawn)
    labels = dict.fromkeys(x for side in sides for x in side.journeys if x in shown)
    for label in labels:
        arrivals: dict[int, list[int]] = {}
        for number, side in enumerate(sides):
            if journeys := side.journeys.get(label):
                arrivals.setdefault(journeys[0].arrived, []).append(number)
        yield from product([label], arrivals.values())


def _request(
    label: str, on: list[int], sides: Sequence[_Side], reel: Reel, names: Table
) -> tuple[object, ...]:
    """Its label and name, whether it is in the list, its moments, and each side's waterfall."""
    job = sides[on[0]].journeys[label][0].job
    return (
        label,
        f"Request {label}" if job.is_a_retry else capitalized(name_of(job)),
        any(label in sides[number].cut.requests for number in on),
        sorted({*sides[number].moments(label, reel.places[number]) for number in on}),
        [
            side.waterfall(label, reel.start, names) if number in on else None
            for number, side in enumerate(sides)
        ],
    )
