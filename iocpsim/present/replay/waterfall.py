"""One request as a waterfall: for each attempt, a row for each thing that it did or waited for."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from iocpsim.present.words.journey import Explained, title
from iocpsim.present.words.text import typeset
from iocpsim.present.words.wording import capitalized
from iocpsim.trace.attempts import Attempt
from iocpsim.trace.journeys import Doing, Journey, Leg

from .board import Table

_COLUMNS = 400  # two bars that lie closer than one of these are drawn as one
_ENDINGS = {"": "unfinished", "reject": "rejected", "abort": "timed out in a step"}


class Row(NamedTuple):
    name: int  # of its state and its title, in the table
    time: int
    bars: list[int]  # starts and ends in turn
    why: str


class Course(NamedTuple):
    """Of one attempt. Times are from the start of the window, and so can be negative."""

    label: str
    arrived: int
    end: int
    ending: str  # unless it finished
    gave_up: int | None
    rows: list[Row]


def waterfall(
    attempts: Sequence[Attempt],
    explained: Mapping[str, list[Explained]],
    start: int,
    names: Table,
    several_pools: bool,
) -> list[Course]:
    """`explained` has the parts of each attempt whose reasons are known, by its label."""
    gap = (max(each.journey.end for each in attempts) - attempts[0].journey.arrived) // _COLUMNS

    def rows(journey: Journey, path: list[Leg]) -> list[Row]:
        groups: defaultdict[tuple[str, Doing], list[Leg]] = defaultdict(list)
        for leg in path:
            groups[leg.job.label, leg.doing].append(leg)
        reasons = {part.doing: part for part in explained.get(journey.job.label, ())}
        found = {}
        for label, doing in sorted(groups, key=lambda key: -_time(groups[key])):
            legs, text = groups[label, doing], title(doing, several_pools)
            if label != journey.job.label:
                text = f"slowest branch, {label}: {text}"
            part = reasons.pop(doing, None)  # its longest row has the reason
            why = f"{part.why} {part.who}" if part and part.time >= journey.latency / 100 else ""
            name = names.number(doing.state, capitalized(text))
            bars = [time - start for time in _bars(legs, gap)]
            found[label, doing] = Row(name, _time(legs), bars, typeset(why.strip()))
        return [found[key] for key in groups]

    return [
        Course(
            journey.job.label,
            journey.arrived - start,
            journey.end - start,
            _ENDINGS.get(journey.job.ended, ""),
            journey.gave_up and journey.gave_up - start,
            rows(journey, path),
        )
        for journey, path in attempts
    ]


def _time(legs: list[Leg]) -> int:
    return sum(leg.end - leg.start for leg in legs)


def _bars(legs: list[Leg], gap: int) -> list[int]:
    edges: list[int] = []
    for leg in legs:
        if edges and leg.start - edges[-1] <= gap:
            edges[-1] = leg.end
        else:
            edges += leg.start, leg.end
    return edges
