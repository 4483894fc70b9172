"""What each kind of step does, as a script of calls for a pool thread."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import count, repeat
from typing import NamedTuple

from iocpsim.kernel import Call, Machine, Syscall, Thread, sleep, waits
from iocpsim.scenario.model.steps import (
    Await,
    Block,
    Chance,
    Compute,
    Hold,
    Overlapped,
    Parallel,
    Post,
    Sleep,
    Step,
    Steps,
    SyncOverAsync,
    Timed,
    can_time_out,
)
from iocpsim.scenario.model.times import ByPhase

from .branches import Branches
from .connections import Copies, PerConnection
from .deadlock import Watchdog
from .resource import Resource
from .streams import Streams
from .task import Ledger
from .waits import AsyncIo, Timeouts

type Script = tuple[Call, ...]
#: Names for streams of random numbers, one for each step that needs one.
type Sources = Iterator[tuple[int, ...]]
type Held = tuple[Resource | PerConnection, ...]


class Places(NamedTuple):
    """What steps refer to."""

    pools: Mapping[str, Copies]
    resources: Mapping[str, Resource | PerConnection]
    phase_starts: Sequence[int]


class _Column(NamedTuple):
    """One call of a script, for one request after another."""

    calls: Iterator[Call]
    computes: bool = False
    may_wait: bool = True


class Scripts:
    def __init__(
        self, machine: Machine, streams: Streams, watchdog: Watchdog, ledger: Ledger, places: Places
    ) -> None:
        self.branches = Branches(machine, watchdog)
        self.io = AsyncIo(machine, self.branches)
        self._timeouts = Timeouts(machine, watchdog, self.branches, ledger)
        self._machine, self._streams, self._watchdog = machine, streams, watchdog
        self._pools, self._resources, self._phase_starts = places

    def of(self, steps: Steps, ending: Syscall, *source: int) -> Iterator[Script]:
        """Endless scripts for one kind of request, with their times already drawn."""
        return self._scripts(steps, ending, ((*source, position) for position in count()))

    def _scripts(self, steps: Steps, ending: Syscall, sources: Sources) -> Iterator[Script]:
        columns: list[Iterator[Call]] = []
        # Pool threads promise to compute first after every wait, so a 0 goes where they would not.
        may_have_waited = True
        for column in [*self._columns(steps, sources, ()), _Column(repeat(ending))]:
            if may_have_waited and not column.computes:
                columns.append(repeat(0))
            columns.append(column.calls)
            may_have_waited = column.may_wait
        return zip(*columns, strict=False)

    def _columns(self, steps: Steps, sources: Sources, held: Held) -> Iterator[_Column]:
        for step in steps:
            match step:
                case Timed():
                    yield from self._within(step, self._timed(step, next(sources)), held)
                case Hold():
                    resource = self._resources[step.resource]
                    acquire = _Column(repeat((resource.acquire, step.keeps_thread)))
                    yield from self._within(step, acquire, held)
                    yield from self._columns(step.steps, sources, (*held, resource))
                    yield _Column(repeat((resource.free, None)), may_wait=False)
                case Chance():
                    yield from self._sometimes(step, sources, held)
                case Post():
                    yield _Column(repeat((self._post, self._pools[step.pool])))
                case Parallel():
                    yield from self._within(step, self._forks(step, sources), held)
                case _:
                    raise NotImplementedError(step)

    def _within(self, step: Step, wait: _Column, held: Held) -> Iterator[_Column]:
        """That step's wait, and what makes it fail at a timeout: its own, or a branch's."""
        if step.timeout:
            yield _Column(repeat((self._timeouts.begin, step.timeout)), may_wait=False)
        yield wait
        if step.timeout or (isinstance(step, Parallel) and any(map(can_time_out, step.each))):
            yield _Column(repeat((self._timeouts.end, held)), may_wait=False)

    def _sometimes(self, step: Chance, sources: Sources, held: Held) -> Iterator[_Column]:
        """Each column tosses the same coins. A call that is left out becomes no computation."""
        source = next(sources)
        for column in self._columns(step.steps, sources, held):
            tossed = zip(self._streams.times(step.coin, *source), column.calls, strict=False)
            yield column._replace(calls=(call if heads else 0 for heads, call in tossed))

    def _forks(self, step: Parallel, sources: Sources) -> _Column:
        scripts = [self._scripts(each, (self.branches.join, None), sources) for each in step.each]
        forks = zip(*scripts * step.copies, strict=False)
        return _Column(zip(repeat(partial(self.branches.fork, step.keeps_thread)), forks))

    def _timed(self, step: Timed, source: tuple[int, ...]) -> _Column:
        times = step.time.phases if isinstance(step.time, ByPhase) else [step.time]
        distinct = list(dict.fromkeys(times))
        calls = [self._calls(step, self._streams.times(time, *source)) for time in distinct]
        if len(calls) == 1:
            return _Column(calls[0], step.computes, not step.computes)
        choose = partial(self._in_this_phase, list(map(distinct.index, times)))
        return _Column(zip(repeat(choose), zip(*calls, strict=False)))

    def _calls(self, step: Timed, times: Iterator[int]) -> Iterator[Call]:
        match step:
            case Compute():
                return times
            case Block():
                return zip(repeat(self._timeouts.block), times) if step.timeout else waits(times)
            case Sleep():
                return map(sleep, times)
            case Overlapped() if step.timer or step.timeout:
                return zip(repeat(partial(self._overlapped, step)), times)
            case Await():
                return zip(repeat(self.io.start), times)
            case SyncOverAsync():
                return zip(repeat(self.io.start_and_block), times)
        raise NotImplementedError(step)

    def _overlapped(self, step: Overlapped, thread: Thread, time: int, now: int) -> object:
        if step.timer:
            time = self._machine.next_tick(now + time) - now
        if step.keeps_thread:
            return self.io.start_and_block(thread, time, now, step.timer)
        self.io.start(
            thread, self._timeouts.cut_short(thread.local.task, time, now), now, step.timer
        )
        return None

    def _in_this_phase(self, choices: list[int], thread: Thread, calls: Script, now: int) -> object:
        return thread.perform(calls[choices[bisect_right(self._phase_starts, now) - 1]], now)

    def _post(self, thread: Thread, pool: Copies, now: int) -> None:
        task = thread.local.task
        task.leave_thread()
        stage = pool.send(task)
        self._machine.record("hand_over", detail=(task, stage.label))
        stage.post_from(thread.local, task, now)
        self._watchdog.check(task)
