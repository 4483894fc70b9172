"""A trace as spans of time on threads and CPUs, and as counters."""

from collections import defaultdict
from typing import NamedTuple

from iocpsim.kernel import Trace
from iocpsim.present.scene import Scene, ThreadView, leaves_its_thread


class Span(NamedTuple):
    start: int
    end: int
    state: str  # running, switching, ready, blocked, suspended or parked
    thread: ThreadView
    packet: int  # 0 for none
    reason: str


class Lanes:
    """The spans of a lane are in order and never overlap. A counter maps times to new values."""

    def __init__(self, trace: Trace) -> None:
        self.start, self.end = trace.first.time, trace.last.time
        if trace.records and trace.machine.env.peek() == float("inf"):
            self.end = trace.records[-1].time  # cancelled timers may have run the clock on
        self.threads: dict[ThreadView, list[Span]] = defaultdict(list)
        self.cpus: list[list[Span]] = [[] for _ in range(trace.cpus)]
        self.queue: dict[int, dict[int, int]] = defaultdict(lambda: {self.start: 0})
        self.active: dict[int, dict[int, int]] = defaultdict(lambda: {self.start: 0})
        self.resources: dict[str, dict[int, int]] = {}
        self._since: dict[ThreadView, int] = {}
        scene = Scene(trace.cpus)
        for record in trace.records:
            time, kind, number, _, port, detail = record
            if kind == "count":
                self.active[port or 0][time] = detail
                continue
            thread = scene.threads.get(number)
            if leaves_its_thread(record):
                thread = scene.carrier(detail[0])[0]
            if thread and self._since[thread] < time:
                self._close(thread, time)
            scene.apply(record)
            if kind in ("post", "take", "drop", "enqueue", "dequeue"):
                self.queue[port or 0][time] = len(scene.ports[port or 0].queue)
            elif kind == "spawn":
                self._since[scene.threads[number]] = time
            elif kind in ("acquire", "free"):
                _, name, _, in_use = detail
                before = in_use + (-1 if kind == "acquire" else 1)
                self.resources.setdefault(name, {self.start: before})[time] = in_use
        for thread, since in self._since.items():
            if since < self.end:
                self._close(thread, self.end)
        self.ports = scene.ports
        self.threads = {thread: self.threads[thread] for thread in self._since}

    def _close(self, thread: ThreadView, end: int) -> None:
        start, self._since[thread] = self._since[thread], end
        packet = thread.packets[0] if thread.packets else 0
        if thread.state == "running":
            switched = min(max(start, thread.switch_ends), end)
            for state, first, last in (("switching", start, switched), ("running", switched, end)):
                if first < last:
                    span = Span(first, last, state, thread, packet, "")
                    self.threads[thread].append(span)
                    self.cpus[thread.cpu].append(span)
        elif thread.state != "exited":
            reason = thread.reason if thread.state == "blocked" else ""
            self.threads[thread].append(Span(start, end, thread.state, thread, packet, reason))
