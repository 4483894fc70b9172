"""Why a request took as long as it did."""

from bisect import bisect_right
from typing import NamedTuple

from iocpsim.present.replay.journeys import Doing, Holders, Journey, Leg, Part
from iocpsim.present.replay.lanes import Counters
from iocpsim.present.replay.survey import Survey
from iocpsim.scenario import format_time

from .narration import name_of
from .wording import listed, percent

_DOING = {
    "running": "computing",
    "switching": "being switched in",
    "spinning": "spinning on {}",
    "ready": "waiting for a CPU",
    "blocked": "blocked on {}",
    "slot": "waiting for {}",
    "queue": "queued for a thread",
    "batch": "behind others in a batch",
    "io": "in async I/O",
    "branches": "{}",
    "earlier": "before this window",
}


class Explained(NamedTuple):
    doing: Doing
    title: str
    time: int
    why: str  # empty where the request waited for nobody
    who: str


def title(doing: Doing) -> str:
    return _DOING[doing.state].format(doing.what)


class Explainer:
    def __init__(self, survey: Survey) -> None:
        self._journeys, self._lanes = survey.journeys, survey.lanes
        self._times: dict[int, list[int]] = {}

    def parts(self, journey: Journey) -> list[Explained]:
        return [self._explain(part) for part in self._journeys.parts(journey)]

    def headline(self, journey: Journey) -> str:
        job, time = journey.job, format_time(journey.latency / 1e9)
        took = {"": f"is unfinished after {time}", "reject": f"was rejected after {time}"}
        text = f"{name_of(job)} {took.get(job.ended, f'took {time}')}"
        if not (parts := self._journeys.parts(journey)):
            return f"{text}."
        # Its own work may be the largest part, and yet a wait be the one that can be helped.
        most = self._explain(parts[0])
        if not most.why and len(parts) > 1 and 4 * parts[1].time >= journey.latency:
            wait = self._explain(parts[1])
            most = wait if wait.why else most
        share = percent(most.time / journey.latency)
        others = (p for p in parts if p is parts[0] or p.doing.state == "earlier")
        rest = "".join(
            f" and {percent(p.time / journey.latency)} {title(p.doing)}"
            for p in others
            if p.doing != most.doing
        )
        return f"{text}, {share} of it {most.title}{rest}. {most.why}".strip()

    def _explain(self, part: Part) -> Explained:
        state, what = part.doing
        name, why, gated = title(part.doing), [], False
        if state == "queue":
            name += f" of {what}" * (len(self._lanes.ports) > 1)
            if legs := [leg for leg in part.legs if leg.end > self._lanes.start]:
                if (seen := Part(part.doing, legs).time) < 0.9 * part.time:
                    why.append(f"This window has the last {format_time(seen / 1e9)} of that.")
                cause, gated = self._why_queued(legs)
                why.append(cause)
        holders = self._journeys.holders(part, only_active=gated)
        if holders:
            whose = {
                "queue": "the active threads" if gated else "the pool's threads",
                "ready": "the threads on the CPUs",
            }
            why += _about(holders, whose.get(state, f"the holders of {what}"))
        return Explained(part.doing, name, part.time, " ".join(why), _longest(holders))

    def _why_queued(self, legs: list[Leg]) -> tuple[str, bool]:
        """And whether it was mostly the gate."""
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
        if port.goal is None and held > 0.5:
            return f"Threads were parked, but the gate was shut at {port.limit:,} active.", True
        if port.goal is None:
            return f"No thread was free{', for most of that time' * bool(held)}.", False
        on_cpus = self._journeys.holders(waited)
        busy = on_cpus.by_doing.total() / waited.time / len(lanes.cpus) if on_cpus else 0
        if busy > 0.9:
            return f"The CPUs were {percent(busy)} busy by then.", False
        if held <= 0.5:
            return "The pool was waking a worker, for most of that time.", False
        goals, first = lanes.goal[number], self._at(lanes.goal[number], legs[0].start)
        most = max([first, *(n for at, n in goals.items() if legs[0].start <= at <= legs[-1].end)])
        goal = (
            f"stayed at {first:,} or less"
            if first == most
            else f"rose only from {first:,} to {most:,}"
        )
        return f".NET's pool held threads back: its goal {goal}.", False

    def _at(self, counters: Counters, time: int) -> int:
        times = self._times.get(id(counters)) or self._times.setdefault(
            id(counters), list(counters)
        )
        return counters[times[max(0, bisect_right(times, time) - 1)]]


def _about(holders: Holders, whose: str) -> list[str]:
    total = holders.by_doing.total()
    shares = [
        f"{percent(time / total)}{' of their time' * (not place)} {title(doing)}"
        for place, (doing, time) in enumerate(holders.by_doing.most_common(3))
        if time >= total / 20
    ]
    said = [f"Meanwhile {whose} spent {listed(shares)}."] * bool(shares)
    wasted = [
        f"{percent(share)} was for {what}"
        for share, what in (
            (holders.abandoned, "clients that had gone"),
            (holders.retries, "retries"),
        )
        if share >= 0.05
    ]
    return said + [f"Of that, {listed(wasted)}."] * bool(wasted)


def _longest(holders: Holders | None) -> str:
    if not holders:
        return ""
    names = [
        f"{name_of(job)}{f' on {thread.name}' if thread else ''} ({format_time(time / 1e9)})"
        for (job, thread), time in holders.by_holder.most_common()
    ]
    return f"Held longest by {listed(names)}."
