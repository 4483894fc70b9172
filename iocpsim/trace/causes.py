"""Why a request waited: what kept it in the queue, and who had what it waited for."""

from bisect import bisect_right
from enum import Enum, auto
from typing import NamedTuple

from .journeys import Doing, Holders, Journey, Leg, Part
from .lanes import Counters
from .survey import Survey


class Reason(Enum):
    """What kept a task in the queue, for most of its time there."""

    CONCURRENCY_VALUE = auto()
    NO_FREE_THREAD = auto()
    CPUS_BUSY = auto()
    WORKER_WAKING = auto()
    GOAL = auto()  # of a pool that decides for itself how many threads may work


class Queued(NamedTuple):
    reason: Reason
    held_back: float  # the share of that time in which a thread was free, and not let work
    limits: tuple[int, int]  # the concurrency value or the goal: at first, and at its highest
    cpus_busy: float = 0


class Cause(NamedTuple):
    """One part of a journey. `holders` is None where it waited for nobody."""

    part: Part
    holders: Holders | None
    queued: Queued | None = None
    seen: int | None = None  # how much of a time in the queue the window has, if not nearly all

    @property
    def is_a_wait(self) -> bool:
        return bool(self.holders or self.queued)


class Causes:
    def __init__(self, survey: Survey) -> None:
        self._journeys, self._lanes = survey.journeys, survey.lanes
        self._times: dict[int, list[int]] = {}

    def of(self, part: Part) -> Cause:
        legs = [leg for leg in part.legs if leg.end > self._lanes.start]
        if part.doing.state != "queue" or not legs:
            return Cause(part, self._journeys.holders(part))
        queued, seen = self._why_queued(legs), Part(part.doing, legs).time
        holders = self._journeys.holders(part, queued.reason is Reason.CONCURRENCY_VALUE)
        return Cause(part, holders, queued, seen if seen < 0.9 * part.time else None)

    def main(self, journey: Journey) -> Cause | None:
        """Its own work may be the largest part, and yet a wait be the one that can be helped."""
        if not (parts := self._journeys.parts(journey)):
            return None
        largest = self.of(parts[0])
        if not largest.is_a_wait and len(parts) > 1 and 4 * parts[1].time >= journey.latency:
            return second if (second := self.of(parts[1])).is_a_wait else largest
        return largest

    def _why_queued(self, legs: list[Leg]) -> Queued:
        port = legs[0].port
        assert port
        waited = Part(Doing("ready"), legs)
        lanes, number = self._lanes, port.number

        def kept_back(time: int) -> bool:
            parked = self._at(lanes.parked[number], time)
            if port.goal is None:
                return parked > 0
            return self._at(lanes.size[number], time) - parked >= self._at(lanes.goal[number], time)

        held = sum(
            (leg.end - leg.start) * kept_back(leg.start + (leg.end - leg.start) * sixteenths // 16)
            for leg in legs
            for sixteenths in range(1, 16, 2)
        ) / (8 * waited.time)
        if port.goal is None:
            reason = Reason.CONCURRENCY_VALUE if held > 0.5 else Reason.NO_FREE_THREAD
            return Queued(reason, held, (port.limit, port.limit))
        on_cpus = self._journeys.holders(waited)
        busy = on_cpus.by_doing.total() / waited.time / len(lanes.cpus) if on_cpus else 0
        goals, first = lanes.goal[number], self._at(lanes.goal[number], legs[0].start)
        most = max([first, *(n for at, n in goals.items() if legs[0].start <= at <= legs[-1].end)])
        if busy > 0.9:
            return Queued(Reason.CPUS_BUSY, held, (first, most), busy)
        return Queued(
            Reason.GOAL if held > 0.5 else Reason.WORKER_WAKING, held, (first, most), busy
        )

    def _at(self, counters: Counters, time: int) -> int:
        if id(counters) not in self._times:
            self._times[id(counters)] = list(counters)
        times = self._times[id(counters)]
        return counters[times[max(0, bisect_right(times, time) - 1)]]
