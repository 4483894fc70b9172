"""The replay: for one run or two, a frame for each step, and the story of each request."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, zip_longest

from iocpsim.present import pages
from iocpsim.present.words import narration
from iocpsim.present.words.journey import Explainer
from iocpsim.present.words.text import typeset
from iocpsim.present.words.wording import capitalized, percent
from iocpsim.scenario import format_time
from iocpsim.trace.journeys import Journey
from iocpsim.trace.scene import Scene
from iocpsim.trace.survey import Survey

from .board import Board, Spot, Table
from .selection import MOST_STEPS, select
from .strip import MOST_LANES, strip


def clock(time: int, end: int) -> str:
    """A time, in a unit that suits the whole window."""
    unit, size = ("s", 1e9) if end >= 1e10 else ("ms", 1e6) if end >= 1e6 else ("us", 1e3)
    return f"{time / size:,.{3 if unit == 'us' else 4}f} {unit}"


class _Side:
    """One run. A step is known by its place in the survey."""

    def __init__(self, survey: Survey, slowest: Journey | None, most: int) -> None:
        self.survey, self._slowest = survey, slowest
        self.journeys = {job.label: journey for job, journey in survey.journeys.of.items()}
        self.steps, self.listed = select(survey, slowest, most)
        self._explainer = Explainer(survey)

    def step_at(self, time: int) -> int:
        return bisect_right(self.survey.times, time) - 1

    def story(self, label: str) -> dict[str, object] | None:
        if not (journey := self.journeys.get(label)):
            return None
        start = self.survey.lanes.start
        return {
            "latency": journey.latency,
            "time": "≥ " * (not journey.job.ended) + _time(journey.latency),
            "legs": [
                (leg.start - start, leg.end - start, leg.doing.state)
                for leg in self.survey.journeys.path(journey)
            ],
            "parts": [
                {
                    "state": part.doing.state,
                    "title": capitalized(part.title),
                    "share": part.time / journey.latency,
                    "time": f"{_time(part.time)}, {percent(part.time / journey.latency)}",
                    "why": typeset(f"{part.why} {part.who}".strip())
                    * (part.time >= journey.latency / 100),
                }
                for part in self._explainer.parts(journey)
            ],
        }

    def frames(self, steps: set[int], labels: set[str], table: Table) -> dict[str, object]:
        """A frame for each of `steps`; and where each of those requests lies, from which frame."""
        scene = Scene(len(self.survey.lanes.cpus))
        board, frames = Board(scene, table), {}
        spots: defaultdict[str, list[tuple[int, list[Spot]]]] = defaultdict(list)
        boxes: dict[str, None] = {}
        for number, step in enumerate(self.survey.steps[: max(steps) + 1]):
            if number in steps and number:
                told = narration.tell(step, scene)
            else:
                for record in step:
                    scene.apply(record)
                if number not in steps:
                    continue
                told = narration.opening(scene)
            for job in board.catch_up():
                if job.label in labels:
                    spots[job.label].append((number, [board.spot(j) for j in job.family[:8]]))
            shown = board.boxes()
            boxes |= dict.fromkeys(shown)
            named = [board.spot(each) for each in told.named]
            contents = [shown.get(key) for key in boxes]
            frames[number] = told.rule, typeset(told.sentence), contents, named, board.holders()
        ports = [(x.name, x.wake_order, x.goal is not None, x.has_urgent_work) for x in scene.ports]
        return {
            "frames": frames,
            "spots": spots,
            "slowest": self._slowest and self._slowest.job.label,
            "boxes": list(boxes),
            "ports": ports,
            "cpus": min(len(scene.cpus), MOST_LANES),
            "threads": len(scene.threads),
            "resources": list(scene.resources),
            "strip": strip(self.survey.lanes, labels),
        }


def page(runs: Sequence[tuple[Survey, Journey | None]], chosen: str, **about: object) -> str:
    """Each run has its slowest request. `chosen` is the label of one to follow at once, if any."""
    surveys = [survey for survey, _ in runs]
    sides = [_Side(*run, MOST_STEPS // len(runs)) for run in runs]
    merged = _merged(sides)
    start, end = surveys[0].lanes.start, max(survey.lanes.end for survey in surveys)
    labels = dict.fromkeys(journey.job.label for side in sides for journey in side.listed)
    places = [[steps[index] for _, steps, _ in merged] for index in range(len(sides))]
    requests = [
        {
            "label": label,
            "name": capitalized(narration.name_of(_journeys(sides, label)[0].job)),
            "stories": [side.story(label) for side in sides],
            "steps": _steps_of(label, sides, places),
        }
        for label in sorted(labels, key=lambda label: -_journeys(sides, label)[0].latency)
    ]
    table = Table()
    replay = {
        "sides": [
            side.frames(set(steps), set(labels), table)
            for side, steps in zip(sides, places, strict=True)
        ],
        "steps": [(time - start, typeset(clock(time, end)), *rest) for time, *rest in merged],
        "requests": requests,
        "table": table.values,
        "start": start,
        "length": max(1, end - start),
        "chosen": chosen,
    }
    steps = sum(len(survey.steps) for survey in surveys)
    return pages.render(
        "replay.html",
        replay=replay,
        left_out=steps - sum(len(side.steps) for side in sides),
        requests=max(len(side.journeys) for side in sides),
        spins=any(survey.lanes.spins for survey in surveys),
        freezes=any(survey.lanes.freezes for survey in surveys),
        **about,
    )


def _merged(sides: Sequence[_Side]) -> list[tuple[int, list[int], list[bool]]]:
    """Steps on one clock: the time, each side's last step, and whether it takes that step now."""
    by_time = [
        {
            time: list(steps)
            for time, steps in groupby(side.steps[1:], side.survey.times.__getitem__)
        }
        for side in sides
    ]
    merged = [(sides[0].survey.lanes.start, [0] * len(sides), [True] * len(sides))]
    for time in sorted({time for each in by_time for time in each}):
        for together in zip_longest(*(each.get(time, ()) for each in by_time)):
            steps = [step or side.step_at(time) for step, side in zip(together, sides, strict=True)]
            merged.append((time, steps, [step is not None for step in together]))
    return merged


def _journeys(sides: Sequence[_Side], label: str) -> list[Journey]:
    return [side.journeys[label] for side in sides if label in side.journeys]


def _steps_of(label: str, sides: Sequence[_Side], places: Sequence[list[int]]) -> list[int]:
    found = set()
    for side, steps in zip(sides, places, strict=True):
        for step in side.journeys[label].steps if label in side.journeys else ():
            if steps[min(place := bisect_left(steps, step), len(steps) - 1)] == step:
                found.add(place)
    return sorted(found)


def _time(time: int) -> str:
    return format_time(time / 1e9, "µs")
