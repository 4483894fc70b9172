"""A trace as spans of time on threads and CPUs, and as counters."""

from collections import defaultdict
from typing import NamedTuple

from iocpsim.kernel import Record, Trace

from .scene import Job, Scene, ThreadView
from .steps import Step

Counters = dict[int, int]  # times, each with the new value


class Span(NamedTuple):
    start: int
    end: int
    state: str  # running, switching, spinning, ready, stopped, blocked, suspended or parked
    thread: ThreadView
    job: Job | None
    reason: str

    def serves(self, request: str) -> bool:
        return self.job is not None and self.job.request == request


class _Open(NamedTuple):
    since: int
    state: str
    job: Job | None
    reason: str
    cpu: int
    switch_ends: int


class Lanes:
    """The spans of a lane are in order and never overlap. Counters are by the port's number."""

    def __init__(self, trace: Trace, scene: Scene) -> None:
        self.start, self.end = trace.first.time, trace.last.time
        if trace.records and trace.machine.env.peek() == float("inf"):
            self.end = trace.records[-1].time  # cancelled timers may have run the clock on
        self.threads: dict[ThreadView, list[Span]] = {}
        self.cpus: list[list[Span]] = [[] for _ in range(trace.cpus)]
        self.queue, self.active, self.size, self.parked, self.goal = (
            defaultdict[int, Counters](lambda: {self.start: 0}) for _ in range(5)
        )
        self.resources: dict[str, Counters] = {}
        self.freezes: dict[str, list[tuple[int, int]]] = {}  # by cause, each from start to end
        self.deadlock: Record | None = None
        self.spins = False
        self.ports, self._scene = scene.ports, scene
        self._open: dict[ThreadView, _Open] = {}

    def note(self, step: Step, now: int) -> None:
        """The scene shows the state after that step."""
        scene = self._scene
        for thread in scene.changed_threads:
            job, state = thread.jobs[0] if thread.jobs else None, thread.activity
            self.spins |= state == "spinning"
            reason = thread.reason if state == "blocked" else ""
            present = _Open(now, state, job, reason, thread.cpu, thread.switch_ends)
            if (before := self._open.get(thread)) is None:
                self.threads[thread] = []
            elif before[1:] == present[1:]:
                continue
            else:
                self._close(thread, before, now)
            self._open[thread] = present
        for number in {record.port for record in step if record.port is not None}:
            port = scene.ports[number]
            _set(self.queue[number], now, len(port.queue))
            _set(self.active[number], now, port.active)
            _set(self.size[number], now, port.threads)
            _set(self.parked[number], now, len(port.parked))
            _set(self.goal[number], now, port.goal or 0)
        for name, resource in scene.resources.items():
            _set(self.resources.setdefault(name, {now: 0}), now, resource.in_use)
        for record in step:
            if record.kind in ("freeze", "thaw"):
                self._note_freeze(record.detail, record.kind == "freeze", now)
        if step and step[-1].kind == "deadlock":
            self.deadlock = step[-1]

    def _note_freeze(self, cause: str, begins: bool, now: int) -> None:
        freezes = self.freezes.setdefault(cause, [])
        freezes.append((now, self.end) if begins else (freezes.pop()[0], now))

    def close(self) -> None:
        for thread, last in self._open.items():
            self._close(thread, last, self.end)
        for spans in self.cpus:
            spans.sort(key=lambda span: span.start)

    def _close(self, thread: ThreadView, was: _Open, end: int) -> None:
        on_a_cpu = was.state in ("running", "spinning")
        for start, stop, state in with_its_switch(was.since, end, was.state, was.switch_ends):
            if state != "exited":
                span = Span(start, stop, state, thread, was.job, was.reason)
                self.threads[thread].append(span)
                if on_a_cpu:
                    self.cpus[was.cpu].append(span)


def with_its_switch(
    start: int, end: int, state: str, switch_ends: int
) -> list[tuple[int, int, str]]:
    """The parts of a stretch that take any time. One on a CPU begins with what is left of that."""
    if state in ("running", "spinning") and start < min(switch_ends, end):
        if switch_ends >= end:
            return [(start, end, "switching")]
        return [(start, switch_ends, "switching"), (switch_ends, end, state)]
    return [(start, end, state)] if start < end else []


def _set(counters: Counters, now: int, value: int) -> None:
    if next(reversed(counters.values())) != value:
        counters[now] = value
