"""Pauses, a quota of CPU time, and background jobs: each runs by the clock, not by the load."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, chain, count

from iocpsim.kernel import Call, Machine, Timer
from iocpsim.scenario import Time
from iocpsim.scenario.model.interruptions import PAUSE, QUOTA, Quota

from .streams import Streams
from .task import Chore

_FINEST_STEP = 0.001  # of a period


def starts(every: Time, streams: Streams, source: tuple[int, ...], timed: bool) -> Iterator[int]:
    """A steady load is found somewhere between two of them. A timed one begins just after one."""
    gaps = streams.times(every, *source)
    first = 1 if timed else streams.generator(*source, 0).random()
    return accumulate(chain([round(first * next(gaps))], gaps))


class Freezer:
    """Stops every thread now and then, for one cause."""

    def __init__(self, machine: Machine, cause: str) -> None:
        self._machine, self._cause, self._ns = machine, cause, 0

    @property
    def is_on(self) -> bool:
        return self._cause in self._machine.dispatcher.frozen

    @property
    def frozen_ns(self) -> int:
        return self._ns + self.is_on * self._machine.now

    def _set(self, on: bool, now: int) -> None:
        dispatcher = self._machine.dispatcher
        if on != self.is_on:
            self._ns += -now if on else now
            (dispatcher.freeze if on else dispatcher.thaw)(self._cause, now)


class Pauser(Freezer):
    """A pause that is due during another follows it."""

    def __init__(self, machine: Machine, starts: Iterator[int], lengths: Iterator[int]) -> None:
        super().__init__(machine, PAUSE)
        self._starts, self._lengths = starts, lengths
        Timer(machine.env, self._turn).arm(next(starts))

    def _turn(self, timer: Timer) -> None:
        self._set(not self.is_on, now := timer.due)
        timer.arm(now + next(self._lengths) if self.is_on else max(now, next(self._starts)))


class Throttle(Freezer):
    """It looks again when the rest of the quota could first be spent, so a switch costs nothing.

    What is overspent between two looks comes out of the next period.
    """

    def __init__(self, machine: Machine, quota: Quota) -> None:
        super().__init__(machine, QUOTA)
        self._period, self._allowance = quota.period, round(quota.cpus * quota.period)
        self._ends, self._limit = quota.period, self._allowance  # on all the CPU time since 0
        Timer(machine.env, self._look).arm(0)

    def _look(self, timer: Timer) -> None:
        now, machine = timer.due, self._machine
        used = machine.usage().busy_ns
        if now >= self._ends:
            self._ends, self._limit = now + self._period, min(self._limit, used) + self._allowance
        self._set(used >= self._limit, now)
        is_idle = machine.dispatcher.idle_cpus == machine.cpus
        if is_idle and machine.env.peek() >= self._ends:  # so whole periods can go by unseen
            quiet = min(machine.env.peek(), 2**62) - self._ends
            self._ends += int(quiet // self._period) * self._period
            timer.arm(self._ends)
        elif self.is_on:
            timer.arm(self._ends)
        else:
            step = max((self._limit - used) / machine.cpus, _FINEST_STEP * self._period)
            timer.arm(min(now + math.ceil(step), self._ends))


def schedule(
    machine: Machine,
    name: str,
    times: Iterator[int],
    scripts: Iterator[Iterable[Call]],
    post: Callable[[Chore, int], None],
) -> None:
    """Start a background job at each of those times, whether or not the last one has ended."""
    numbers = count(1)

    def start(timer: Timer) -> None:
        post(Chore(next(scripts), name, next(numbers), timer.due), timer.due)
        timer.arm(next(times))

    Timer(machine.env, start).arm(next(times))
