"""The state that a trace's records describe, one record at a time. It decides nothing."""

from __future__ import annotations

from collections import OrderedDict
from dataclasses import dataclass, field

from iocpsim.kernel import Record

_STATE_AFTER = {
    **dict.fromkeys(("spawn", "release", "wake", "resume", "timeout", "abandon"), "ready"),
    **dict.fromkeys(("preempt", "rotate"), "ready"),
    "run": "running",
    "block": "blocked",
    "suspend": "suspended",
    "park": "parked",
    "exit": "exited",
}


def leaves_its_thread(record: Record) -> bool:
    """Whether the task that the record names is done with its thread."""
    if record.kind == "fork":
        return not record.detail[2]
    return record.kind in ("finish", "reject", "io_start", "hand_over", "branch_end")


@dataclass(slots=True, eq=False)
class ThreadView:
    number: int
    name: str
    state: str = "exited"
    priority: int = 0
    reason: str = ""
    cpu: int = 0
    switch_ends: int = 0
    port: PortView | None = None
    packets: list[int] = field(default_factory=list)  # dequeued, and not yet finished with


@dataclass(slots=True, eq=False)
class PortView:
    name: str
    limit: int
    wake_order: str
    active: int = 0
    goal: int | None = None  # of a pool with queues of its own, whose port only parks its threads
    threads: int = 0
    period: int = 0  # of that pool's starvation check
    queue: OrderedDict[int, None] = field(default_factory=OrderedDict)
    parked: dict[ThreadView, None] = field(default_factory=dict)  # the bottom of the stack first

    @property
    def working(self) -> int:
        return self.threads - len(self.parked)


class Scene:
    """Packets are numbered from 1 in the order that they were queued."""

    def __init__(self, cpus: int) -> None:
        self.threads: dict[int | None, ThreadView] = {}
        self.ports: list[PortView] = []
        self.cpus: list[ThreadView | None] = [None] * cpus
        self.ready: dict[ThreadView, None] = {}
        self.blocked: dict[ThreadView, None] = {}
        self.in_flight: dict[int, None] = {}  # packets whose request awaits async I/O
        self.resources: dict[str, tuple[int, int]] = {}  # slots in use, and in all
        self.posted = 0
        self._carriers: dict[int, tuple[ThreadView, int]] = {}  # by the id of a dequeued object
        self._queued_as: dict[int, int] = {}  # packets in a pool's own queues, by id
        self._taking: ThreadView | None = None  # the thread in the middle of a batch

    def carrier(self, request: object) -> tuple[ThreadView | None, int]:
        """The thread that last dequeued a request, and as which packet; if that was recorded."""
        return self._carriers.get(id(request), (None, 0))

    def is_a_signal(self, record: Record) -> bool:
        """Whether a packet only wakes a worker, which then looks in its pool's queues."""
        return record.kind in ("post", "take") and self.ports[record.port or 0].goal is not None

    def apply(self, record: Record) -> None:
        _, kind, number, priority, port, detail = record
        if kind == "count":
            self.ports[port or 0].active = detail
            return
        if self.is_a_signal(record):
            return
        if kind in ("post", "enqueue"):
            self.posted += 1
            self.ports[port or 0].queue[self.posted] = None
            if kind == "enqueue":
                self._queued_as[id(detail[0])] = self.posted
            return
        if kind == "spawn":
            self.threads[number] = ThreadView(number or 0, detail)
        if number is None:
            self._apply_to_machine(record)
        else:
            thread = self.threads[number]
            thread.priority = priority or 0
            self._apply_to_thread(record, thread)
        self._taking = self.threads[number] if kind == "take" else None

    def _apply_to_thread(self, record: Record, thread: ThreadView) -> None:
        kind = record.kind
        if kind in _STATE_AFTER:
            self._move(record, thread, _STATE_AFTER[kind])
        elif kind in ("take", "dequeue"):
            queue = self.ports[record.port or 0].queue
            packet = next(iter(queue)) if kind == "take" else self._queued_as.pop(id(record.detail))
            del queue[packet]
            thread.packets = [*thread.packets, packet] if self._taking is thread else [packet]
            self._carriers[id(record.detail)] = thread, packet
        elif kind in ("join", "adopt"):
            thread.port = self.ports[record.port or 0]
            thread.port.threads += 1
        elif kind == "leave":
            self.ports[record.port or 0].threads -= 1
            thread.port = None
        elif kind == "poll":
            thread.packets = []

    def _move(self, record: Record, thread: ThreadView, state: str) -> None:
        if thread.state == "running":
            self.cpus[thread.cpu] = None
        elif thread.state == "parked" and thread.port:
            del thread.port.parked[thread]
        else:
            (self.ready if thread.state == "ready" else self.blocked).pop(thread, None)
        thread.state = state
        if state == "running":
            thread.cpu, switch_ns, refill_ns = record.detail
            thread.switch_ends = record.time + switch_ns + refill_ns
            self.cpus[thread.cpu] = thread
        elif state == "ready":
            self.ready[thread] = None
            if record.kind == "preempt":
                self.ready = {thread: None} | self.ready
        elif state in ("blocked", "suspended"):
            thread.reason = record.detail or "a resume"
            self.blocked[thread] = None
        else:
            thread.packets = []
            if state == "parked" and thread.port:
                thread.port.parked[thread] = None

    def _apply_to_machine(self, record: Record) -> None:
        match record.kind, record.detail:
            case "port", (name, limit, wake_order):
                self.ports.append(PortView(name, limit, wake_order))
            case "pool", (goal, _, _, period):
                self.ports[record.port or 0].goal, self.ports[record.port or 0].period = (
                    goal,
                    period,
                )
            case "goal", (goal, _):
                self.ports[record.port or 0].goal = goal
            case "drop", _:
                self.ports[record.port or 0].queue.clear()
            case kind, (request, *_) if leaves_its_thread(record):
                thread, packet = self.carrier(request)
                if thread:
                    thread.packets = [held for held in thread.packets if held != packet]
                    if kind == "io_start":
                        self.in_flight[packet] = None
            case "io_end", (request,):
                self.in_flight.pop(self.carrier(request)[1], None)
            case "want" | "acquire" | "free", (_, name, slots, in_use):
                self.resources[name] = in_use, slots
