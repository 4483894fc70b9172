"""Measuring a server over a window of simulated time."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from iocpsim.kernel import Thread
from iocpsim.measure import metrics
from iocpsim.measure.histogram import Histogram
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import Outcome
from iocpsim.scenario.model.capacities import CPUS, GATE, POOL, PORT_LOCK, of_pool, resource
from iocpsim.scenario.model.interruptions import PAUSE, QUOTA

from .occupancy import Occupancy
from .server import Server
from .stage_meter import StageMeter

_BUFFERED_LATENCIES = 10_000
_BUSIEST_THREADS = 256
_FROZEN = {PAUSE: metrics.PAUSED, QUOTA: metrics.THROTTLED}


class _Ends(NamedTuple):
    sent: int  # first attempts
    attempts: int
    rejected: int
    rejected_ns: int
    aborted: int
    answered: int  # requests, as clients with retries count them
    failed: int


@dataclass
class Reading:
    """`columns` are those of replications.csv, with NaN for an empty cell."""

    columns: dict[Metric, float]
    thread_shares: list[float]  # of the packets, for the busiest threads first
    latencies: dict[str, str]
    fullness: dict[str, float]

    def outcome(self, status: str, simulated: int) -> Outcome:
        shared = ("columns", "thread_shares", "latencies", "fullness")
        facts = {name: getattr(self, name) for name in shared}
        return Outcome(status, simulated=simulated, **facts)


class Meter:
    """Measures from when it is made. Only one may be in use on a server at a time."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self.start = server.machine.now
        self.finished = 0
        self.latency_ns = 0
        self._cpus = server.machine.usage()
        self._resources = {name: each.usage() for name, each in server.resources.items()}
        grows = any(pool.policy.grows for pool in server.model.pools)
        self._stages = {stage: StageMeter(stage, grows) for stage in server.stages}
        self.timeouts = 0
        self._frozen_ns = {cause: each.frozen_ns for cause, each in server.freezers.items()}
        self._chores = server.ledger.chores.copy()
        self._counts = self._ends()
        self._occupancy = Occupancy(server)
        self._stalled_ns = sum(server.ready_waits())
        self._buffers: dict[str, list[int]] = {kind: [] for kind in server.ledger.latencies}
        self._by_kind = {kind: Histogram() for kind in server.ledger.latencies if kind}
        self._overall = Histogram()
        server.machine.on_exit = self._note_exit

    def _note_exit(self, thread: Thread) -> None:
        self._stages[thread.local.stage].note_exit(thread)

    def _ends(self) -> _Ends:
        server, retrier = self._server, self._server.retrier
        by_client = (retrier.answered, retrier.failed) if retrier else (0, 0)
        ends = _Ends(
            server.clients.sent,
            server.attempts,
            server.ledger.rejected,
            server.ledger.rejected_ns,
            server.ledger.aborted,
            *by_client,
        )
        early = server.ledger.early
        return ends._replace(**{x: getattr(ends, x) - early[x] for x in early}) if early else ends

    @property
    def served(self) -> int:
        return self.finished + self._ends().aborted - self._counts.aborted

    def run(self, until: int, or_until: Callable[[], bool] | None = None, looks: int = 1) -> None:
        """Simulate, looking at how full it is. Call it often enough to bound what it takes in."""
        self._occupancy.run(until, or_until, looks)
        self._collect()

    def _collect(self) -> None:
        server = self._server
        for kind, buffer in self._buffers.items():
            latencies = self._server.ledger.take_latencies(kind)
            self.finished += len(latencies)
            self.latency_ns += sum(latencies)
            buffer += latencies
            if timeout := server.model.load.timeout:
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
        server, model = self._server, self._server.model
        window = server.machine.now - self.start
        cpus = _since(self._cpus, server.machine.usage())
        cpu_ns, first = window * model.machine.cpus, self._stages[server.stages[0]]
        waited = {stage: meter.waited_ns for stage, meter in self._stages.items()}
        # A saturated queue always holds one request that has not yet "arrived".
        waited[first.stage] -= window * model.load.saturated * model.front.copies
        waited[first.stage] -= _since(self._counts, self._ends()).rejected_ns
        columns = {
            metrics.THROUGHPUT: _ratio(self.finished * 1e9, window),
            **_latency_columns("", self._overall),
            metrics.MEAN: _ratio(self.time_in_system_ns() / 1e9, self.finished),
            metrics.CPU: _ratio(cpus.busy_ns, cpu_ns),
            metrics.SWITCHES: _ratio(cpus.switches, self.finished),
            metrics.OVERHEAD: _ratio(cpus.switch_ns + cpus.refill_ns, cpu_ns),
            **self._stage_columns(),
            metrics.SWITCH_RATE: _ratio(cpus.switches * 1e9, window),
            metrics.CACHE_OVERHEAD: _ratio(cpus.refill_ns, cpu_ns),
            **self._time_columns(sum(waited.values()), cpus.ready_ns, cpus.busy_ns),
            **self._optional_columns(window),
            metrics.REQUESTS: self.finished,
            metrics.WARMUP: self.start / 1e9,
            metrics.DURATION: window / 1e9,
        }
        latencies = {
            kind: each.pack() for kind, each in {"": self._overall, **self._by_kind}.items()
        }
        packets = sum(
            (meter.packets_by_thread() for meter in self._stages.values()), Counter[int]()
        )
        return Reading(columns, _busiest(packets), latencies, self._fullness(columns))

    def _stage_columns(self) -> dict[Metric, float]:
        """Those of all the pools together, and of each if they have names."""
        by_pool = defaultdict[str, list[dict[Metric, float]]](list)
        for stage, meter in self._stages.items():
            by_pool[stage.name].append(meter.columns())
        parts = {name: _together(each, metrics.ACTIVE_MAX) for name, each in by_pool.items()}
        whole = _together(list(parts.values()))
        columns = whole | {n.of(pool): x for pool, part in parts.items() for n, x in part.items()}
        if self._server.model.load.saturated:
            columns |= {name: math.nan for name in columns if name.base == metrics.QUEUE}
        return columns

    def _fullness(self, columns: dict[Metric, float]) -> dict[str, float]:
        """What keeps others full comes first: threads are also taken while they wait for a slot."""
        model = self._server.model
        shares = {
            of_pool(PORT_LOCK, name): fmean(self._stages[stage].lock_use for stage in pool.stages)
            for name, pool in self._server.pools.items()
            if pool.stages[0].lock
        }
        shares[CPUS] = columns[metrics.CPU]
        if quota := model.machine.quota:
            shares[QUOTA] = shares[CPUS] * model.machine.cpus / quota.cpus
        shares |= {resource(name): columns[metrics.USE.of(name)] for name in model.resources}
        for pool in model.pools:
            if (limit := pool.port.concurrency) < model.machine.cpus:
                shares[of_pool(GATE, pool.name)] = (
                    columns[metrics.ACTIVE.of(pool.name)] / limit / pool.copies
                )
        shares |= self._occupancy.means()
        for pool in model.pools:  # connections may be dealt unevenly, and the busiest copy counts
            for name in shares.keys() & {of_pool(x, pool.name) for x in (POOL, GATE, PORT_LOCK)}:
                shares[name] *= pool.copies / self._server.demand.busy_copies(pool)
        return {name: min(1, share) for name, share in shares.items() if not math.isnan(share)}

    def _time_columns(self, queue_ns: int, ready_ns: int, busy_ns: int) -> dict[Metric, float]:
        """Where a request's time goes, by Little's law. Blocked is what the rest leaves."""
        blocks, jobs = self._server.demand.waits, self._server.demand.background
        for name, runs in (self._server.ledger.chores - self._chores).items():
            work = sum(leg.place.copies * leg.time.mean for leg in jobs[name] if leg.step.computes)
            busy_ns = max(0, busy_ns - round(runs * work))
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
        columns = {
            _FROZEN[cause]: _ratio(each.frozen_ns - self._frozen_ns[cause], window)
            for cause, each in server.freezers.items()
        }
        for kind, histogram in self._by_kind.items():
            columns |= _latency_columns(kind, histogram)
        for name, each in server.resources.items():
            used = _since(self._resources[name], each.usage())
            sets = server.model.connections if server.model.resources[name].per_connection else 1
            columns[metrics.USE.of(name)] = _ratio(used.held_ns, window * each.slots * sets)
            columns[metrics.SLOT_WAIT.of(name)] = _ratio(used.waited_ns / 1e9, used.acquisitions)
            if server.model.resources[name].spin:
                spun = _ratio(used.spun_ns, window * server.machine.cpus)
                columns[metrics.SPINNING] = columns.get(metrics.SPINNING, 0) + spun
        if server.model.load.timeout:
            columns[metrics.TIMEOUTS] = self.timeouts
            columns[metrics.TIMEOUT_SHARE] = _ratio(self.timeouts, self.finished)
            columns[metrics.GOODPUT] = _ratio((self.finished - self.timeouts) * 1e9, window)
        return columns | self._failure_columns()

    def _failure_columns(self) -> dict[Metric, float]:
        server, ends = self._server, _since(self._counts, self._ends())
        ended, columns = self.served + ends.rejected, {}
        if server.model.admission:
            columns[metrics.REJECTED] = _ratio(ends.rejected, ended)
        if server.model.has_step_timeouts:
            columns[metrics.ABORTED] = _ratio(ends.aborted, ended)
        if server.retrier:
            most = 1 + server.model.load.retries  # retries of earlier requests could pass it
            columns[metrics.FAILED] = _ratio(ends.failed, ends.failed + ends.answered)
            columns[metrics.ATTEMPTS] = min(_ratio(ends.attempts, ends.sent), most)
            columns[metrics.WASTED] = _ratio(self.timeouts, self.finished)
        elif server.model.sheds or server.model.load.timeout:
            columns[metrics.FAILED] = _ratio(self.timeouts + ends.rejected + ends.aborted, ended)
        return columns


def _together(parts: list[dict[Metric, float]], *largest: Metric) -> dict[Metric, float]:
    return {
        name: (max if name in (metrics.OVER_LIMIT, *largest) else sum)([x[name] for x in parts])
        for name in parts[0]
    }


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


def _since[Totals: NamedTuple](before: Totals, after: Totals) -> Totals:
    return after._make(late - early for early, late in zip(before, after, strict=True))


def _ratio(amount: float, of: float) -> float:
    return amount / of if of else math.nan
