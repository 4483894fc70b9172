"""Why a request took as long as it did."""

from collections import Counter
from typing import NamedTuple

from iocpsim.scenario import format_time
from iocpsim.trace.causes import Cause, Causes, Queued, Reason
from iocpsim.trace.journeys import Doing, Holders, Journey
from iocpsim.trace.survey import Survey

from .narration import name_of
from .wording import listed, percent

_DOING = {
    "running": "computing",
    "switching": "being switched in",
    "spinning": "spinning on {}",
    "ready": "waiting for a CPU",
    "stopped": "stopped by {}",
    "background": 'on the background job "{}"',
    "blocked": "blocked on {}",
    "slot": "waiting for {}",
    "queue": "queued for a thread",
    "batch": "behind others in a batch",
    "io": "in async I/O",
    "timer": "awaiting a timer",
    "branches": "{}",
    "earlier": "before this window",
}


class Explained(NamedTuple):
    doing: Doing
    title: str
    time: int
    why: str  # empty where the request waited for nobody
    who: str


def title(doing: Doing, several_pools: bool = False) -> str:
    if doing.state == "queue" and several_pools:
        return f"{_DOING['queue']} of {doing.what}"
    return _DOING[doing.state].format(doing.what)


class Explainer:
    def __init__(self, survey: Survey) -> None:
        self._journeys, self._lanes = survey.journeys, survey.lanes
        self._causes = Causes(survey)

    def parts(self, journey: Journey) -> list[Explained]:
        return [self._explain(self._causes.of(part)) for part in self._journeys.parts(journey)]

    def headline(self, journey: Journey, kind: str = "") -> str:
        job, time = journey.job, format_time(journey.latency / 1e9)
        took = {"": "is unfinished after", "reject": "was rejected after", "abort": "failed after"}
        name = f'{name_of(job)} ("{kind}")' if kind else name_of(job)
        text = f"{name} {took.get(job.ended, 'took')} {time}"
        if not (main := self._causes.main(journey)):
            return f"{text}."
        most, parts = self._explain(main), self._journeys.parts(journey)
        share = percent(most.time / journey.latency)
        others = (p for p in parts if p is parts[0] or p.doing.state == "earlier")
        rest = "".join(
            f" and {percent(p.time / journey.latency)} {title(p.doing)}"
            for p in others
            if p.doing != most.doing
        )
        said = [f"{text}, {share} of it {most.title}{rest}.", self._branch(journey), most.why]
        return " ".join(filter(None, said))

    def _branch(self, journey: Journey) -> str:
        times = Counter[str]()
        for leg in self._journeys.path(journey):
            if leg.job.label != journey.job.label:
                times[leg.job.label] += leg.end - leg.start
        return "".join(
            f"It waited {format_time(time / 1e9)} for its slowest branch, {label}."
            for label, time in times.most_common(1)
        )

    def _explain(self, cause: Cause) -> Explained:
        part, holders, queued, seen = cause
        state, what = part.doing
        name, why = title(part.doing, len(self._lanes.ports) > 1), []
        if seen is not None:
            why.append(f"This window has the last {format_time(seen / 1e9)} of that.")
        if queued:
            why.append(_why_queued(queued))
        if holders:
            gated = queued and queued.reason is Reason.CONCURRENCY_VALUE
            whose = {
                "queue": "the active threads" if gated else "the pool's threads",
                "ready": "the threads on the CPUs",
            }
            why += _about(holders, whose.get(state, f"the holders of {what}"))
        return Explained(part.doing, name, part.time, " ".join(why), _longest(holders))


def _why_queued(queued: Queued) -> str:
    first, most = queued.limits
    match queued.reason:
        case Reason.CONCURRENCY_VALUE:
            return f"Threads were parked, but the gate was shut at {first:,} active."
        case Reason.NO_FREE_THREAD if queued.held_back:
            return "No thread was free, for most of that time."
        case Reason.NO_FREE_THREAD:
            return "No thread was free."
        case Reason.CPUS_BUSY:
            return f"The CPUs were {percent(queued.cpus_busy)} busy by then."
        case Reason.WORKER_WAKING:
            return "The pool was waking a worker, for most of that time."
        case Reason.GOAL if first == most:
            return f".NET's pool held threads back: its goal stayed at {first:,} or less."
        case Reason.GOAL:
            return f".NET's pool held threads back: its goal rose only from {first:,} to {most:,}."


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
