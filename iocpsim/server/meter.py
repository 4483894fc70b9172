"""Measuring a server over a window of simulated time."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from iocpsim.kernel import Thread
from iocpsim.measure import metrics
from iocpsim.measure.histogram import Histogram
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import Outcome
from iocpsim.scenario import Demand
from iocpsim.scenario.spec.demand import CPUS, resource

from .server import Server

_BUFFERED_LATENCIES = 10_000
_BUSIEST_THREADS = 256
_LOOKS = 3  # at why tasks queue, in each call of `run`
_GOLDEN = (math.sqrt(5) - 1) / 2

_Totals = TypeVar("_Totals", bound=NamedTuple)


@dataclass
class Reading:
    """`columns` are those of replications.csv, with NaN for an empty cell."""

    columns: dict[Metric, float]
    thread_shares: list[float]  # of the packets, for the busiest threads first
    at_limit: float  # the share of time in which the gate was shut
    latencies: dict[str, str]
    delays: dict[str, float]

    def outcome(self, status: str, simulated: int, limited_by: str) -> Outcome:
        shared = ("columns", "thread_shares", "latencies", "delays")
        facts = {name: getattr(self, name) for name in shared}
        return Outcome(status, simulated=simulated, limited_by=limited_by, **facts)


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
        self.timeouts = 0
        self._queue_ns, self._thread_ns = server.stage.queue_ns, server.stage.thread_ns
        self._phase = 0.0
        self._queued_for: Counter[str] = Counter()  # sampled: tasks in the queue, by time
        self._with_full_cpus: Counter[str] = Counter()
        server.stage.peak = server.stage.size
        self._stalled_ns = sum(server.ready_waits())
        self._buffers: dict[str, list[int]] = {kind: [] for kind in server.ledger.latencies}
        self._by_kind = {kind: Histogram() for kind in server.ledger.latencies if kind}
        self._overall = Histogram()
        server.machine.on_exit = self._note_exit

    def _note_exit(self, thread: Thread) -> None:
        self._retired_shares[thread.packets - self._packets.pop(thread.number, 0)] += 1

    def run(self, until: int, or_until: Callable[[], bool] | None = None) -> None:
        """Simulate, and take in what finished. Call it often enough to bound that memory."""
        server, stage, start = self._server, self._server.stage, self._server.machine.now
        for part in range(_LOOKS):
            # Never on a regular beat, which could fall in with the timer's tick.
            self._phase = (self._phase + _GOLDEN) % 1
            server.run(start + int((until - start) * (part + self._phase) / _LOOKS), or_until)
            if queued := stage.queued + stage.hoarded:
                cause, weight = server.why_queued(), queued * (until - start)
                self._queued_for[cause] += weight
                self._with_full_cpus[cause] += weight * (not server.machine.dispatcher.idle_cpus)
        server.run(until, or_until)
        self._collect()

    def _collect(self) -> None:
        server = self._server
        for kind, buffer in self._buffers.items():
            latencies = self._server.ledger.take_latencies(kind)
            self.finished += len(latencies)
            self.latency_ns += sum(latencies)
            buffer += latencies
            if timeout := server.setup.load.timeout:
                self.timeouts += sum(map(timeout.__lt__, latencies))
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

    def read(self) -> Reading:
        self._collect()
        for kind in self._buffers:
            self._bin(kind)
        server, setup = self._server, self._server.setup
        window = server.machine.now - self.start
        cpus = _since(self._cpus, server.machine.usage())
        port = server.stage.port.usage()
        ns_by_active = Counter(port.ns_by_active) - Counter(self._port.ns_by_active)
        # A saturated queue always holds one request that has not yet "arrived".
        queue_ns = server.stage.queue_ns - self._queue_ns - window * bool(setup.load.saturated)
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
            metrics.SWITCH_RATE: _ratio(cpus.switches * 1e9, window),
            metrics.THREADS_USED: packets.total(),
            metrics.CACHE_OVERHEAD: _ratio(cpus.refill_ns, cpu_ns),
            **self._time_columns(queue_ns, cpus.ready_ns, cpus.busy_ns),
            **self._optional_columns(window),
            metrics.REQUESTS: self.finished,
            metrics.WARMUP: self.start / 1e9,
            metrics.DURATION: window / 1e9,
        }
        latencies = {
            kind: each.pack() for kind, each in {"": self._overall, **self._by_kind}.items()
        }
        return Reading(
            columns, _busiest(packets), share_of_time(limit), latencies, self._delays(columns)
        )

    def _delays(self, columns: dict[Metric, float]) -> dict[str, float]:
        """The totals are exact. The queue's is shared out by what it was seen to wait for."""
        delays = {CPUS: columns[metrics.TIME_READY]}
        for name, each in self._server.resources.items():
            waited_ns = each.usage().waited_ns - self._resources[name].waited_ns
            delays[resource(name)] = _ratio(waited_ns / 1e9, self.finished)
        for cause, seen in (+self._queued_for).items():
            share = seen / self._queued_for.total()
            if self._with_full_cpus[cause] > 0.9 * seen:  # a thread would not have helped
                cause = CPUS
            delays[cause] = delays.get(cause, 0) + share * columns[metrics.TIME_QUEUED]
        return {cause: delay for cause, delay in delays.items() if delay > 0}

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
        for name, each in server.resources.items():
            used = _since(self._resources[name], each.usage())
            columns[metrics.USE.of(name)] = _ratio(used.held_ns, window * each.slots)
            columns[metrics.SLOT_WAIT.of(name)] = _ratio(used.waited_ns / 1e9, used.acquisitions)
        if server.setup.load.timeout:
            columns[metrics.TIMEOUTS] = self.timeouts
            columns[metrics.TIMEOUT_SHARE] = _ratio(self.timeouts, self.finished)
            columns[metrics.GOODPUT] = _ratio((self.finished - self.timeouts) * 1e9, window)
        if server.setup.pool.can.grows:
            columns[metrics.THREADS_MEAN] = _ratio(server.stage.thread_ns - self._thread_ns, window)
            columns[metrics.THREADS_MAX] = server.stage.peak
            columns[metrics.THREADS_CREATED] = server.stage.created - self._created
        return columns


def _latency_columns(kind: str, histogram: Histogram) -> dict[Metric, float]:
    times = {name: histogram.percentile(slower) for name, slower in metrics.PERCENTILES.items()}
    times = {metrics.MEAN: histogram.mean(), **times, metrics.LONGEST: histogram.longest}
    return {name.of(kind): time / 1e9 for name, time in times.items()}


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
