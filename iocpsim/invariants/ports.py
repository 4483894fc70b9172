"""The port's rules, checked against a trace."""

from collections import Counter, deque
from dataclasses import dataclass, field

from .audit import BECOMES_RUNNABLE, STOPS_BEING_RUNNABLE, Record, Trace, require


@dataclass
class _Port:
    limit: int
    wake_order: str
    queue: deque[tuple[object, int]] = field(default_factory=deque)  # with its arrival time
    parked: dict[int, None] = field(default_factory=dict)  # in order of parking
    runnable: set[int] = field(default_factory=set)
    claimed_active: int = 0
    packet_waits_ns: int = 0
    ns_by_active: Counter[int] = field(default_factory=Counter)


class PortAudit:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._ports: dict[int | None, _Port] = {}
        self._port_of: dict[int, _Port] = {}
        self._runnable: set[int] = set()

    def apply(self, record: Record, opening: bool) -> None:
        if record.kind == "port":
            self._ports[record.port] = _Port(*record.detail[1:])
        elif record.thread is not None:
            self._apply_to_thread(record, record.thread, opening)
        elif record.port is not None:
            self._apply_to_port(record, self._ports[record.port])

    def _apply_to_port(self, record: Record, port: _Port) -> None:
        match record.kind:
            case "post":
                port.queue.append((record.detail, record.time))
            case "count":
                port.claimed_active = record.detail
            case "close":
                self._port_of = {t: p for t, p in self._port_of.items() if p is not port}
                port.runnable.clear()
                port.parked.clear()
            case "drop":
                port.packet_waits_ns += sum(record.time - arrived for _, arrived in port.queue)
                port.queue.clear()

    def _apply_to_thread(self, record: Record, thread: int, opening: bool) -> None:
        if record.kind in ("join", "adopt"):
            require(thread not in self._port_of, "a thread belongs to one port at a time")
            self._port_of[thread] = self._ports[record.port]
        port = self._port_of.get(thread)
        if port and not opening:
            self._judge(record, thread, port)
        if record.kind in BECOMES_RUNNABLE:
            self._runnable.add(thread)
        elif record.kind in STOPS_BEING_RUNNABLE or record.kind == "adopt":
            self._runnable.discard(thread)
        if port is None:
            require(record.port is None, "only an associated thread parks or takes packets")
            return
        port.parked.pop(thread, None)
        if record.kind == "park":
            port.parked[thread] = None
        elif record.kind == "leave":
            del self._port_of[thread]
        if thread in self._runnable and record.kind != "leave":
            port.runnable.add(thread)
        else:
            port.runnable.discard(thread)

    def _judge(self, record: Record, thread: int, port: _Port) -> None:
        room = len(port.runnable) - (thread in port.runnable) < port.limit
        match record.kind:
            case "release":
                order = reversed(port.parked) if port.wake_order == "lifo" else iter(port.parked)
                require(thread == next(order, None), f"threads are released {port.wake_order}")
                require(room and port.queue, "a release needs room and a packet")
            case "take":
                require(room, "no packet is taken past the limit")
                require(port.queue, "no packet is taken twice")
                packet, arrived = port.queue.popleft()
                require(packet is record.detail, "packets are assigned oldest first")
                port.packet_waits_ns += record.time - arrived
            case "park" | "poll" if thread in port.runnable:
                require(not (room and port.queue), "Get takes a waiting packet if there is room")

    def pass_time(self, start: int, end: int) -> None:
        for port in self._ports.values():
            active = len(port.runnable)
            require(port.claimed_active == active, "active equals a recount of runnable threads")
            require(
                not (port.queue and port.parked and active < port.limit),
                "a packet, a parked thread and a free slot never coexist",
            )
            port.ns_by_active[active] += end - start

    def finish(self, start: int, end: int) -> None:
        self.pass_time(start, end)
        first, last = self._trace.first.ports, self._trace.last.ports
        for number, port in enumerate(self._ports.values()):
            queue_ns, ns_by_active = first[number] if number < len(first) else (0, {})
            waits_ns = port.packet_waits_ns + sum(end - arrived for _, arrived in port.queue)
            require(
                last[number].queue_ns - queue_ns == waits_ns,
                "Little's law: queue length summed over time equals the packets' waits",
            )
            require(
                Counter(last[number].ns_by_active) - Counter(ns_by_active) == +port.ns_by_active,
                "the time at each value of active adds up",
            )
