"""The I/O completion port. Comments name the rules as docs/model.md does."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Final, NamedTuple

from .calls import WAITING, Syscall
from .clock import Timer, nanoseconds
from .errors import KernelError, PortClosed, whole_number
from .thread import PARKED, Thread
lazy from .machine import Machine

UNLIMITED: Final = 0xFFFF_FFFF


@dataclass(frozen=True, slots=True)
class Get:
    port: Port
    timeout: int | None
    batch: int | None

    def syscall(self) -> Syscall:
        return self.port._get, self

    def resumed(self, deadline: int) -> Syscall:
        """The same call after a suspension, which does not put off its timeout."""
        left = self.timeout and max(0, deadline - self.port.machine.now)
        return Get(self.port, left, self.batch).syscall()


class PortUsage(NamedTuple):
    """Totals since the port was made."""

    queue_ns: int  # spent by packets in the queue
    ns_by_active: dict[int, int]  # spent at each value of `active`


class Port:
    """A FIFO queue of packets, a stack of parked threads, and a gate: `active` against `limit`.

    `concurrency` is the limit: 0 means the number of CPUs. A packet is any object but None.
    """

    def __init__(
        self, machine: Machine, concurrency: int = 0, wake_order: str = "lifo", name: str = ""
    ) -> None:
        if wake_order not in ("lifo", "fifo"):
            raise KernelError(f"wake_order must be 'lifo' or 'fifo', not {wake_order!r}")
        self.machine = machine
        self.number = len(machine.ports)
        self.name = name or (f"port {self.number + 1}" if self.number else "the port")
        self.limit = whole_number(concurrency, "concurrency", 0) or machine.cpus
        self.wake_order = wake_order
        self.queue: deque[Any] = deque()
        self.parked: deque[Thread] = deque()
        self.active = 0
        self.closed = False
        self.handles = 0
        #: Each is called with a packet and the time as that packet leaves the queue.
        self.on_dequeue: list[Callable[[Any, int], None]] = []
        #: Called when a packet waits and the gate has room, but no thread is parked.
        self.on_starved: Callable[[], None] | None = None
        self._next_parked = self.parked.pop if wake_order == "lifo" else self.parked.popleft
        self._dispatcher = machine.dispatcher
        self._queue_ns = 0
        self._ns_by_active = [0]  # with a place for each thread that might count
        self._counted_at = machine.now
        machine.ports.append(self)
        machine.record("port", None, self, (self.name, self.limit, wake_order))

    def get(self, timeout: float | None = None, batch: int | None = None) -> Syscall:
        """`GetQueuedCompletionStatus`: yield it to receive a packet, or None after `timeout` ns.

        With `batch` it is the `Ex` call, and a list of 1 to `batch` packets is received.
        """
        timeout = None if timeout is None else nanoseconds(timeout, "a timeout")
        batch = None if batch is None else whole_number(batch, "batch", 1)
        return Get(self, timeout, batch).syscall()

    def post(self, packet: object) -> None:
        """`PostQueuedCompletionStatus`."""
        if self.closed:
            raise PortClosed(self.name, "ERROR_INVALID_HANDLE")
        if packet is None:
            raise KernelError("None cannot be a packet: Get returns it for a timeout")
        self.deliver(packet, self.machine.now)

    def deliver(self, packet: object, now: int) -> None:
        """`post` without its checks, for devices and load sources that know the time."""
        self.queue.append(packet)
        self._queue_ns -= now
        if self._dispatcher.log:
            self._dispatcher.log("post", None, self, packet)
        if self.active < self.limit:  # Hand-off
            self._release(now)

    def _get(self, thread: Thread, get: Get, now: int) -> object:
        if thread.port is not self:  # Association
            if self.closed:
                thread.fail(PortClosed(self.name, "ERROR_INVALID_HANDLE"))
                return None
            if thread.port:
                thread.port.leave(thread, now)
            self._associate(thread, "join")
            self.count(1, now)
        if self.queue and self.active <= self.limit:  # Fast path: room, not counting the caller
            return self._take(thread, get.batch, now)
        if get.timeout == 0:
            self.machine.record("poll", thread, self)
            return None
        self._park(thread, get, now)  # Gate
        self.count(-1, now)
        self._dispatcher.vacate(thread, now)
        return WAITING

    def adopt(self, thread: Thread, get: Get, now: int) -> None:
        """Park a new thread as if it had called Get long ago."""
        if self.closed:
            raise PortClosed(self.name, "ERROR_INVALID_HANDLE")
        self._associate(thread, "adopt")
        self._park(thread, get, now)
        if self.queue and self.active < self.limit:
            self._release(now)

    def _associate(self, thread: Thread, how: str) -> None:
        thread.port = self
        self._ns_by_active += [0] * (len(self.machine.threads) + 1 - len(self._ns_by_active))
        self.machine.record(how, thread, self)

    def _park(self, thread: Thread, get: Get, now: int) -> None:
        thread.state = PARKED
        thread.get = get
        self.parked.append(thread)
        if self._dispatcher.log:
            self._dispatcher.log("park", thread, self, None)
        if get.timeout is not None:
            # Each thread keeps one alarm, and lets it ring early: most Gets never time out.
            thread.deadline = deadline = now + get.timeout
            if not ((alarm := thread.alarm) and alarm.callbacks and alarm.due <= deadline):
                _set_alarm(thread, self.machine.next_tick(deadline))

    def _release(self, now: int) -> None:
        """A packet waits and there is room: one parked thread gets it, and counts at once."""
        if self.parked:
            thread = self._next_parked()
            if self._dispatcher.log:
                self._dispatcher.log("release", thread, self, None)
            self.count(1, now)
            thread.result = self._take(thread, thread.get.batch, now)
            self._dispatcher.ready(thread, now)
        elif self.on_starved:
            self.on_starved()

    def _take(self, thread: Thread, batch: int | None, now: int) -> object:
        if batch:  # Batch: what is there, oldest first, in one slot
            packets: list[object] = []
            while self.queue and len(packets) < batch:
                packets.append(self._take(thread, None, now))
            return packets
        packet = self.queue.popleft()
        self._queue_ns += now
        thread.packets += 1
        if self._dispatcher.log:
            self._dispatcher.log("take", thread, self, packet)
        if self.on_dequeue:
            for observer in self.on_dequeue:
                observer(packet, now)
        return packet

    def count(self, change: int, now: int) -> None:
        self._ns_by_active[self.active] += now - self._counted_at
        self._counted_at = now
        self.active += change
        if self._dispatcher.log:
            self._dispatcher.log("count", None, self, self.active)

    def count_out(self, now: int) -> None:
        """Replacement: a thread has stopped being runnable other than by parking here."""
        self.count(-1, now)
        if self.queue and self.active < self.limit:
            self._release(now)

    def leave(self, thread: Thread, now: int) -> None:
        thread.port = None
        self.machine.record("leave", thread, self)
        self.count_out(now)

    def close(self) -> None:
        """`CloseHandle`: parked calls fail, and every thread leaves the port."""
        if self.closed:
            raise PortClosed(self.name, "ERROR_INVALID_HANDLE")
        self.closed = True
        now = self.machine.now
        self.machine.record("close", None, self)
        for thread in self.machine.threads.values():
            if thread.port is self:
                thread.port = None
        self.count(-self.active, now)
        self.on_starved = None
        while self.parked:
            thread = self._next_parked()
            thread.fail(PortClosed(self.name, "ERROR_ABANDONED_WAIT_0"))
            thread.make_runnable("abandon", now)
        self.drop_if_unreferenced()

    def drop_if_unreferenced(self) -> None:
        """Closing: the port lives, with its packets, until its bound handles close too."""
        if self.closed and not self.handles:
            self._queue_ns += len(self.queue) * self.machine.now
            self.queue.clear()
            self.machine.record("drop", None, self)

    @property
    def queue_ns(self) -> int:
        return self._queue_ns + len(self.queue) * self.machine.now

    def usage(self) -> PortUsage:
        now = self.machine.now
        ns_by_active = self._ns_by_active.copy()
        ns_by_active[self.active] += now - self._counted_at
        return PortUsage(self.queue_ns, dict(enumerate(ns_by_active)))


def _set_alarm(thread: Thread, deadline: int) -> None:
    if thread.alarm is None:
        thread.alarm = Timer(thread.machine.env, partial(_ring, thread))
    elif thread.alarm.callbacks:
        if thread.alarm.due <= deadline:
            return
        thread.alarm = thread.alarm.replacement()
    thread.alarm.arm(deadline)


def _ring(thread: Thread, alarm: Timer) -> None:
    if thread.state is not PARKED or thread.get.timeout is None:
        return
    if alarm.due < thread.deadline:
        alarm.arm(thread.machine.next_tick(thread.deadline))
    else:  # Timeout: the caller stays associated, and counts again
        thread.get.port.parked.remove(thread)
        thread.make_runnable("timeout", alarm.due)
