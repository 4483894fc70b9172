"""Noticing that tasks wait for one another."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from iocpsim.kernel import Machine, Thread, Timer
from iocpsim.measure.outcome import Waits

from .stage import Stage
from .task import Task


@dataclass
class Deadlock(Exception):
    """Ends a run at the instant that it deadlocks."""

    time: int
    waits: Waits
    finished: int = 0  # requests


class Held(Protocol):
    name: str

    @property
    def holders(self) -> Collection[Task]: ...


class Watchdog:
    """Every wait that only another thread can end goes through here."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._stuck: set[Thread] = set()
        self._stuck_on: Counter[Stage] = Counter()
        self._wanted: dict[Task, Held] = {}
        self._cycle: list[Held] = []
        self._alarm = Timer(machine.env, self._stop)

    def block(self, thread: Thread, reason: str, now: int) -> object:
        stage = thread.local.stage
        self._stuck.add(thread)
        self._stuck_on[stage] += 1
        if self._stuck_on[stage] == stage.most:
            self._raise_alarm()
        return thread.block(reason, now)

    def unblock(self, thread: Thread, now: int) -> None:
        self._stuck.remove(thread)
        self._stuck_on[thread.local.stage] -= 1
        thread.unblock(now)

    def task_waits(self, task: Task, resource: Held | None) -> None:
        if resource is None:
            del self._wanted[task]
            return
        self._wanted[task] = resource
        if cycle := self._never_freed(resource):
            self._cycle = cycle
            self._raise_alarm()

    def _never_freed(self, resource: Held) -> list[Held]:
        """The resources that this one's holders lead to, if all of their holders are waiting."""
        reached = [resource]
        for held in reached:
            for holder in held.holders:
                wanted = self._wanted.get(holder)
                if wanted is None:
                    return []
                if wanted not in reached:
                    reached.append(wanted)
        return reached

    def check_for_a_stall(self, stages: Collection[Stage], io_pending: int) -> None:
        """Catch the rest, such as a holder's packet in the batch of a thread that awaits it."""
        busy = sum(stage.size - len(stage.port.parked) for stage in stages)
        if 0 < len(self._stuck) == busy and not (io_pending or any(s.queued for s in stages)):
            self._raise_alarm()

    def _raise_alarm(self) -> None:
        # An event of its own, so that the last thread has begun its wait when it is described.
        if not self._alarm.callbacks:
            self._alarm.arm(self._machine.now)

    def _stop(self, alarm: Timer) -> None:
        waits = Waits(threads={}, holders={})
        for thread in sorted(self._stuck, key=lambda thread: thread.number):
            waits["threads"].setdefault(thread.reason, []).append(thread.name)
        for held in self._cycle:
            waits["holders"][held.name] = sorted({self._wanted[h].name for h in held.holders})
        self._machine.record("deadlock", detail=waits)
        raise Deadlock(alarm.due, waits)
