"""Waits for I/O and timers, and the timeouts of any wait."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from iocpsim.kernel import Machine, Thread, Timer, wait

from .branches import Branches
from .connections import PerConnection
from .deadlock import Watchdog
from .resource import Resource
from .stage import Stage
from .task import Child, IoTask, Ledger, Request, Task


class AsyncIo:
    """`start` and `start_and_block` are calls for a script."""

    def __init__(self, machine: Machine, branches: Branches) -> None:
        self.pending: dict[Task, int] = {}  # with when it is due
        self._timers: set[Task] = set()  # those of them
        self._machine, self._branches, self._ns = machine, branches, 0
        self._env, self._dispatcher = machine.env, machine.dispatcher

    @property
    def total_ns(self) -> int:
        return self._ns + len(self.pending) * self._machine.now

    def describe(self) -> None:
        for task, due in self.pending.items():
            self._machine.record(
                "io_start", detail=(task, due - self._machine.now, task in self._timers)
            )

    def start(self, thread: Thread, time: int, now: int, is_a_timer: bool = False) -> None:
        (task := thread.local.task).leave_thread()
        self._begin(task, thread, time, now, is_a_timer)

    def start_and_block(
        self, thread: Thread, time: int, now: int, is_a_timer: bool = False
    ) -> object:
        [child] = self._branches.spawn(thread, [(0, (self._branches.join, None))], IoTask)
        self._begin(child, thread, time, now, is_a_timer)
        return self._branches.wait(thread, True, now)

    def _begin(self, task: Task, thread: Thread, time: int, now: int, is_a_timer: bool) -> None:
        if is_a_timer:
            task.stage = stage = thread.local.stage.for_work
            post = partial(self._fire, stage, thread.cpu.number)
            self._timers.add(task)
        else:
            task.stage = stage = thread.local.stage.for_io
            post = stage.post_completion
        self.pending[task] = now + time
        self._ns -= now
        if self._dispatcher.log:
            self._machine.record("io_start", detail=(task, time, is_a_timer))
        Timer(self._env, partial(self._end, task, post)).arm(now + time)

    def _fire(self, stage: Stage, cpu: int, task: Task, now: int) -> None:
        self._timers.remove(task)
        stage.post_timer(cpu, task, now)

    def _end(self, task: Task, post: Callable[[Task, int], None], timer: Timer) -> None:
        del self.pending[task]
        self._ns += timer.due
        if self._dispatcher.log:
            self._machine.record("io_end", detail=(task,))
        post(task, timer.due)


class Timeouts:
    """A script calls `begin` before a wait that has a timeout, and `end` after it."""

    def __init__(
        self, machine: Machine, watchdog: Watchdog, branches: Branches, ledger: Ledger
    ) -> None:
        self._machine, self._watchdog = machine, watchdog
        self._branches, self._ledger = branches, ledger

    def begin(self, thread: Thread, timeout: int, now: int) -> None:
        self._watchdog.deadlines[thread.local.task] = now + timeout

    def cut_short(self, task: Task, time: int, now: int) -> int:
        """How long a wait lasts that nothing but time can end."""
        deadline = self._watchdog.deadlines.get(task)
        if deadline is None or now + time < deadline:
            return time
        self._watchdog.expired.add(task)
        return deadline - now

    def block(self, thread: Thread, time: int, now: int) -> object:
        return thread.perform(wait(self.cut_short(thread.local.task, time, now)), now)

    def end(self, thread: Thread, held: Sequence[Resource | PerConnection], now: int) -> None:
        task, watchdog = thread.local.task, self._watchdog
        watchdog.deadlines.pop(task, None)
        if task not in watchdog.expired:
            return
        watchdog.expired.remove(task)
        for resource in reversed(held):
            resource.free(thread, None, now)
        deque(task.script, maxlen=0)  # so that the thread finds it at an end
        task.failed = True
        self._machine.record("abort", detail=(task,))
        if isinstance(task, Child):
            self._branches.fail(task, now)
        elif isinstance(task, Request):
            self._ledger.abort(task, now)
