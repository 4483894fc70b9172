"""Noticing that requests wait for one another, and saying who waits for what."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

from iocpsim.kernel import Timer

if TYPE_CHECKING:
    from .request import Request
    from .resource import Resource
    from .server import Server

TASK = "a task"  # what a thread waits for in `sync_over_async`


@dataclass
class Deadlock(Exception):
    """Ends a run at the instant that it deadlocks."""

    account: str  # who waits for what
    time: int
    finished: int


class Watchdog:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._waiting_threads = 0  # on a task or a slot: waits that only another thread can end
        self._wanted: dict[Request, Resource] = {}
        self._cycle: list[Resource] = []
        self._alarm = Timer(server.machine.env, self._stop)

    def thread_waits(self, change: int) -> None:
        self._waiting_threads += change
        if self._waiting_threads == self._server.setup.pool.most:
            self._raise_alarm()

    def request_waits(self, request: Request, resource: Resource | None) -> None:
        if resource is None:
            del self._wanted[request]
            return
        self._wanted[request] = resource
        if cycle := self._never_freed(resource):
            self._cycle = cycle
            self._raise_alarm()

    def _never_freed(self, resource: Resource) -> list[Resource]:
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

    def check_for_a_stall(self) -> None:
        """Catch the rest, such as a holder's packet in the batch of a thread that awaits it."""
        server, port = self._server, self._server.port
        busy_threads = len(server.machine.threads) - len(port.parked)
        if 0 < self._waiting_threads == busy_threads and not port.queue and not server.io_pending:
            self._raise_alarm()

    def _raise_alarm(self) -> None:
        # An event of its own, so that the last thread has begun its wait when it is described.
        if not self._alarm.callbacks:
            self._alarm.start(self._server.machine.now)

    def _stop(self, alarm: Timer) -> None:
        account = self._describe()
        self._server.machine.record("deadlock", detail=account)
        raise Deadlock(account, alarm.due, self._server.finished)

    def _describe(self) -> str:
        server = self._server
        by_reason = defaultdict(list)
        for thread in server.machine.threads.values():
            if thread.state == "blocked" and thread.reason in (TASK, *server.resources):
                by_reason[thread.reason].append(thread.name)
        clauses = [
            f"{_some(names)} {'waits' if len(names) == 1 else 'wait'} for {reason}"
            for reason, names in by_reason.items()
        ]
        for held in self._cycle:
            wanted = sorted({self._wanted[holder].name for holder in held.holders})
            clauses.append(f"whoever holds {held.name} waits for {' or '.join(wanted)}")
        if not self._cycle:
            packets = "a task or frees a slot" if len(by_reason) > 1 else "that wait"
            clauses.append(f"the packet that ends {packets} needs a pool thread, and none is free")
        return "; ".join(clauses)


def _some(names: list[str]) -> str:
    if len(names) > 4:
        return f"{', '.join(names[:3])} and {len(names) - 3:,} more threads"
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
