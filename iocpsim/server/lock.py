"""A lock as Windows has them: a thread may spin for it, and a newcomer may barge in."""

from collections import OrderedDict
from collections.abc import Collection

from iocpsim.kernel import Machine, Thread
from iocpsim.scenario import Slots

from .deadlock import Watchdog
from .resource import Resource
from .task import Task


class Lock(Resource):
    """Each of its waiters is spinning, asleep, or roused to try again."""

    def __init__(self, machine: Machine, watchdog: Watchdog, name: str, spec: Slots) -> None:
        super().__init__(machine, watchdog, name, spec)
        self._spin = spec.spin * (machine.cpus > 1)  # on one CPU, no holder could run meanwhile
        self._spinning: dict[Task, Thread] = {}
        self._cut_short: dict[Task, int] = {}  # spinners, with the time that this saved them
        self._asleep: OrderedDict[Task, None] = OrderedDict()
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
        del self._spinning[task]
        spun = self._spin - self._cut_short.pop(task, 0)
        self._spun_ns += spun
        self._machine.record("spun", thread, None, spun)
        if task not in self.waiters:  # it was given a slot
            return None
        if self.in_use < self.slots:
            self._grant(task, now)
            return None
        return self._sleep(thread, True, now)

    def _sleep(self, thread: Thread, blocks: bool, now: int) -> object:
        task = thread.local.task
        self._asleep[task] = None
        result = self._watchdog.wait(thread, self, blocks, now)
        if not self._fair and blocks:
            thread.insert(0, (self._try_again, True))
        elif not self._fair:
            task.script = iter((0, (self._try_again, False), *task.script))
        return result

    def _try_again(self, thread: Thread, blocks: bool, now: int) -> object:
        has_given_up = thread.local.task in self._watchdog.expired
        return None if has_given_up else self.acquire(thread, blocks, now)

    def give_up(self, task: Task, now: int) -> None:
        super().give_up(task, now)
        del self._asleep[task]

    def _pass_on(self, by: Thread, now: int) -> None:
        if self._fair:
            self._grant(heir := next(iter(self.waiters)), now)
            if heir in self._asleep:
                del self._asleep[heir]
                self._watchdog.resume(heir, by.local, now)
            else:
                self._end_spin(heir, now)
            return
        spinners = {task: t for task, t in self._spinning.items() if task not in self._cut_short}
        for task, thread in spinners.items():
            if thread.state == "running" and now >= thread.cpu.switch_ends:
                self._end_spin(task, now)
                self._grant(task, now)
                return
        if spinners:  # it looks as soon as it has a CPU again
            self._end_spin(next(iter(spinners)), now)
        if self._asleep and len(self._roused) < self.slots - self.in_use:
            heir, _ = self._asleep.popitem(last=False)
            self._roused[heir] = None
            self._record("rouse", heir)
            self._watchdog.resume(heir, by.local, now)

    def _end_spin(self, task: Task, now: int) -> None:
        self._cut_short[task] = self._dispatcher.cut_short(self._spinning[task], now)

    def describe_use(self) -> None:
        super().describe_use()
        for task in self._roused:
            self._record("rouse", task)
        for task, thread in self._spinning.items():
            self._machine.record("spin", thread, None, (task, self.name, self._spin))
