"""Recording what the kernel does, for the views and the invariant checker."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .dispatcher import CpuUsage
from .errors import KernelError
from .machine import Machine
from .port import Port, PortUsage
from .thread import BLOCKED, READY, RUNNING, SUSPENDED, Thread

type Log = Callable[[str, Thread | None, Port | None, Any], None]


class Record(NamedTuple):
    """One thing that happened. docs/kernel.md lists the kinds and their details."""

    time: int
    kind: str
    thread: int | None
    priority: int | None
    port: int | None
    detail: Any


class Totals(NamedTuple):
    time: int
    cpus: CpuUsage
    ports: list[PortUsage]


class Trace:
    """Records a machine from now on. It may begin at any time between two `run` calls.

    The first `opening` records rebuild the state that the machine was found in.
    """

    def __init__(self, machine: Machine) -> None:
        if machine.dispatcher.log:
            raise KernelError("the machine is already being traced")
        self.machine = machine
        self.cpus, self._clock = machine.cpus, machine.clock
        self.records: list[Record] = []
        self._describe()
        self.opening = len(self.records)
        self.first = self._totals()
        self._last: Totals | None = None
        machine.dispatcher.log = self._log

    def stop(self) -> None:
        if self._last is None:
            self._last = self._totals()
            self.machine.dispatcher.log = None

    @property
    def last(self) -> Totals:
        """The kernel's own counters at the end of the trace, as `first` is at its start."""
        return self._last or self._totals()

    def _totals(self) -> Totals:
        machine = self.machine
        return Totals(machine.now, machine.usage(), [port.usage() for port in machine.ports])

    def _log(
        self, kind: str, thread: Thread | None, port: Port | None = None, detail: Any = None
    ) -> None:
        number, priority = (thread.number, thread.priority) if thread else (None, None)
        fields = self._clock(), kind, number, priority, port.number if port else None, detail
        self.records.append(tuple.__new__(Record, fields))  # at half the cost of Record(...)

    def _describe(self) -> None:
        machine = self.machine
        dispatcher = machine.dispatcher
        for port in machine.ports:
            self._log("port", None, port, (port.name, port.limit, port.wake_order))
        for cause in dispatcher.frozen:
            self._log("freeze", None, None, cause)
        ready = [thread for queue in dispatcher.queues for thread in queue]
        for thread in ready + [t for t in machine.threads.values() if t.state is not READY]:
            self._log("spawn", thread, None, thread.name)
            if thread.port:
                self._log("join", thread, thread.port)
            if thread.state is RUNNING:
                unpaid = dispatcher.unpaid(thread.cpu, machine.now)
                self._log("run", thread, None, (thread.cpu.number, *unpaid))
            elif thread.state is BLOCKED:
                self._log("block", thread, None, thread.reason)
            elif thread.state is SUSPENDED:
                self._log("suspend", thread)
        for port in machine.ports:
            for thread in port.parked:
                self._log("park", thread, port)
            for packet in port.queue:
                self._log("post", None, port, packet)
            self._log("count", None, port, port.active)
        if cache := dispatcher.shared_cache:
            costs = cache.reload_ns, dispatcher.cache_refill
            self._log("cache", None, None, (cache.whole, cache.room, cache.sets, *costs))
