"""A lock or a connection pool: slots, handed to waiting requests oldest first."""

from collections import Counter, OrderedDict
from collections.abc import Collection
from typing import NamedTuple

from iocpsim.kernel import Machine, Thread
from iocpsim.scenario import Slots

from .deadlock import Watchdog
from .task import Task


class ResourceUsage(NamedTuple):
    """Totals since time 0."""

    acquisitions: int
    held_ns: int
    waited_ns: int
    spun_ns: int


class Resource:
    """`acquire` and `free` are calls for a script."""

    needs_all = False

    def __init__(self, machine: Machine, watchdog: Watchdog, name: str, spec: Slots) -> None:
        self.name = name
        self.slots, self._fair = spec.slots, spec.fair
        self.holders: dict[Task, int] = {}  # with the number of slots that each holds
        self.waiters: OrderedDict[Task, None] = OrderedDict()
        self.in_use = 0
        self._machine, self._dispatcher, self._watchdog = machine, machine.dispatcher, watchdog
        self._acquisitions = self._held_ns = self._waited_ns = self._spun_ns = 0

    @property
    def tasks(self) -> Collection[Task]:
        return self.holders

    def acquire(self, thread: Thread, blocks: bool, now: int) -> object:
        task = thread.local.task
        if self.in_use < self.slots:
            self._grant(task, now)
            return None
        self._want(task, blocks, now)
        return self._watchdog.wait(thread, self, blocks, now)

    def free(self, thread: Thread, _: None, now: int) -> None:
        task = thread.local.task
        self.in_use -= 1
        self._held_ns += now
        if (held := self.holders.pop(task)) > 1:
            self.holders[task] = held - 1
        if self._dispatcher.log:
            self._record("free", task)
        if self.waiters:
            self._pass_on(thread, now)

    def give_up(self, task: Task, now: int) -> None:
        del self.waiters[task]
        self._waited_ns += now
        self._acquisitions += 1  # so that the mean wait is that of all who asked

    def _pass_on(self, by: Thread, now: int) -> None:
        """The slot passes straight to a waiter, which may have no CPU: that makes a convoy."""
        self._grant(heir := next(iter(self.waiters)), now)
        self._watchdog.resume(heir, by.local, now)

    def _want(self, task: Task, blocks: bool, now: int) -> None:
        self._record("want", task, blocks)
        if task not in self.waiters:
            self.waiters[task] = None
            self._waited_ns -= now

    def _grant(self, task: Task, now: int) -> None:
        if task in self.waiters:
            del self.waiters[task]
            self._waited_ns += now
        self.in_use += 1
        self._acquisitions += 1
        self._held_ns -= now
        self.holders[task] = self.holders.get(task, 0) + 1
        if self._dispatcher.log:
            self._record("acquire", task)

    def _record(self, kind: str, task: Task, keeps_thread: bool = True) -> None:
        self._machine.record(kind, detail=(task, self.name, self.slots, keeps_thread))

    def describe(self) -> None:
        self._machine.record("resource", detail=(self.name, self.slots, self._fair))
        self.describe_use()

    def describe_use(self) -> None:
        for task in Counter(self.holders).elements():
            self._record("acquire", task)
        for task in self.waiters:
            self._record("want", task)

    def usage(self) -> ResourceUsage:
        now = self._machine.clock()
        return ResourceUsage(
            self._acquisitions,
            self._held_ns + self.in_use * now,
            self._waited_ns + len(self.waiters) * now,
            self._spun_ns,
        )
