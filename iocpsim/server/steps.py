"""What each kind of step does, as a script of calls for a pool thread."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count, repeat
from typing import NamedTuple

from iocpsim.kernel import Call, Machine, Syscall, Thread, Timer, sleep, waits
from iocpsim.scenario.model.steps import (
    Await,
    Block,
    Chance,
    Compute,
    Hold,
    Parallel,
    Post,
    Sleep,
    Steps,
    SyncOverAsync,
    Timed,
)
from iocpsim.scenario.model.times import ByPhase

from .deadlock import Watchdog
from .resource import Resource
from .stage import Stage
from .streams import Streams
from .task import Child, IoTask, Task

Script = tuple[Call, ...]


class Places(NamedTuple):
    """What steps refer to."""

    stages: Mapping[str, Stage]
    resources: Mapping[str, Resource]
    phase_starts: Sequence[int]


class _Column(NamedTuple):
    """One call of a script, for one request after another."""

    calls: Iterator[Call]
    computes: bool = False
    may_wait: bool = True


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
        self._calls: dict[type[Timed], Callable[[Iterator[int]], Iterator[Call]]] = {
            Compute: iter,
            Block: waits,
            Sleep: partial(map, sleep),
            Await: partial(zip, repeat(self._await_io)),
            SyncOverAsync: partial(zip, repeat(self._wait_for_io_task)),
        }

    def of(self, steps: Steps, ending: Syscall, *source: int) -> Iterator[Script]:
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
        self, steps: Steps, ending: Syscall, sources: Iterator[tuple[int, ...]]
    ) -> Iterator[Script]:
        columns: list[Iterator[Call]] = []
        # Pool threads promise to compute first after every wait, so a 0 goes where they would not.
        may_have_waited = True
        for column in [*self._columns(steps, sources), _Column(repeat(ending))]:
            if may_have_waited and not column.computes:
                columns.append(repeat(0))
            columns.append(column.calls)
            may_have_waited = column.may_wait
        return zip(*columns, strict=False)

    def _columns(self, steps: Steps, sources: Iterator[tuple[int, ...]]) -> Iterator[_Column]:
        for step in steps:
            match step:
                case Timed():
                    yield self._timed(step, next(sources))
                case Hold():
                    resource = self._resources[step.resource]
                    yield _Column(repeat((resource.acquire, step.keeps_thread)))
                    yield from self._columns(step.steps, sources)
                    yield _Column(repeat((resource.free, None)), may_wait=False)
                case Chance():
                    yield from self._sometimes(step, sources)
                case Post():
                    yield _Column(repeat((self._post, self._stages[step.pool])))
                case Parallel():
                    scripts = [self._scripts(x, (self._join, None), sources) for x in step.each]
                    forks = zip(*scripts * step.copies, strict=False)
                    yield _Column(zip(repeat(partial(self._fork, step.keeps_thread)), forks))
                case _:
                    raise NotImplementedError(step)

    def _sometimes(self, step: Chance, sources: Iterator[tuple[int, ...]]) -> Iterator[_Column]:
        """Each column tosses the same coins. A call that is left out becomes no computation."""
        source = next(sources)
        for column in self._columns(step.steps, sources):
            tossed = zip(self._streams.times(step.coin, *source), column.calls, strict=False)
            yield column._replace(calls=(call if heads else 0 for heads, call in tossed))

    def _timed(self, step: Timed, source: tuple[int, ...]) -> _Column:
        times = step.time.phases if isinstance(step.time, ByPhase) else [step.time]
        distinct = list(dict.fromkeys(times))
        calls = [self._calls[type(step)](self._streams.times(time, *source)) for time in distinct]
        if len(calls) == 1:
            return _Column(calls[0], step.computes, not step.computes)
        choose = partial(self._in_this_phase, list(map(distinct.index, times)))
        return _Column(zip(repeat(choose), zip(*calls, strict=False)))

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
            thread.local.stage.task_wait_begins(thread.local, now)
        return self._watchdog.wait(thread, self._branches[thread.local.task], blocks, now)

    def _join(self, thread: Thread, _: None, now: int) -> None:
        child = thread.local.task
        unfinished = self._branches[child.parent].tasks
        del unfinished[child]
        self._machine.record("branch_end", detail=(child, child.parent, len(unfinished)))
        if not unfinished:
            del self._branches[child.parent]
            if stage := self._watchdog.resume(child.parent, thread.local, now):
                stage.task_wait_ends(now)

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
