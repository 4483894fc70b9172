"""What each kind of step does, as a script of calls for a pool thread."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count, repeat
from typing import NamedTuple

from iocpsim.kernel import Call, Machine, Syscall, Thread, Timer, sleep, waits
from iocpsim.scenario import Step

from .deadlock import Watchdog
from .resource import Resource
from .stage import Stage
from .streams import Streams
from .task import Child, IoTask, Task

Script = tuple[Call, ...]
#: A list of steps as each phase has it, or just once. They differ only in their times.
Versions = Sequence[list[Step]]


class Places(NamedTuple):
    """What steps refer to."""

    stages: Mapping[str, Stage]
    resources: Mapping[str, Resource]
    phase_starts: Sequence[int]


class _Branches:
    name, needs_all = "a task", True

    def __init__(self, children: list[Child]) -> None:
        self.tasks: dict[Task, None] = dict.fromkeys(children)


class Scripts:
    def __init__(
        self, machine: Machine, streams: Streams, watchdog: Watchdog, places: Places
    ) -> None:
        self.in_io: dict[Task, int] = {}  # with when it is due
        self._async_ns = 0
        self._machine, self._streams, self._watchdog = machine, streams, watchdog
        self._stages, self._resources, self._phase_starts = places
        self._branches: dict[Task, _Branches] = {}  # by parent
        #: For each kind of timed step, its calls from its times.
        self._calls: dict[str, Callable[[Iterator[int]], Iterator[Call]]] = {
            "cpu": iter,
            "block": waits,
            "sleep": partial(map, sleep),
            "async": partial(zip, repeat(self._await_io)),
            "sync_over_async": partial(zip, repeat(self._wait_for_io_task)),
        }

    def of(self, steps: Versions, ending: Syscall, *source: int) -> Iterator[Script]:
        """Endless scripts for one kind of request, with their times already drawn."""
        return self._scripts(steps, ending, ((*source, position) for position in count()))

    @property
    def async_ns(self) -> int:
        """The time that all async I/O has taken."""
        return self._async_ns + len(self.in_io) * self._machine.now

    def leaves(self, task: Task) -> list[Task]:
        """The task, or else the unfinished branches that it waits for."""
        branches = self._branches.get(task)
        return (
            [leaf for each in branches.tasks for leaf in self.leaves(each)] if branches else [task]
        )

    def describe(self) -> None:
        record, now = self._machine.record, self._machine.now
        for parent, branches in self._branches.items():
            record("fork", detail=(parent, len(branches.tasks), True))
        for task, due in self.in_io.items():
            record("io_start", detail=(task, due - now))

    def _scripts(
        self, steps: Versions, ending: Syscall, sources: Iterator[tuple[int, ...]]
    ) -> Iterator[Script]:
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
        self, steps: Versions, sources: Iterator[tuple[int, ...]]
    ) -> Iterator[tuple[str, Iterator[Call]]]:
        """For each step, the call of one request after another."""
        for versions in zip(*steps, strict=True):
            step, blocks = versions[0], versions[0].waiting == "block"
            if step.hold is not None:
                resource = self._resources[step.hold]
                yield "hold", repeat((resource.acquire, blocks))
                yield from self._columns([each.steps for each in versions], sources)
                yield "free", repeat((resource.free, None))
            elif step.post is not None:
                yield "post", repeat((self._post, self._stages[step.post]))
            elif step.parallel:
                branches = zip(*(each.parallel or () for each in versions), strict=True)
                scripts = [self._scripts(each, (self._join, None), sources) for each in branches]
                forks = zip(*scripts * step.copies, strict=False)
                yield "parallel", zip(repeat(partial(self._fork, blocks)), forks)
            else:
                yield self._timed(versions, next(sources))

    def _timed(
        self, versions: Sequence[Step], source: tuple[int, ...]
    ) -> tuple[str, Iterator[Call]]:
        times = [step.time for step in versions]
        distinct = [time for index, time in enumerate(times) if time not in times[:index]]
        form = versions[0].form
        calls = [self._calls[form](self._streams.times(time, *source)) for time in distinct]
        if len(calls) == 1:
            return form, calls[0]
        choose = partial(self._in_this_phase, list(map(distinct.index, times)))
        return "by phase", zip(repeat(choose), zip(*calls, strict=False))

    def _in_this_phase(self, choices: list[int], thread: Thread, calls: Script, now: int) -> object:
        return thread.perform(calls[choices[bisect_right(self._phase_starts, now) - 1]], now)

    def _post(self, thread: Thread, stage: Stage, now: int) -> None:
        task = thread.local.task
        task.leave_thread()
        task.stage = stage
        self._machine.record("hand_over", detail=(task, stage.name))
        stage.post_from(thread.local, task, now)
        self._watchdog.check(task)

    def _await_io(self, thread: Thread, time: int, now: int) -> None:
        worker = thread.local
        worker.task.leave_thread()
        self._start_io(worker.task, worker.stage, time, now)

    def _wait_for_io_task(self, thread: Thread, time: int, now: int) -> object:
        [child] = self._spawn(thread, [(0, (self._join, None))], IoTask)
        self._start_io(child, thread.local.stage, time, now)
        return self._await_children(thread, True, now)

    def _fork(self, blocks: bool, thread: Thread, scripts: Sequence[Script], now: int) -> object:
        worker, children = thread.local, self._spawn(thread, scripts)
        self._machine.record("fork", detail=(worker.task, len(children), blocks))
        for child in children:
            worker.stage.post_from(worker, child, now)
        return self._await_children(thread, blocks, now)

    def _spawn(
        self, thread: Thread, scripts: Sequence[Script], kind: type[Child] = Child
    ) -> list[Child]:
        worker = thread.local
        children = [kind(each, worker.task, worker.stage, n) for n, each in enumerate(scripts, 1)]
        self._branches[worker.task] = _Branches(children)
        return children

    def _await_children(self, thread: Thread, blocks: bool, now: int) -> object:
        if blocks:
            thread.local.stage.task_waits(+1, now)
        return self._watchdog.wait(thread, self._branches[thread.local.task], blocks, now)

    def _join(self, thread: Thread, _: None, now: int) -> None:
        child = thread.local.task
        unfinished = self._branches[child.parent].tasks
        del unfinished[child]
        self._machine.record("branch_end", detail=(child, child.parent, len(unfinished)))
        if not unfinished:
            del self._branches[child.parent]
            if stage := self._watchdog.resume(child.parent, thread.local, now):
                stage.task_waits(-1, now)

    def _start_io(self, task: Task, stage: Stage, time: int, now: int) -> None:
        self.in_io[task] = now + time
        self._async_ns -= now
        if self._machine.dispatcher.log:
            self._machine.record("io_start", detail=(task, time))
        Timer(self._machine.env, partial(self._end_io, task, stage)).arm(now + time)

    def _end_io(self, task: Task, stage: Stage, timer: Timer) -> None:
        del self.in_io[task]
        self._async_ns += timer.due
        if self._machine.dispatcher.log:
            self._machine.record("io_end", detail=(task,))
        stage.post_completion(task, timer.due)
