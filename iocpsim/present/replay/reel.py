"""What a player shows: for one run or two, a frame for each step, on one clock."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import groupby, islice, zip_longest
from typing import Any, NamedTuple

from iocpsim.present.words import narration
from iocpsim.present.words.text import typeset
from iocpsim.trace.scene import Job, Scene
from iocpsim.trace.survey import Survey

from .board import Board, Spot, Table
from .strip import MOST_LANES, state_of, strip

_MOST_SPOTS = 8  # of one request's branches


class Cut(NamedTuple):
    """What is kept of one run. A step is known by its place in the survey."""

    survey: Survey
    steps: Sequence[int]
    requests: Collection[str] = ()  # that are drawn wherever they are, if they are followed
    chosen: str = ""


class Moment(NamedTuple):
    time: int
    steps: list[int]  # each side's last
    acts: list[bool]  # whether it takes that step now


def clock(time: int, end: int) -> str:
    """A time, in a unit that suits the whole window."""
    unit, size = ("s", 1e9) if end >= 1e10 else ("ms", 1e6) if end >= 1e6 else ("us", 1e3)
    return f"{time / size:,.{3 if unit == 'us' else 4}f} {unit}"


class Reel:
    def __init__(self, cuts: Sequence[Cut]) -> None:
        self.moments, self._table = _merged(cuts), Table()
        self.start = cuts[0].survey.lanes.start
        self._end = max(cut.survey.lanes.end for cut in cuts)
        #: For each side: its step at each moment, and the requests that any frame shows.
        self.places = [[x.steps[side] for x in self.moments] for side in range(len(cuts))]
        self.drawn: list[set[str]] = []
        self._sides = [self._side(*each) for each in zip(cuts, self.places, strict=True)]
        #: That its timelines and its tokens have, for the legend.
        self.states = {*_states(cut.survey) for cut in cuts}
        self.states |= {*each[1].split() for each in self._table.values if _is_a_packet(each)}

    def data(self) -> dict[str, Any]:
        return {
            "sides": self._sides,
            "steps": [
                (time - self.start, typeset(clock(time, self._end)), *rest)
                for time, *rest in self.moments
            ],
            "table": self._table.values,
            "start": self.start,
            "length": max(1, self._end - self.start),
        }

    def _side(self, cut: Cut, places: list[int]) -> dict[str, object]:
        """A frame for each of its steps; and where each of its requests lies, from which frame."""
        scene, steps = Scene(len(cut.survey.lanes.cpus)), set(places)
        board, frames = Board(scene, self._table), {}
        spots: defaultdict[str, list[tuple[int, list[Spot]]]] = defaultdict(list)
        attempts: defaultdict[str, dict[Job, None]] = defaultdict(dict)
        boxes: dict[str, None] = {}
        for number, step in enumerate(cut.survey.steps[: places[-1] + 1]):
            if number in steps and number:
                told = narration.tell(step, scene, cut.survey.saturated and bool(cut.requests))
            else:
                for record in step:
                    scene.apply(record)
                if number not in steps:
                    continue
                told = narration.opening(scene)
            for job in board.catch_up():
                if job.request in cut.requests:
                    attempts[job.request][job] = None
                    alive = (x for x in attempts[job.request] if x is job or not x.ended)
                    family = islice((*each.family for each in alive), _MOST_SPOTS)
                    spots[job.request].append((number, list(map(board.spot, family))))
            shown = board.boxes()
            boxes |= dict.fromkeys(shown)
            named = [board.spot(each) for each in told.named]
            contents = [shown.get(key) for key in boxes]
            frames[number] = told.rule, typeset(told.sentence), contents, named, board.holders()
        self.drawn.append(board.drawn)
        ports = [(x.name, x.wake_order, x.goal is not None, x.has_urgent_work) for x in scene.ports]
        return {
            "frames": frames,
            "spots": spots,
            "boxes": list(boxes),
            "ports": ports,
            "cpus": min(len(scene.cpus), MOST_LANES),
            "threads": len(scene.threads),
            "resources": list(scene.resources),
            "strip": strip(cut.survey.lanes, cut.chosen),
        }


def _is_a_packet(entry: tuple[Any, ...]) -> bool:
    return str(entry[1]).startswith("packet")


def _states(survey: Survey) -> set[str]:
    lanes = survey.lanes
    states = {state_of(span, lanes) for spans in lanes.threads.values() for span in spans}
    if any(max(lanes.active[port.number].values()) > port.limit for port in lanes.ports):
        states.add("over")
    return states | {"queue", *("stopped" for _ in lanes.freezes)}


def _merged(cuts: Sequence[Cut]) -> list[Moment]:
    by_time = [
        {time: list(steps) for time, steps in groupby(cut.steps[1:], cut.survey.times.__getitem__)}
        for cut in cuts
    ]
    merged = [Moment(cuts[0].survey.lanes.start, [0] * len(cuts), [True] * len(cuts))]
    for time in sorted({time for each in by_time for time in each}):
        for together in zip_longest(*(each.get(time, ()) for each in by_time)):
            steps = [
                step or bisect_right(cut.survey.times, time) - 1
                for step, cut in zip(together, cuts, strict=True)
            ]
            merged.append(Moment(time, steps, [step is not None for step in together]))
    return merged
