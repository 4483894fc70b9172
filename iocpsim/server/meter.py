"""Measuring a server over a window of simulated time."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from iocpsim.kernel import Thread
from iocpsim.measure import metrics
from iocpsim.measure.histogram import Histogram
from iocpsim.measure.metrics import Metric
from iocpsim.scenario import Demand

from .server import Server

_BUFFERED_LATENCIES = 10_000
_BUSIEST_THREADS = 256

_Totals = TypeVar("_Totals", bound=NamedTuple)


@dataclass
class Reading:
    """`columns` are those of replications.csv, with NaN for an empty cell."""

    columns: dict[Metric, float]
    thread_shares: list[float]  # of the packets, for the busiest threads first
    at_limit: float  # the share of time in which the gate was shut


class Meter:
    """Measures from when it is made. Only one may be in use on a server at a time."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self.start = server.machine.now
        self.finished = 0
        self.latency_ns = 0
        self._cpus = server.machine.usage()
        self._port = server.stage.port.usage()
        self._resources = {name: each.usage() for name, each in server.resources.items()}
        self._packets = {number: t.packets for number, t in server.machine.threads.items()}
        self._hoarded_ns, self._created = server.stage.hoarded_ns, server.stage.created
        self._retired_shares: Counter[int] = Counter()  # threads, by packets dequeued
        self._timeouts = 0
        self._stalled_ns = sum(server.ready_waits())
        self._buffers: dict[str, list[int]] = {kind: [] for kind in server.ledger.latencies}
        self._by_kind = {kind: Histogram() for kind in server.ledger.latencies if kind}
        self._overall = Histogram()
        server.machine.on_exit = self._note_exit

    def _note_exit(self, thread: Thread) -> None:
        self._retired_shares[thread.packets - self._packets.pop(thread.number, 0)] += 1

    def collect(self) -> None:
        """Take in the requests that have finished. Call it often enough to bound their memory."""
        for kind, buffer in self._buffers.items():
            latencies = self._server.ledger.take_latencies(kind)
            self.finished += len(latencies)
            self.latency_ns += sum(latencies)
            buffer += latencies
            if len(buffer) > _BUFFERED_LATENCIES:
                self._bin(kind)

    def time_in_system_ns(self) -> int:
        """The latencies' sum, less the waits for a CPU that lie outside the window.

        Such a wait can last many quanta, and would otherwise count wholly or not at all.
        """
        return self.latency_ns + sum(self._server.ready_waits()) - self._stalled_ns

    def _bin(self, kind: str) -> None:
        latencies = np.fromiter(self._buffers[kind], np.int64).astype(np.float64)
        self._buffers[kind].clear()
        self._overall.add(latencies)
        if kind:
            self._by_kind[kind].add(latencies)
        if timeout := self._server.setup.load.timeout:
            self._timeouts += int((latencies > timeout).sum())

    def read(self) -> Reading:
        self.collect()
        for kind in self._buffers:
            self._bin(kind)
        server, setup = self._server, self._server.setup
        window = server.machine.now - self.start
        cpus = _since(self._cpus, server.machine.usage())
        port = server.stage.port.usage()
        ns_by_active = Counter(port.ns_by_active) - Counter(self._port.ns_by_active)
        # A saturated queue always holds one request that has not yet "arrived".
        queue_ns = port.queue_ns - self._port.queue_ns - window * bool(setup.load.saturated)
        limit, cpu_ns = setup.port.concurrency, window * setup.machine.cpus
        packets = self._packets_by_thread()

        def share_of_time(at_least: int) -> float:
            return _ratio(sum(ns for n, ns in ns_by_active.items() if n >= at_least), window)

        columns = {
            metrics.THROUGHPUT: _ratio(self.finished * 1e9, window),
            **_latency_columns("", self._overall),
            metrics.MEAN: _ratio(self.time_in_system_ns() / 1e9, self.finished),
            metrics.CPU: _ratio(cpus.busy_ns, cpu_ns),
            metrics.SWITCHES: _ratio(cpus.switches, self.finished),
            metrics.OVERHEAD: _ratio(cpus.switch_ns + cpus.refill_ns, cpu_ns),
            metrics.QUEUE: math.nan if setup.load.saturated else _ratio(queue_ns, window),
            metrics.ACTIVE: _ratio(sum(n * ns for n, ns in ns_by_active.items()), window),
            metrics.ACTIVE_MAX: max(ns_by_active, default=0),
            metrics.OVER_LIMIT: share_of_time(limit + 1),
            metrics.THREADS_USED: packets.total(),
            metrics.CACHE_OVERHEAD: _ratio(cpus.refill_ns, cpu_ns),
            **self._time_columns(queue_ns, cpus.ready_ns, cpus.busy_ns),
            **self._optional_columns(window),
            metrics.REQUESTS: self.finished,
            metrics.WARMUP: self.start / 1e9,
            metrics.DURATION: window / 1e9,
        }
        return Reading(columns, _busiest(packets), share_of_time(limit))

    def _packets_by_thread(self) -> Counter[int]:
        """How many threads dequeued each number of packets, leaving out those with none."""
        threads = self._server.machine.threads
        counts = Counter(t.packets - self._packets.get(number, 0) for number, t in threads.items())
        counts += self._retired_shares
        del counts[0]
        return counts

    def _time_columns(self, queue_ns: int, ready_ns: int, busy_ns: int) -> dict[Metric, float]:
        """Where a request's time goes, by Little's law. Blocked is what the rest leaves."""
        queue_ns += self._server.stage.hoarded_ns - self._hoarded_ns
        blocks = Demand(self._server.setup).waits
        blocked_ns = (
            max(0, self.time_in_system_ns() - queue_ns - ready_ns - busy_ns) if blocks else 0
        )
        parts = {
            metrics.TIME_QUEUED: queue_ns,
            metrics.TIME_READY: ready_ns,
            metrics.TIME_ON_CPU: busy_ns,
            metrics.TIME_BLOCKED: blocked_ns,
        }
        return {part: _ratio(ns / 1e9, self.finished) for part, ns in parts.items()}

    def _optional_columns(self, window: int) -> dict[Metric, float]:
        server = self._server
        columns: dict[Metric, float] = {}
        for kind, histogram in self._by_kind.items():
            columns |= _latency_columns(kind, histogram)
        for name, resource in server.resources.items():
            used = _since(self._resources[name], resource.usage())
            columns[metrics.USE.of(name)] = _ratio(used.held_ns, window * resource.slots)
            columns[metrics.SLOT_WAIT.of(name)] = _ratio(used.waited_ns / 1e9, used.acquisitions)
        if server.setup.load.timeout:
            columns[metrics.TIMEOUTS] = self._timeouts
            columns[metrics.TIMEOUT_SHARE] = _ratio(self._timeouts, self.finished)
        if server.setup.pool.can.grows:
            columns[metrics.THREADS_CREATED] = server.stage.created - self._created
        return columns


def _latency_columns(kind: str, histogram: Histogram) -> dict[Metric, float]:
    return {
        metrics.MEAN.of(kind): histogram.mean() / 1e9,
        metrics.P50.of(kind): histogram.percentile(50) / 1e9,
        metrics.P99.of(kind): histogram.percentile(99) / 1e9,
    }


def _busiest(threads_by_packets: Counter[int]) -> list[float]:
    total = sum(packets * threads for packets, threads in threads_by_packets.items())
    shares: list[float] = []
    for packets, threads in sorted(threads_by_packets.items(), reverse=True):
        shares += [packets / total] * min(threads, _BUSIEST_THREADS - len(shares))
    return shares


def _since(before: _Totals, after: _Totals) -> _Totals:
    return after._make(late - early for early, late in zip(before, after, strict=True))


def _ratio(amount: float, of: float) -> float:
    return amount / of if of else math.nan
