"""The dispatcher's rules, checked against a trace."""

from collections import Counter, defaultdict, deque
from typing import NamedTuple

from .audit import BECOMES_RUNNABLE, LOSES_ITS_CPU, STOPS_BEING_RUNNABLE, Record, Trace, require


class _Stay(NamedTuple):
    cpu: int
    since: int
    switch_ns: int
    refill_ns: int


class CpuAudit:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._running: dict[int, _Stay] = {}
        self._priority: dict[int, int] = {}  # of running threads
        self._frozen = 0  # for this many causes
        self._occupied: set[int] = set()
        self._ready: dict[int, int] = {}  # each thread's priority
        self._queues: defaultdict[int, deque[int]] = defaultdict(deque)
        self._totals: Counter[str] = Counter()
        self._computed: Counter[int] = Counter()  # by each thread, in the stays that it has ended
        self._spinning: dict[int, tuple[int, int]] = {}  # what it had computed, and its limit

    def apply(self, record: Record, opening: bool) -> None:
        thread, priority, kind = record.thread, record.priority, record.kind
        if kind in ("freeze", "thaw"):
            self._frozen += 1 if kind == "freeze" else -1
        if thread is None or priority is None:
            return
        require(kind != "stop" or self._frozen, "threads are stopped only in a freeze")
        if kind == "spin" and not opening:
            self._spinning[thread] = self._work(thread, record.time), record.detail[2]
        elif kind == "spun" and thread in self._spinning:
            before, limit = self._spinning.pop(thread)
            spun = self._work(thread, record.time) - before
            require(spun == record.detail <= limit, "spinning is CPU time, up to its limit")
        if kind in STOPS_BEING_RUNNABLE or kind in LOSES_ITS_CPU:
            self._leave(thread, record.time)
        if kind in BECOMES_RUNNABLE or kind in LOSES_ITS_CPU:
            require(thread not in self._running, "a running thread is not made ready")
            require(thread not in self._ready, "a thread is ready only once")
            self._ready[thread] = priority
            queue = self._queues[priority]
            (queue.appendleft if kind in ("preempt", "stop") else queue.append)(thread)
        elif kind == "decay":
            self._priority[thread] = priority
        elif kind == "run":
            self._run(record, thread, priority, opening)

    def _run(self, record: Record, thread: int, priority: int, opening: bool) -> None:
        cpu, switch_ns, refill_ns = record.detail
        require(cpu not in self._occupied, "a CPU runs one thread at a time")
        require(thread in self._ready, "only a ready thread is put on a CPU")
        if not opening:
            first = self._queues[self._highest_ready()][0]
            require(thread == first, "the first ready thread of the highest priority runs")
            self._totals["switches"] += 1
        self._leave(thread, record.time)
        self._running[thread] = _Stay(cpu, record.time, switch_ns, refill_ns)
        self._priority[thread] = priority
        self._occupied.add(cpu)

    def _work(self, thread: int, now: int) -> int:
        require(thread in self._running, "a thread spins on a CPU")
        stay = self._running[thread]
        return self._computed[thread] + now - stay.since - stay.switch_ns - stay.refill_ns

    def _leave(self, thread: int, now: int) -> None:
        if thread in self._ready:
            self._queues[self._ready.pop(thread)].remove(thread)
        elif stay := self._running.pop(thread, None):
            del self._priority[thread]
            self._occupied.remove(stay.cpu)
            stayed = now - stay.since
            self._computed[thread] += max(0, stayed - stay.switch_ns - stay.refill_ns)
            self._totals["busy_ns"] += stayed
            self._totals["switch_ns"] += min(stayed, stay.switch_ns)
            self._totals["refill_ns"] += min(max(0, stayed - stay.switch_ns), stay.refill_ns)

    def _highest_ready(self) -> int:
        return max(priority for priority, queue in self._queues.items() if queue)

    def pass_time(self, start: int, end: int) -> None:
        if self._frozen and end > start:
            require(not self._occupied, "no thread runs during a freeze")
        elif self._ready and end > start:
            require(len(self._occupied) == self._trace.cpus, "no CPU idles beside a ready thread")
            require(
                self._highest_ready() <= min(self._priority.values()),
                "no ready thread outranks a running one",
            )
        self._totals["ready_ns"] += len(self._ready) * (end - start)

    def finish(self, start: int, end: int) -> None:
        self.pass_time(start, end)
        for thread in list(self._running):
            self._leave(thread, end)
        first, last = self._trace.first.cpus._asdict(), self._trace.last.cpus._asdict()
        for total in last:
            require(last[total] - first[total] == self._totals[total], f"CPU time adds up: {total}")
