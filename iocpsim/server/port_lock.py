"""A port's own lock, which each post and each dequeue holds for a moment."""

from collections.abc import Callable

from iocpsim.kernel import Program

from .task import Task


class PortLock:
    """It is only a time at which the lock is next free, so it needs no event of its own.

    A post takes its turn and costs nobody. A thread that dequeues spins until its turn is over.
    """

    def __init__(self, time: int, clock: Callable[[], int]) -> None:
        self._clock = clock
        self._time, self._free_at, self._booked_ns = time, 0, 0

    @property
    def held_ns(self) -> int:
        return self._booked_ns - max(0, self._free_at - self._clock())

    def _take_a_turn(self, now: int) -> None:
        self._free_at = max(self._free_at, now) + self._time
        self._booked_ns += self._time

    def around(self, post: Callable[[Task, int], None]) -> Callable[[Task, int], None]:
        def locked(task: Task, now: int) -> None:
            self._take_a_turn(now)
            post(task, now)

        return locked

    def dequeue(self) -> Program:
        yield 0  # until its switch is over
        self._take_a_turn(now := self._clock())
        yield self._free_at - now
