"""A lock as Windows has them: a thread may spin for it, and a newcomer may barge in."""

from collections import OrderedDict
from collections.abc import Collection

from iocpsim.kernel import Machine, Thread
from iocpsim.scenario import ResourceSpec

from .deadlock import Watchdog
from .resource import Resource
from .task import Task


class Lock(Resource):
    """Each of its waiters is spinning, asleep, or roused to try again."""

    def __init__(self, machine: Machine, watchdog: Watchdog, name: str, spec: ResourceSpec) -> None:
        super().__init__(machine, watchdog, name, spec)
        self._spin = spec.spin * (machine.cpus > 1)  # on one CPU, no holder could run meanwhile
        self._spinning: dict[Task, Thread] = {}
        self._asleep: OrderedDict[Task, bool] = OrderedDict()  # with whether it keeps its thread
        self._roused: dict[Task, None] = {}

    @property
    def tasks(self) -> Collection[Task]:
        """A slot may lie free, while the task that was roused for it is on its way."""
        return {**self.holders, **self._roused} if self._roused else self.holders

    def acquire(self, thread: Thread, blocks: bool, now: int) -> object:
        task = thread.local.task
        self._roused.pop(task, None)
        if self.in_use < self.slots:
            self._grant(task, now)
            return None
        self._want(task, blocks, now)
        if not (self._spin and blocks):
            return self._sleep(thread, blocks, now)
        self._spinning[task] = thread
        self._machine.record("spin", thread, None, (task, self.name, self._spin))
        thread.insert((self._after_spinning, None))
        return thread.perform(self._spin, now)

    def _after_spinning(self, thread: Thread, _: None, now: int) -> object:
        task = thread.local.task
        if task in self._spinning:
            self._stop_spinning(task, self._spin)
        if task not in self.waiters:  # it was given a slot
            return None
        if self.in_use < self.slots:
            self._grant(task, now)
            return None
        return self._sleep(thread, True, now)

    def _stop_spinning(self, task: Task, time: int) -> None:
        self._spun_ns += time
        self._machine.record("spun", self._spinning.pop(task), None, time)

    def _sleep(self, thread: Thread, blocks: bool, now: int) -> object:
        task = thread.local.task
        self._asleep[task] = blocks
        result = self._watchdog.wait(thread, self, blocks, now)
        if not self._fair and blocks:
            thread.insert(0, (self.acquire, True))
        elif not self._fair:
            task.script = iter((0, (self.acquire, False), *task.script))
        return result

    def _pass_on(self, by: Thread, now: int) -> None:
        if self._fair:
            heir = next(iter(self.waiters))
            self._grant(heir, now)
            if self._asleep.pop(heir, None) is None:
                self._interrupt(heir, now)
            else:
                self._watchdog.resume(heir, by.local, now)
        elif spinner := next((t for t in list(self._spinning) if self._interrupt(t, now)), None):
            self._grant(spinner, now)
        elif self._asleep and len(self._roused) < self.slots - self.in_use:
            heir, _ = self._asleep.popitem(last=False)
            self._roused[heir] = None
            self._record("rouse", heir)
            self._watchdog.resume(heir, by.local, now)

    def _interrupt(self, task: Task, now: int) -> bool:
        """Whether that spinner is on a CPU, to see the slot."""
        left = self._machine.dispatcher.cut_short(self._spinning[task], now)
        if left is not None:
            self._stop_spinning(task, self._spin - left)
        return left is not None

    def describe(self) -> None:
        super().describe()
        for task in self._roused:
            self._record("rouse", task)
        for task, thread in self._spinning.items():
            self._machine.record("spin", thread, None, (task, self.name, self._spin))
