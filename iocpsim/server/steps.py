"""What each kind of step does, as a script of calls for a pool thread."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import count, repeat

from iocpsim.kernel import Call, Machine, Syscall, Thread, Timer, sleep, waits
from iocpsim.scenario import Step

from .deadlock import Watchdog
from .resource import Resource
from .stage import Stage
from .streams import Source, Streams
from .task import Child, Task


class Scripts:
    def __init__(
        self,
        machine: Machine,
        streams: Streams,
        watchdog: Watchdog,
        resources: Mapping[str, Resource],
    ) -> None:
        self.io_pending = 0
        self._machine, self._streams = machine, streams
        self._watchdog, self._resources = watchdog, resources
        #: For each kind of timed step, its calls from its times.
        self._calls: dict[str, Callable[[Iterator[int]], Iterator[Call]]] = {
            "cpu": iter,
            "block": waits,
            "sleep": partial(map, sleep),
            "async": partial(zip, repeat(self._await_io)),
            "sync_over_async": partial(zip, repeat(self._wait_for_io_task)),
        }

    def of(self, kind: int, steps: list[Step], ending: Syscall) -> Iterator[tuple[Call, ...]]:
        """Endless scripts for one kind of request, with their times already drawn."""
        sources = ((Source.STEPS, kind, position) for position in count())
        columns: list[Iterator[Call]] = []
        # Pool threads promise to compute first after every wait, so a 0 goes where they would not.
        may_have_waited = True
        for form, column in [*self._columns(steps, sources), ("end", repeat(ending))]:
            if may_have_waited and form != "cpu":
                columns.append(repeat(0))
            columns.append(column)
            may_have_waited = form not in ("cpu", "free")
        return zip(*columns, strict=False)

    def _columns(
        self, steps: list[Step], sources: Iterator[tuple[int, ...]]
    ) -> Iterator[tuple[str, Iterator[Call]]]:
        """For each step, the call of one request after another."""
        for step in steps:
            if step.hold is not None:
                resource = self._resources[step.hold]
                yield "hold", repeat((resource.acquire, step.waiting == "block"))
                yield from self._columns(step.steps, sources)
                yield "free", repeat((resource.free, None))
            else:
                times = self._streams.times(step.time, *next(sources))
                yield step.form, self._calls[step.form](times)

    def _await_io(self, thread: Thread, time: int, now: int) -> None:
        worker = thread.local
        worker.task.leave_thread()
        self._start_io(worker.task, worker.stage, time, now)

    def _wait_for_io_task(self, thread: Thread, time: int, now: int) -> object:
        """The I/O's packet is a task of its own, whose only work is to wake this thread."""
        worker = thread.local
        child = Child((0, (self._join, None)), worker.task, thread)
        self._start_io(child, worker.stage, time, now)
        worker.stage.task_waits(+1, now)
        return self._watchdog.block(thread, "a task", now)

    def _join(self, thread: Thread, _: None, now: int) -> None:
        waiter = thread.local.task.waiter
        waiter.local.stage.task_waits(-1, now)
        self._watchdog.unblock(waiter, now)

    def _start_io(self, task: Task, stage: Stage, time: int, now: int) -> None:
        self.io_pending += 1
        self._machine.record("io_start", detail=(task, time))
        Timer(self._machine.env, partial(self._end_io, task, stage)).arm(now + time)

    def _end_io(self, task: Task, stage: Stage, timer: Timer) -> None:
        self.io_pending -= 1
        self._machine.record("io_end", detail=(task,))
        stage.post_completion(task, timer.due)
