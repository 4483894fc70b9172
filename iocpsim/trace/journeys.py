"""Where each request's time went, and who had what it waited for."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from iocpsim.server import IoTask, Request

from .lanes import with_its_switch
from .scene import Job, PortView, Scene, ThreadView

ON_A_CPU = ("running", "switching", "spinning")


class Doing(NamedTuple):
    """A thread's state; or queue, batch, slot, io, timer, branches, background, or earlier."""

    state: str
    what: str = ""  # the pool, the resource, or the reason for blocking or stopping


_doing = cache(Doing)  # a long trace has the same few in each of its legs


class Leg(NamedTuple):
    start: int
    end: int
    doing: Doing
    job: Job
    thread: ThreadView | None
    port: PortView | None  # whose queue it is in, or whose thread it is on
    holds: tuple[str, ...]
    abandoned: bool


@dataclass(eq=False)
class Journey:
    job: Job
    arrived: int
    end: int = -1  # or that of the trace
    gave_up: int | None = None  # when its client did, if the trace saw that
    steps: list[int] = field(default_factory=list)  # that are about it

    @property
    def latency(self) -> int:
        return self.end - self.arrived


class Holders(NamedTuple):
    """Those who had something while a request waited for it. Times are summed over them."""

    by_holder: Counter[tuple[Job, ThreadView | None]]
    by_doing: Counter[Doing]
    abandoned: float  # a share of their time, as is `retries`
    retries: float


class Part(NamedTuple):
    doing: Doing
    legs: list[Leg]

    @property
    def time(self) -> int:
        return sum(leg.end - leg.start for leg in self.legs)


def doing(job: Job) -> Doing:
    thread = job.thread if job.carried else None
    if port := job.queued_at:
        return _doing("stopped", port.frozen[0]) if port.frozen else _doing("queue", port.name)
    if thread and thread.activity == "stopped":
        return _doing("stopped", thread.frozen[0])
    if thread and thread.jobs[0] is not job:
        return _doing("batch")
    if thread and thread.state in ("running", "ready"):
        return _doing(thread.activity, job.wants * (thread.activity == "spinning"))
    if job.wants:
        return _doing("slot", job.wants)
    if job.children and not job.expired:
        are_queued = all(child.queued_at for child in job.children)
        stuck = " that has no thread to run it" if are_queued else ""
        return _doing("branches", f"{'blocked on' if thread else 'awaiting'} a task{stuck}")
    if isinstance(job.task, IoTask):  # a thread is blocked for it
        return _doing("blocked", "a timer" if job.on_a_timer else "async I/O")
    return (
        _doing("blocked", thread.reason) if thread else _doing("timer" if job.on_a_timer else "io")
    )


class Journeys:
    def __init__(self, scene: Scene, start: int, saturated: bool) -> None:
        self.of: dict[Job, Journey] = {}
        self._scene, self._start, self._saturated = scene, start, saturated
        self._legs: defaultdict[Job, list[Leg]] = defaultdict(list)
        self._open: dict[Job, tuple[Leg, int]] = {}  # with when its thread's switch ends
        self._joins: defaultdict[Job, list[tuple[int, Job]]] = defaultdict(list)
        self._all: list[Leg] = []  # by their ends
        self._ledgers: dict[object, _Ledger] = {}

    def note(self, number: int, now: int) -> None:
        """The scene shows the state after the step of that number."""
        for job in self._scene.changed_jobs:
            journey = self.of.get(job.root) or self._begin(job.root, now)
            if number and journey.steps[-1:] != [number] and self._is_news(job):
                journey.steps.append(number)
            if job.abandoned and journey.gave_up is None and now > self._start:
                was_known = job in self._open and self._open[job][0].abandoned
                journey.gave_up = None if was_known else now
            if was := self._open.pop(job, None):
                self._close(*was, now)
            if not job.ended:
                thread = job.thread if job.carried else None
                port = thread.port if thread else job.queued_at
                leg = Leg(now, now, doing(job), job, thread, port, job.holds, job.root.abandoned)
                self._open[job] = leg, thread.switch_ends if thread else 0
            elif not job.parent and journey.end < 0:
                journey.end = now
            elif job.parent and not job.parent.children:
                self._joins[job.parent].append((now, job))

    def _is_news(self, job: Job) -> bool:
        """Not while it waits at the back of a batch, nor before a saturated load sends it."""
        if not (was := self._open.get(job)):
            return not (self._saturated and isinstance(job.task, Request))
        return bool(job.ended) or not was[0].doing.state == "batch" == doing(job).state

    def _begin(self, job: Job, now: int) -> Journey:
        arrived = job.task.arrived if isinstance(job.task, Request) else now
        if 0 <= arrived < self._start:
            queued = job.queued_at if not job.resumed else None
            before = Doing("queue", queued.name) if queued else Doing("earlier")
            self._legs[job].append(Leg(arrived, self._start, before, job, None, queued, (), False))
        self.of[job] = Journey(job, arrived)
        return self.of[job]

    def _close(self, leg: Leg, switch_ends: int, now: int) -> None:
        for start, end, state in with_its_switch(leg.start, now, leg.doing.state, switch_ends):
            closed = Leg(start, end, _doing(state) if state == "switching" else leg.doing, *leg[3:])
            self._legs[leg.job].append(closed)
            if leg.thread or leg.holds:
                self._all.append(closed)

    def close(self, end: int) -> None:
        for was in self._open.values():
            self._close(*was, end)
        self._all.sort(key=lambda leg: leg.end)
        for journey in self.of.values():
            journey.end = end if journey.end < 0 else journey.end
        # A saturated load's next request has not arrived until it is dequeued.
        begun = (each for each in self.of.values() if 0 <= each.arrived <= each.end)
        self.of = {each.job: each for each in begun if not each.job.is_a_chore}

    def path(self, journey: Journey) -> list[Leg]:
        """From arrival to end. A wait for branches is told as the path of the one to end last."""
        return list(self._path(journey.job, journey.arrived, journey.end))

    def _path(self, job: Job, start: int, end: int) -> Iterator[Leg]:
        for leg in self._legs[job]:
            first, last = max(leg.start, start), min(leg.end, end)
            if first < last and leg.doing.state == "branches":
                ended = (child for time, child in self._joins[job] if time >= leg.end)
                yield from self._path(
                    next(ended, None) or next(reversed(job.children)), first, last
                )
            elif first == leg.start and last == leg.end:
                yield leg
            elif first < last:
                yield leg._replace(start=first, end=last)

    def parts(self, journey: Journey) -> list[Part]:
        """The longest first."""
        legs = defaultdict(list)
        for leg in self.path(journey):
            legs[leg.doing].append(leg)
        return sorted(map(Part._make, legs.items()), key=lambda part: -part.time)

    def holders(self, part: Part, only_active: bool = False) -> Holders | None:
        """Of the pool's threads, the CPUs or the resource. None if the part is no such wait."""
        state, what = part.doing
        key = (state, part.legs[0].port, only_active) if state == "queue" else part.doing
        if key not in self._ledgers:
            if state == "queue":
                port = part.legs[0].port
                states = (*ON_A_CPU, "ready", "stopped") + ("blocked", "slot", "branches") * (
                    not only_active
                )
                legs = [x for x in self._all if x.port is port and x.doing.state in states]
                legs = [leg for leg in legs if leg.thread]
            elif state == "ready":
                legs = [leg for leg in self._all if leg.doing.state in ON_A_CPU]
            elif state in ("slot", "spinning"):
                legs = [leg for leg in self._all if what in leg.holds]
            else:
                return None
            self._ledgers[key] = _Ledger(legs)
        resource = self._scene.resources.get(what) if state != "queue" else None
        return self._ledgers[key].during(part.legs, bool(resource and resource.per_connection))


def _as_a_holder(leg: Leg) -> Doing:
    return Doing("background", leg.job.root.task.name) if leg.job.is_a_chore else leg.doing


class _Ledger:
    """Legs, in the order of their ends, as arrays: hundreds of requests ask about each."""

    def __init__(self, legs: Sequence[Leg]) -> None:
        self._holders: dict[tuple[Job, ThreadView | None], int] = {}
        self._doings: dict[Doing, int] = {}
        rows = (
            (
                leg.start,
                leg.end,
                self._holders.setdefault((leg.job, leg.thread), len(self._holders)),
                self._doings.setdefault(_as_a_holder(leg), len(self._doings)),
                leg.abandoned,
                leg.job.root.is_a_retry,
                leg.job.connection,
            )
            for leg in legs
        )
        self._columns = np.fromiter(rows, np.dtype((np.int64, 7)), len(legs)).T.copy()
        self._earliest = np.minimum.accumulate(self._columns[0][::-1])[::-1].copy()  # from here on
        self._names = list(self._holders)

    def during(self, waits: Sequence[Leg], own_connection: bool) -> Holders | None:
        found = []
        for wait in waits:
            first = np.searchsorted(self._columns[1], wait.start, "right")
            some = self._columns[:, first : np.searchsorted(self._earliest, wait.end)]
            overlap = np.minimum(some[1], wait.end) - np.maximum(some[0], wait.start)
            if own_connection:
                overlap *= some[6] == wait.job.connection
            found.append(np.vstack([overlap, some[2:6]])[:, overlap > 0])
        times, holders, doings, abandoned, retries = np.hstack(found)
        if not (total := float(times.sum(dtype=float))):
            return None
        by_holder, by_doing = np.bincount(holders, times), np.bincount(doings, times)
        longest = np.argsort(-by_holder, kind="stable")[:3].tolist()
        return Holders(
            Counter({self._names[n]: int(by_holder[n]) for n in longest if by_holder[n]}),
            Counter(
                {d: int(time) for d, time in zip(self._doings, by_doing, strict=False) if time}
            ),
            float(times[abandoned > 0].sum(dtype=float)) / total,
            float(times[retries > 0].sum(dtype=float)) / total,
        )
