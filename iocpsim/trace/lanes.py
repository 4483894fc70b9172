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


#: A thread's state, its job, why it is blocked, its CPU, and when its switch ends.
type _Open = tuple[str, Job | None, str, int, int]


class Lanes:
    """The spans of a lane are in order and never overlap. Counters are by the port's number."""

    def __init__(self, trace: Trace, scene: Scene) -> None:
        self.start, self.end = trace.first.time, trace.last.time
        if trace.records and trace.machine.env.peek() == float("inf"):
            self.end = trace.records[-1].time  # cancelled timers may have run the clock on
        self.threads: dict[ThreadView, list[Span]] = {}
        self.cpus: list[list[Span]] = [[] for _ in range(trace.cpus)]
        self._counters = [defaultdict[int, Counters](lambda: {self.start: 0}) for _ in range(5)]
        self.queue, self.active, self.size, self.parked, self.goal = self._counters
        self._levels: dict[int, tuple[int, ...]] = {}  # the last of each of those
        self.resources: dict[str, Counters] = {}
        self.freezes: dict[str, list[tuple[int, int]]] = {}  # by cause, each from start to end
        self.deadlock: Record | None = None
        self.spins = False
        self.ports, self._scene = scene.ports, scene
        self._open: dict[ThreadView, tuple[int, _Open]] = {}  # with since when

    def note(self, step: Step, now: int) -> None:
        """The scene shows the state after that step."""
        scene = self._scene
        for thread in scene.changed_threads:
            job, state = thread.jobs[0] if thread.jobs else None, thread.activity
            self.spins |= state == "spinning"
            reason = thread.reason if state == "blocked" else ""
            present = state, job, reason, thread.cpu, thread.switch_ends
            if (earlier := self._open.get(thread)) is None:
                self.threads[thread] = []
            elif earlier[1] == present:
                continue
            else:
                self._close(thread, *earlier, now)
            self._open[thread] = now, present
        for number in {record.port for record in step if record.port is not None}:
            port = scene.ports[number]
            levels = len(port.queue), port.active, port.threads, len(port.parked), port.goal or 0
            before, self._levels[number] = self._levels.get(number, (0,) * 5), levels
            for counters, was, level in zip(self._counters, before, levels, strict=True):
                if level != was:
                    counters[number][now] = level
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
            self._close(thread, *last, self.end)
        for spans in self.cpus:
            spans.sort(key=lambda span: span.start)

    def _close(self, thread: ThreadView, since: int, was: _Open, end: int) -> None:
        whole, job, reason, cpu, switch_ends = was
        for start, stop, state in with_its_switch(since, end, whole, switch_ends):
            if state != "exited":
                span = Span(start, stop, state, thread, job, reason)
                self.threads[thread].append(span)
                if whole in ("running", "spinning"):
                    self.cpus[cpu].append(span)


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
