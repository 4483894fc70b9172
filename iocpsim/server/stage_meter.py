"""Measuring one stage over a window of simulated time."""

import math
from collections import Counter

from iocpsim.kernel import Thread
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric

from .stage import Stage


class StageMeter:
    def __init__(self, stage: Stage, grows: bool) -> None:
        self.stage, self._grows, self._machine = stage, grows, stage.port.machine
        self._start, self._ns_by_active = (
            self._machine.now,
            Counter(stage.port.usage().ns_by_active),
        )
        self._queue_ns, self._hoarded_ns = stage.queue_ns, stage.hoarded_ns
        self._thread_ns, self._created = stage.thread_ns, stage.created
        self._packets = {thread: thread.packets for thread in self._threads()}
        self._retired: Counter[int] = Counter()  # threads, by packets dequeued
        self._locked_ns = stage.lock.held_ns if stage.lock else 0
        stage.peak = stage.size

    def _threads(self) -> list[Thread]:
        return [each for each in self._machine.threads.values() if each.local.stage is self.stage]

    def note_exit(self, thread: Thread) -> None:
        self._retired[thread.packets - self._packets.pop(thread, 0)] += 1

    @property
    def waited_ns(self) -> int:
        """By tasks for a thread: in the queue, or in a batch."""
        return self.stage.queue_ns - self._queue_ns + self.stage.hoarded_ns - self._hoarded_ns

    @property
    def lock_use(self) -> float:
        lock = self.stage.lock
        return self._mean(lock.held_ns - self._locked_ns) if lock else 0

    def packets_by_thread(self) -> Counter[int]:
        """How many threads dequeued each number of packets, leaving out those with none."""
        counts = Counter(each.packets - self._packets.get(each, 0) for each in self._threads())
        return Counter({n: threads for n, threads in (counts + self._retired).items() if n > 0})

    def share_of_time(self, active: int) -> float:
        """With at least this many active."""
        return self._mean(sum(ns for n, ns in self._time_by_active().items() if n >= active))

    def _time_by_active(self) -> Counter[int]:
        return Counter(self.stage.port.usage().ns_by_active) - self._ns_by_active

    def _mean(self, total_ns: float) -> float:
        return total_ns / window if (window := self._machine.now - self._start) else math.nan

    def columns(self) -> dict[Metric, float]:
        stage, by_active = self.stage, self._time_by_active()
        columns = {
            metrics.QUEUE: self._mean(stage.queue_ns - self._queue_ns),
            metrics.ACTIVE: self._mean(sum(n * ns for n, ns in by_active.items())),
            metrics.ACTIVE_MAX: max(by_active, default=0),
            metrics.OVER_LIMIT: self.share_of_time(stage.port.limit + 1),
            metrics.THREADS_USED: self.packets_by_thread().total(),
        }
        if self._grows:
            columns[metrics.THREADS_MEAN] = self._mean(stage.thread_ns - self._thread_ns)
            columns[metrics.THREADS_MAX] = stage.peak
            columns[metrics.THREADS_CREATED] = stage.created - self._created
        return columns
