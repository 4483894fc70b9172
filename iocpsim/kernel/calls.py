"""What a thread can yield, besides a port's Get and a SimPy event.

A call is an int (compute for that long) or a `(service, argument)` pair. The kernel runs
`service(thread, argument, now)`, which returns the call's result, or WAITING if the thread left
its CPU. Plain ints and tuples are used because a sweep makes many millions of them.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from itertools import repeat
from typing import Any, Final

from simpy import Event

from .clock import has_happened, nanoseconds
from .errors import KernelError, whole_number
lazy from .thread import Thread

type Syscall = tuple[Callable[[Thread, Any, int], object], Any]
type Call = int | Syscall | Event
type Program = Generator[Call, Any, Any]

WAITING: Final = sentinel("WAITING")
IO: Final = "I/O"


def compute(time: float) -> int:
    """Use a CPU for `time` ns. The thread can be preempted meanwhile."""
    return nanoseconds(time, "a computation")


def wait(time: float) -> Syscall:
    """Block for exactly `time` ns, as synchronous I/O does."""
    return _wait, nanoseconds(time, "a wait")


def waits(times: Iterable[int]) -> Iterator[Syscall]:
    """`map(wait, times)` at a fraction of the cost, for times known to be non-negative ints."""
    return zip(repeat(_wait), times)


def sleep(time: float) -> Syscall:
    """Win32 `Sleep`: block until the first timer tick at or after `time` ns from now.

    `sleep(0)` is no wait: it only offers the CPU to any ready thread.
    """
    return _sleep, nanoseconds(time, "a sleep")


def wait_for(event: Event, reason: str = "an event") -> Syscall:
    """Block on a SimPy event. The same as yielding it, with a `reason` for the trace."""
    return _wait_for, (event, reason)


def boosted(call: Syscall | Event, levels: int) -> Syscall:
    """The wait `call`, ending with a priority boost: 1 for disk or an event, 2 for network."""
    return _boosted, (as_syscall(call), whole_number(levels, "a boost", 0, 15))


def as_syscall(call: object) -> Syscall:
    if isinstance(call, Event):
        return wait_for(call)
    if isinstance(call, tuple) and len(call) == 2 and callable(call[0]):
        return call
    raise KernelError(
        f"a thread yielded {call!r}; yield compute(), wait(), sleep(), port.get() or a SimPy event"
    )


def _wait(thread: Thread, time: int, now: int) -> object:
    if not time:
        return None
    thread.wait_timer.arm(now + time)
    thread.dispatcher.in_io += 1
    thread.dispatcher.io_ns -= now
    return thread.block(IO, now)


def _sleep(thread: Thread, time: int, now: int) -> object:
    if not time:
        return WAITING if thread.dispatcher.give_way(thread, now) else None
    thread.wait_timer.arm(thread.machine.next_tick(now + time))
    thread.block("a sleep", now)
    thread.boost = 0
    return WAITING


def _wait_for(thread: Thread, awaited: tuple[Event, str], now: int) -> object:
    event, reason = awaited
    if event.env is not thread.machine.env:
        raise KernelError(f"{thread.name} waits on an event from another SimPy environment")
    if has_happened(event):
        return _outcome(thread, event)
    event.callbacks.append(partial(_event_happened, thread))
    return thread.block(reason, now)


def _event_happened(thread: Thread, event: Event) -> None:
    thread.result = _outcome(thread, event)
    thread.wait_timer.due = thread.machine.now
    thread.wake(thread.wait_timer)


def _outcome(thread: Thread, event: Event) -> object:
    if event.ok:
        return event.value
    event.defused = True
    thread.fail(event.value)  # type: ignore[arg-type]
    return None


def _boosted(thread: Thread, wrapped: tuple[Syscall, int], now: int) -> object:
    (service, argument), levels = wrapped
    result = service(thread, argument, now)
    thread.boost = levels
    return result
