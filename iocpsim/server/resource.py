"""A lock or a connection pool: slots, handed to waiting requests oldest first."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING, NamedTuple

from simpy import Event

from iocpsim.kernel import Call, wait_for

from .request import LEAVE, Request

if TYPE_CHECKING:
    from .server import Server


class ResourceUsage(NamedTuple):
    """Totals since time 0."""

    acquisitions: int
    held_ns: int
    waited_ns: int


class Resource:
    def __init__(self, server: Server, name: str, slots: int) -> None:
        self.name = name
        self.slots = slots
        self.holders: dict[Request, int] = {}  # with the number of slots that each holds
        self.waiters: deque[tuple[Request, Event | None]] = deque()  # None if it has no thread
        self.in_use = 0
        self._server = server
        self._machine = server.machine
        self._acquisitions = self._held_ns = self._waited_ns = 0

    def acquire(self, blocks: bool, request: Request) -> Call | None:
        now = self._machine.clock()
        if self.in_use < self.slots:
            self._grant(request, now)
            return 0
        self._record("want", request)
        granted = Event(self._machine.env) if blocks else None
        self.waiters.append((request, granted))
        self._waited_ns -= now
        self._server.watchdog.request_waits(request, self)
        if granted is None:
            return LEAVE
        self._server.watchdog.thread_waits(+1)
        return wait_for(granted, self.name)

    def free(self, request: Request) -> Call:
        """The slot passes straight to a waiter, which may have no CPU: that makes a convoy."""
        now = self._machine.clock()
        self.in_use -= 1
        self._held_ns += now
        if (held := self.holders.pop(request)) > 1:
            self.holders[request] = held - 1
        self._record("free", request)
        if self.waiters:
            heir, granted = self.waiters.popleft()
            self._waited_ns += now
            self._server.watchdog.request_waits(heir, None)
            self._grant(heir, now)
            if granted is None:
                self._server.port.deliver(heir, now)
            else:
                self._server.watchdog.thread_waits(-1)
                granted.succeed()
        return 0

    def _grant(self, request: Request, now: int) -> None:
        self.in_use += 1
        self._acquisitions += 1
        self._held_ns -= now
        self.holders[request] = self.holders.get(request, 0) + 1
        self._record("acquire", request)

    def _record(self, kind: str, request: Request) -> None:
        if log := self._machine.dispatcher.log:
            log(kind, None, None, (request, self.name, self.slots, self.in_use))

    def usage(self) -> ResourceUsage:
        now = self._machine.clock()
        return ResourceUsage(
            self._acquisitions,
            self._held_ns + self.in_use * now,
            self._waited_ns + len(self.waiters) * now,
        )
