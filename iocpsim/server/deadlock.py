"""Noticing that tasks wait for one another."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from iocpsim.kernel import Machine, Thread, Timer
from iocpsim.measure.outcome import Waits

from .stage import Stage, Worker
from .task import Task


@dataclass
class Deadlock(Exception):
    """Ends a run at the instant that it deadlocks."""

    time: int
    waits: Waits
    finished: int = 0  # requests


class Awaited(Protocol):
    """A resource, which any one of its holders can free; or branches, which must all end."""

    name: str
    needs_all: bool

    @property
    def tasks(self) -> Collection[Task]:
        """Those on which the wait depends."""

    def give_up(self, task: Task, now: int) -> None:
        """That task waits no longer."""


class Watchdog:
    """Every wait that only another task can end goes through here."""

    def __init__(self, machine: Machine, stages: list[Stage]) -> None:
        self.reasons: defaultdict[Stage, Counter[str]] = defaultdict(Counter)  # of stuck threads
        self._machine, self._stages = machine, stages
        self._stuck: dict[Stage, dict[Task, Thread]] = {stage: {} for stage in stages}
        self._waits: dict[Task, tuple[Awaited, Stage]] = {}
        #: By when each task's next wait must end. Its script takes it out again, after that wait.
        self.deadlines: dict[Task, int] = {}
        self.expired: set[Task] = set()  # which are yet to run again, and so to fail
        self._cycle: list[Awaited] = []
        self._alarm = Timer(machine.env, self._stop)

    def wait(self, thread: Thread, awaited: Awaited, blocks: bool, now: int) -> object:
        """The thread's task waits: on that thread, or else with none."""
        task, stage = thread.local.task, thread.local.stage
        self._waits[task] = wait = awaited, stage
        if self.deadlines and task in self.deadlines:
            alarm = Timer(self._machine.env, partial(self._time_out, task, wait))
            alarm.arm(max(now, self.deadlines[task]))
        if blocks:
            self._stuck[stage][task] = thread
            self.reasons[stage][awaited.name] += 1
        else:
            task.leave_thread()
        self.check(task)
        return thread.block(awaited.name, now) if blocks else None

    def is_waiting(self, task: Task) -> bool:
        return task in self._waits

    def _time_out(self, task: Task, wait: tuple[Awaited, Stage], alarm: Timer) -> None:
        if self._waits.get(task) is wait:
            self.expire(task, alarm.due)

    def expire(self, task: Task, now: int) -> None:
        """End a wait in failure."""
        awaited, _ = self._waits[task]
        awaited.give_up(task, now)
        self.expired.add(task)
        self._machine.record("expire", detail=(task, awaited.name))
        self.resume(task, None, now)

    def resume(self, task: Task, by: Worker | None, now: int) -> None:
        awaited, stage = self._waits.pop(task)
        if thread := self._stuck[stage].pop(task, None):
            self.reasons[stage][awaited.name] -= 1
            thread.unblock(now)
            if awaited.needs_all:
                stage.task_wait_ends(now)
            return
        task.stage = stage = stage.for_work
        if by:
            stage.post_from(by, task, now)
        else:
            stage.post(task, now)
        self.check(task)

    def check(self, task: Task) -> None:
        """Call it when a task has begun to wait, or to need a thread of another pool."""
        if (wait := self._waits.get(task)) and len(self._stages) == 1:
            awaited, stage = wait
            # Branches have only just been started.
            under_way = awaited.needs_all or next(iter(awaited.tasks)) not in self._waits
            if under_way and len(self._stuck[stage]) < stage.most:
                return
        free: set[object] = set()
        while True:
            known = len(free)
            seen: dict[Stage | Awaited, None] = {}
            if self._can_go_on(task, free, seen):
                return
            if len(free) == known:  # or what it has learnt may free more
                break
        if not any(isinstance(each, Stage) for each in seen):
            self._cycle = [
                each for each in seen if not isinstance(each, Stage) and each not in free
            ]
        self._raise_alarm()

    def _can_go_on(self, task: Task, free: set[object], seen: dict[Stage | Awaited, None]) -> bool:
        if wait := self._waits.get(task):
            awaited, stage = wait
            if task not in self.deadlines and not self._frees(awaited, free, seen):
                return False
            if task in self._stuck[stage]:
                return True
            stage = stage.for_work
        else:  # it runs, or needs a thread, at the stage that it was last posted to
            stage = getattr(task, "stage", self._stages[0])
        return len(self._stuck[stage]) < stage.most or self._frees(stage, free, seen)

    def _frees(
        self, what: Stage | Awaited, free: set[object], seen: dict[Stage | Awaited, None]
    ) -> bool:
        if what not in seen and what not in free:
            seen[what] = None
            tasks: Iterable[Task] = self._stuck[what] if isinstance(what, Stage) else what.tasks
            enough = all if not isinstance(what, Stage) and what.needs_all else any
            if enough(self._can_go_on(task, free, seen) for task in tasks):
                free.add(what)
        return what in free

    def check_for_a_stall(self, io_pending: bool) -> None:
        """Catch the rest, such as a holder's packet in the batch of a thread that awaits it."""
        stuck = sum(map(len, self._stuck.values()))
        busy = sum(stage.size - len(stage.port.parked) for stage in self._stages)
        pending = io_pending or self.deadlines
        if 0 < stuck == busy and not (pending or any(stage.queued for stage in self._stages)):
            self._raise_alarm()

    def _raise_alarm(self) -> None:
        # An event of its own, so that the last thread has begun its wait when it is described.
        if not self._alarm.callbacks:
            self._alarm.arm(self._machine.now)

    def _stop(self, alarm: Timer) -> None:
        waits = Waits(threads={}, holders={})
        threads = (thread for stuck in self._stuck.values() for thread in stuck.values())
        for thread in sorted(threads, key=lambda thread: thread.number):
            waits["threads"].setdefault(thread.reason, []).append(thread.name)
        for held in (each for each in self._cycle if not each.needs_all):
            waits["holders"][held.name] = sorted({self._waits[task][0].name for task in held.tasks})
        self._machine.record("deadlock", detail=waits)
        raise Deadlock(alarm.due, waits)
