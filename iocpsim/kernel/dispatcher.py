"""Which thread runs on which CPU: priorities, quanta, preemption and the cost of a switch."""

from collections import deque
from itertools import cycle, islice
from typing import NamedTuple

from simpy import Environment

from .clock import Timer
from .errors import KernelError
from .shared_cache import SharedCache
from .thread import EXITED, READY, RUNNING, Thread
lazy from .trace import Log

PRIORITIES = 32


class Cpu:
    __slots__ = (
        "busy_ns",
        "marks",
        "most_marks",
        "number",
        "refill_ns",
        "since",
        "switch_ends",
        "thread",
    )

    def __init__(self, number: int) -> None:
        self.number = number
        self.thread: Thread | None = None
        self.busy_ns = 0  # up to `since`, when the present thread was put here
        self.since = 0
        self.switch_ends = 0
        self.refill_ns = 0  # the part of the present switch that reloads the cache
        # Kept here and not by each thread, so that 10,000 threads do not each bring a cold dict.
        self.marks: dict[int, int] = {}  # `busy_ns` as each thread left, while that still matters
        self.most_marks = 16

    def forget(self, before: int) -> None:
        self.marks = {thread: mark for thread, mark in self.marks.items() if mark > before}
        self.most_marks = 16 + 2 * len(self.marks)


class CpuUsage(NamedTuple):
    """Totals since time 0, over all CPUs. `busy_ns` includes `switch_ns` and `refill_ns`."""

    switches: int
    busy_ns: int
    switch_ns: int
    refill_ns: int
    ready_ns: int  # spent by threads waiting for a CPU


class Dispatcher:
    def __init__(
        self,
        env: Environment,
        cpus: int,
        quantum: int,
        context_switch: int,
        cache_refill: int,
        wake_boost: int,
        shared_cache: SharedCache | None,
    ) -> None:
        self.cpus = [Cpu(number) for number in range(cpus)]
        self.quantum = quantum
        self.context_switch = context_switch
        self.cache_refill = cache_refill
        self.shared_cache = shared_cache
        self._has_caches = bool(cache_refill or shared_cache)
        self.wake_boost = wake_boost
        self.log: Log | None = None
        self.in_io = self.io_ns = 0  # threads in a `wait`; its ends, less its starts
        self.lowest_priority = PRIORITIES  # of any thread so far: nothing at it can preempt
        self.frozen: list[str] = []  # by what; no thread has a CPU meanwhile
        self.queues: list[deque[Thread]] = [deque() for _ in range(PRIORITIES)]
        self._summary = 0  # bit n is set while queue n holds a thread
        self._idle = dict.fromkeys(reversed(self.cpus))  # an ordered set
        self._round = cycle(self.cpus)  # a search for a victim goes on where the last one ended
        self._unsliced: dict[Thread, None] = {}  # running with no quantum timer; see _slice
        self._preemption = Timer(env, self._preempt)
        self._switches = self._abandoned_switch_ns = self._refill_ns = self._ready_ns = 0

    def ready(self, thread: Thread, now: int) -> None:
        """Give the thread an idle CPU, its last one for preference, or queue it at the tail."""
        idle = self._idle
        if not idle:
            self._queue_for(thread, now).append(thread)
        elif thread.cpu.thread is None:
            del idle[thread.cpu]
            self._switch(thread.cpu, thread, now)
        else:
            self._switch(idle.popitem()[0], thread, now)

    def vacate(self, thread: Thread, now: int, waits: bool = True) -> None:
        """Pass the thread's CPU to the first ready thread of the highest priority, if any."""
        if waits:
            thread.remaining = None
            thread.priority = thread.base_priority
        cpu = thread.cpu
        cpu.busy_ns += now - cpu.since
        if self._has_caches:
            if self.cache_refill:
                cpu.marks[thread.number] = cpu.busy_ns
                if len(cpu.marks) > cpu.most_marks:
                    cpu.forget(cpu.busy_ns - self.cache_refill)
            if self.shared_cache and thread.state is EXITED:
                self.shared_cache.remove(thread.number)
            elif self.shared_cache:
                self.shared_cache.use(thread.number)
        if not self._summary:
            cpu.thread = None
            self._idle[cpu] = None
            return
        self._switch(cpu, self._next_ready(now), now)

    def _next_ready(self, now: int) -> Thread:
        priority = self._summary.bit_length() - 1
        queue = self.queues[priority]
        thread = queue.popleft()
        if not queue:
            self._summary ^= 1 << priority
        self._ready_ns += now
        return thread

    def _queue_for(self, thread: Thread, now: int) -> deque[Thread]:
        """Mark the thread ready, and return the queue that the caller must put it in."""
        thread.state = READY
        thread.ready_since = now
        self._summary |= 1 << thread.priority
        self._ready_ns -= now
        if self._unsliced:
            self._restore_slicing(now)
        if thread.priority > self.lowest_priority and not self._preemption.callbacks:
            # An event of its own, so that no thread loses its CPU in the middle of its code.
            self._preemption.arm(now)
        return self.queues[thread.priority]

    def _switch(self, cpu: Cpu, thread: Thread, now: int) -> None:
        cpu.thread = thread
        cpu.since = now
        thread.cpu = cpu
        thread.state = RUNNING
        self._switches += 1
        start = now + self.context_switch
        if self._has_caches:
            start += self._refill(cpu, thread)
        cpu.switch_ends = start
        work = thread.remaining
        thread.remaining = 0
        if work is not None and thread.priority < thread.base_priority:  # it gave way
            thread.priority = thread.base_priority
        if self.log:
            self.log("run", thread, None, (cpu.number, self.context_switch, cpu.refill_ns))
        if work is not None:  # it lost its CPU, rather than waited
            thread.quantum_ends = start + thread.quantum_left
        else:
            thread.quantum_ends = start + self.quantum
            work = 0
            if thread.computes_first:  # one timer then serves for the switch and the burst
                work = thread.send(thread.result)  # type: ignore[assignment]
                thread.result = None
                if type(work) is not int or work < 0:
                    raise KernelError(f"{thread.name} computes first, yet it yielded {work!r}")
        self.start_burst(thread, start, work)

    def _refill(self, cpu: Cpu, thread: Thread) -> int:
        """Other threads displace a working set as fast as it loads: wholly in `cache_refill`."""
        cold = self.cache_refill
        mark = cpu.marks.get(thread.number)
        cpu.refill_ns = cold if mark is None else min(cold, cpu.busy_ns - mark)
        if self.shared_cache:
            cpu.refill_ns += self.shared_cache.use(thread.number)
        self._refill_ns += cpu.refill_ns
        return cpu.refill_ns

    def start_burst(self, thread: Thread, start: int, work: int) -> None:
        end = start + work
        if end > thread.quantum_ends:
            end = self._slice(thread, start, end)
        thread.burst_timer.arm(end)

    def _slice(self, thread: Thread, now: int, end: int) -> int:
        """When to interrupt a burst that outlasts the quantum.

        With no thread ready and no boost to decay, a quantum's end changes nothing, so it is
        skipped: a 50 s burst then costs one event instead of hundreds.
        """
        self._catch_up(thread, now)
        if not self._summary and thread.priority == thread.base_priority:
            self._unsliced[thread] = None
            return end
        thread.remaining = max(0, end - thread.quantum_ends)
        return end - thread.remaining

    def _catch_up(self, thread: Thread, now: int) -> None:
        if thread.quantum_ends < now:
            thread.quantum_ends = now + (thread.quantum_ends - now) % self.quantum

    def _restore_slicing(self, now: int) -> None:
        for thread in self._unsliced:
            if thread.state is RUNNING:
                self._catch_up(thread, now)
                end = thread.burst_timer.due
                if end > thread.quantum_ends:
                    thread.burst_timer = thread.burst_timer.replacement()
                    thread.burst_timer.arm(self._slice(thread, now, end))
        self._unsliced.clear()

    def end_quantum(self, thread: Thread, now: int) -> None:
        if thread.priority > thread.base_priority:
            thread.priority -= 1
            if self.log:
                self.log("decay", thread, None, None)
        if not self.rotate(thread, now):
            work, thread.remaining = thread.remaining or 0, 0
            thread.quantum_ends = now + self.quantum
            self.start_burst(thread, now, work)

    def rotate(self, thread: Thread, now: int) -> bool:
        """Send a running thread to the tail, if another of at least its priority is ready."""
        if not self._summary >> thread.priority:
            return False
        if self.log:
            self.log("rotate", thread, None, None)
        thread.quantum_left = self.quantum
        self._queue_for(thread, now).append(thread)
        self.vacate(thread, now, waits=False)
        return True

    def give_way(self, thread: Thread, now: int) -> bool:
        """Let even a lower priority run: the thread queues at that level, until it runs again."""
        if self._summary:
            thread.priority = min(thread.priority, self._summary.bit_length() - 1)
        return self.rotate(thread, now)

    def _preempt(self, timer: Timer) -> None:
        """Put threads that a ready one outranks back at the head, with what quantum they have."""
        now = timer.due
        while self._summary and (victim := self._outranked(self._summary.bit_length() - 1)):
            if self.log:
                self.log("preempt", victim, None, None)
            self._interrupt(victim, now)
            self._queue_for(victim, now).appendleft(victim)
            self.vacate(victim, now, waits=False)

    def _outranked(self, priority: int) -> Thread | None:
        """The running thread of the lowest priority below `priority`."""
        lowest = None
        for cpu in islice(self._round, len(self.cpus)) if priority > self.lowest_priority else ():
            if cpu.thread and cpu.thread.priority < priority:
                lowest, priority = cpu.thread, cpu.thread.priority
                if priority == self.lowest_priority:
                    break
        return lowest

    def _interrupt(self, thread: Thread, now: int) -> None:
        """Stop the burst, and the switch if that is still going on, keeping what is left to do."""
        switch_ns, refill_ns = self.unpaid(thread.cpu, now)
        self._abandoned_switch_ns += switch_ns
        self._refill_ns -= refill_ns
        reached = max(now, thread.cpu.switch_ends)
        self._catch_up(thread, reached)
        thread.remaining = (thread.remaining or 0) + thread.burst_timer.due - reached
        thread.quantum_left = thread.quantum_ends - reached
        thread.burst_timer = thread.burst_timer.replacement()

    def freeze(self, cause: str, now: int) -> None:
        """Stop every thread. They stay ready, so a port still counts them as active."""
        self.frozen.append(cause)
        if self.log:
            self.log("freeze", None, None, cause)
        for thread in [cpu.thread for cpu in reversed(self.cpus) if cpu.thread]:
            if self.log:
                self.log("stop", thread, None, None)
            self._interrupt(thread, now)
            ready, self._summary = self._summary, 0  # so that it has no successor
            self.vacate(thread, now, waits=False)
            self._summary = ready
            self._unsliced.pop(thread, None)
            self._queue_for(thread, now).appendleft(thread)
        self._idle.clear()

    def thaw(self, cause: str, now: int) -> None:
        self.frozen.remove(cause)
        if self.log:
            self.log("thaw", None, None, cause)
        if not self.frozen:
            self._idle.update(dict.fromkeys(reversed(self.cpus)))
            while self._summary and self._idle:
                self.ready(self._next_ready(now), now)

    def cut_short(self, thread: Thread, now: int) -> int:
        """End the computation of a running or ready thread. Returns how much was left."""
        left, thread.remaining = thread.remaining or 0, 0
        if thread.state is RUNNING:
            end = max(now, thread.cpu.switch_ends)
            left += thread.burst_timer.due - end
            thread.burst_timer = thread.burst_timer.replacement()
            thread.burst_timer.arm(end)
        return left

    def withdraw(self, thread: Thread, now: int) -> None:
        """Take a running or ready thread out of the running, to be suspended."""
        if thread.cpu.thread is thread:
            self._interrupt(thread, now)
            self.vacate(thread, now, waits=False)
        else:
            queue = self.queues[thread.priority]
            queue.remove(thread)
            if not queue:
                self._summary ^= 1 << thread.priority
            self._ready_ns += now
        thread.quantum_left = self.quantum

    @staticmethod
    def unpaid(cpu: Cpu, now: int) -> tuple[int, int]:
        """What is still to come of a switch in progress: its direct cost, then its refill."""
        left = max(0, cpu.switch_ends - now)
        return max(0, left - cpu.refill_ns), min(left, cpu.refill_ns)

    @property
    def idle_cpus(self) -> int:
        return len(self._idle)

    @property
    def ready_threads(self) -> int:
        return sum(map(len, self.queues))

    def ready_waits(self, now: int) -> list[int]:
        """How long each ready thread has been waiting for a CPU."""
        return [now - thread.ready_since for queue in self.queues for thread in queue]

    def usage(self, now: int) -> CpuUsage:
        busy = [cpu for cpu in self.cpus if cpu.thread]
        unpaid = [self.unpaid(cpu, now) for cpu in busy]
        unpaid_switch_ns = self._abandoned_switch_ns + sum(switch for switch, _ in unpaid)
        return CpuUsage(
            switches=self._switches,
            busy_ns=sum(cpu.busy_ns for cpu in self.cpus) + sum(now - cpu.since for cpu in busy),
            switch_ns=self._switches * self.context_switch - unpaid_switch_ns,
            refill_ns=self._refill_ns - sum(refill for _, refill in unpaid),
            ready_ns=self._ready_ns + self.ready_threads * now,
        )
