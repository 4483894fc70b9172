"""Time in whole nanoseconds, and the only code that touches SimPy's private attributes."""

from collections.abc import Callable, Sequence
from functools import partial
from heapq import heappush
from math import inf
from numbers import Real
from typing import Any

from simpy import Environment, Event, Timeout
from simpy.events import NORMAL

from .errors import KernelError

ns = 1
us = 1_000
ms = 1_000_000
s = 1_000_000_000


def nanoseconds(time: float, what: str) -> int:
    """`time` as a Python int, since one float or numpy delay would change the clock's type."""
    if type(time) is int and time >= 0:
        return time
    if isinstance(time, bool) or not isinstance(time, Real) or not 0 <= time < inf:
        raise KernelError(f"{what} must be a finite, non-negative time in ns, not {time!r}")
    if 0 < float(time) < 1:
        raise KernelError(f"{what} of {time!r} is under 1 ns; for seconds, write {time!r} * s")
    return round(float(time))


class Timer:
    """A SimPy event that can be started again after it fires, at a third of a timeout's cost."""

    __slots__ = ("_armed", "_env", "_heap", "_ok", "_order", "callbacks", "due", "owner")

    owner: Any  # only of a `shared` one

    def __init__(self, env: Environment, callback: Callable[[Timer], object]) -> None:
        self._env = env
        self._armed = (callback,)
        self._heap: list[Any] = env._queue
        self._order = env._eid
        self._ok = True
        self.callbacks: Sequence[Callable[[Timer], object]] | None = None  # None unless pending
        self.due = 0

    @classmethod
    def shared(cls, env: Environment, callbacks: tuple[Any], owner: Any) -> Timer:
        """One of thousands with one tuple of callbacks, which spares each a tuple and a method."""
        timer = cls(env, callbacks[0])
        timer._armed, timer.owner = callbacks, owner
        return timer

    def start(self, due: int) -> None:
        """Fire at the absolute time `due`."""
        if self.callbacks is not None:
            raise KernelError("the timer is still pending; start its replacement() instead")
        if (due := nanoseconds(due, "a timer's due time")) < self._env.now:
            raise KernelError(
                f"cannot start a timer for {due} ns: it is already {self._env.now} ns"
            )
        self.arm(due)

    def arm(self, due: int) -> None:
        """`start` without its checks."""
        self.due = due
        self.callbacks = self._armed
        heappush(self._heap, (due, NORMAL, next(self._order), self))

    def replacement(self) -> Timer:
        """Cancel this timer and return a fresh one: SimPy cannot take it out of its heap."""
        self.callbacks = ()
        return Timer.shared(self._env, self._armed, getattr(self, "owner", None))


def reader(env: Environment) -> Callable[[], int]:
    """A function that gives `env.now`, in half the time of that property."""
    return partial(getattr, env, "_now")


def has_happened(event: Event) -> bool:
    """Whether a wait on `event` is already satisfied. A timeout is `triggered` from birth."""
    if isinstance(event, Timeout):
        return event.processed or event._delay == 0
    return event.triggered


def events_scheduled(env: Environment) -> int:
    """Roughly how many events there have been: a measure of work that no machine changes."""
    return next(env._eid)
