"""A steady run's measured window in batches, for its errors and its control variates."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from iocpsim.measure import metrics
from iocpsim.measure.controls import adjusted, relative_error
from iocpsim.measure.metrics import Metric
from iocpsim.scenario import Shortcut
from iocpsim.scenario.model.steps import Await, Block, Compute, Leg, Step, SyncOverAsync
from iocpsim.server import Meter, Server

BATCHES = 20
_SHORTEST_NS = 200  # of a mean that rounding to whole ns leaves true
_Totals = dict[str, NDArray[np.float64]]
_TIME, _FINISHED, _LATENCY = "time", "finished", "latency"
#: The totals that each adjusted column is the ratio of.
_RATIOS = {
    metrics.THROUGHPUT: (_FINISHED, _TIME),
    metrics.GOODPUT: (_FINISHED, _TIME),
    metrics.MEAN: (_LATENCY, _FINISHED),
    metrics.CPU: ("busy", _TIME),
    metrics.SWITCHES: ("switches", _FINISHED),
    metrics.SWITCH_RATE: ("switches", _TIME),
    metrics.OVERHEAD: ("overhead", _TIME),
    metrics.CACHE_OVERHEAD: ("refill", _TIME),
    metrics.QUEUE: ("queue", _TIME),
    metrics.TIME_QUEUED: ("queue", _FINISHED),
    metrics.TIME_READY: ("ready", _FINISHED),
    metrics.TIME_ON_CPU: ("busy", _FINISHED),
}
_PARTS = (metrics.TIME_QUEUED, metrics.TIME_READY, metrics.TIME_ON_CPU)


class Progress(NamedTuple):
    """The estimates so far, with relative standard errors from batch means."""

    throughput: float
    throughput_error: float
    latency_error: float
    plain_latency_error: float  # with no controls, which do little for percentiles


class Batches:
    def __init__(self, server: Server, meter: Meter, is_steady: bool) -> None:
        self._server, self._meter = server, meter
        controlled = is_steady and server.model.allows(Shortcut.CONTROLS)
        self._controls = _controls(server, meter) if controlled else []
        self._ratios = dict(_RATIOS)
        if len(server.stages) == 1:
            self._ratios[metrics.ACTIVE] = "runnable", _TIME
        for name in filter(None, (stage.name for stage in server.stages)):
            self._ratios[metrics.QUEUE.of(name)] = f"queue {name}", _TIME
        for name in server.resources:
            self._ratios[metrics.USE.of(name)] = f"held {name}", _TIME
            self._ratios[metrics.SLOT_WAIT.of(name)] = f"waited {name}", _FINISHED
        self._names = list(self._totals())
        self._marks: list[list[float]] = []
        self._calls, self._stride = 0, 1
        run = server.model.run
        self._needed = bool(self._controls) or not (run.requests or run.duration)
        self.mark()

    def __len__(self) -> int:
        return self._calls - 1

    @property
    def has_controls(self) -> bool:
        return bool(self._controls)

    def _totals(self) -> dict[str, float]:
        server, cpus = self._server, self._server.machine.usage()
        totals: dict[str, float] = {
            _TIME: server.machine.now,
            _FINISHED: self._meter.finished,
            _LATENCY: self._meter.time_in_system_ns(),
            "busy": cpus.busy_ns,
            "switches": cpus.switches,
            "overhead": cpus.switch_ns + cpus.refill_ns,
            "refill": cpus.refill_ns,
            "queue": sum(stage.queue_ns for stage in server.stages),
            "ready": cpus.ready_ns,
            "runnable": cpus.busy_ns + cpus.ready_ns,
        }
        for stage in server.stages:
            name = f"queue {stage.name}"
            totals[name] = totals.get(name, 0) + stage.queue_ns
        for name, resource in server.resources.items():
            _, totals[f"held {name}"], totals[f"waited {name}"], _ = resource.usage()
        return totals

    def mark(self) -> None:
        """Call it after each slice. A long run keeps every second mark, then every fourth."""
        if self._needed and self._calls % self._stride == 0:
            self._marks.append(self._now())
            if len(self._marks) > 20 * BATCHES:
                self._marks, self._stride = self._marks[::2], 2 * self._stride
        self._calls += 1
        vars(self).pop("_batches", None)

    def _now(self) -> list[float]:
        return [*self._totals().values(), *(control() for control in self._controls)]

    @cached_property
    def _batches(self) -> tuple[_Totals, _Totals]:
        """The plain totals of each batch; and the adjusted ones, or else those again."""
        marks = [*self._marks[:-1], self._now()]
        edges = np.linspace(0, len(marks) - 1, BATCHES + 1).round().astype(int)
        batches = np.diff(np.array([marks[edge] for edge in edges], dtype=float), axis=0)
        totals, controls = np.hsplit(batches, [len(self._names)])
        plain = dict(zip(self._names, totals.T, strict=True))
        if (changed := adjusted(totals[:, 0], totals, controls)) is None:
            return plain, plain
        better = dict(zip(self._names, changed.T, strict=True))
        # A control that halves an estimate is extrapolating, not cancelling noise.
        sane = all(
            plain[n].sum() / 2 < better[n].sum() < 2 * plain[n].sum() for n in (_FINISHED, _LATENCY)
        )
        return plain, better if sane else plain

    def progress(self) -> Progress:
        plain, best = self._batches
        return Progress(
            float(1e9 * best[_FINISHED].sum() / best[_TIME].sum()),
            relative_error(best[_FINISHED], best[_TIME]),
            relative_error(best[_LATENCY], best[_FINISHED]),
            relative_error(plain[_LATENCY], plain[_FINISHED]),
        )

    def adjust(self, columns: dict[Metric, float]) -> None:
        """Changes them in place, and adds the plain throughput and mean beside them."""
        if len(self._marks) <= BATCHES or not self._controls:
            return
        plain, best = self._batches
        if best is plain:
            return
        factors = {name: max(0.0, best[name].sum() / (plain[name].sum() or 1)) for name in plain}
        columns[metrics.PLAIN_THROUGHPUT] = columns[metrics.THROUGHPUT]
        columns[metrics.PLAIN_MEAN] = columns[metrics.MEAN]
        for name, (amount, per) in self._ratios.items():
            if name in columns:
                value = float(columns[name] * factors[amount] / factors[per])
                columns[name] = min(value, 1.0) if name.unit == "%" else value
        if self._server.demand.waits:
            rest = columns[metrics.MEAN] - sum(columns[part] for part in _PARTS)
            columns[metrics.TIME_BLOCKED] = max(0.0, rest)


def _controls(server: Server, meter: Meter) -> list[Callable[[], float]]:
    """Running totals that gain nothing on average, in a steady state.

    Work is counted as it is done and not as it is drawn, so those in flight add no noise.
    """
    machine, demand, load = server.machine, server.demand, server.model.load

    def computed() -> int:
        cpus, spun = machine.usage(), sum(r.usage().spun_ns for r in server.resources.values())
        return cpus.busy_ns - cpus.switch_ns - cpus.refill_ns - spun

    def excess(total: Callable[[], float], mean: float) -> Callable[[], float]:
        return lambda: total() - mean * meter.finished

    done: dict[tuple[type[Step], ...], Callable[[], float]] = {
        (Block,): lambda: machine.io_ns,
        (Await, SyncOverAsync): lambda: server.scripts.io.total_ns,
    }
    if not any(
        p.port.dequeue_cost or p.port.lock_time or p.create_cost for p in server.model.pools
    ):
        done[Compute,] = computed
    controls = []
    for classes, total in done.items():

        def counted(leg: Leg, classes: tuple[type[Step], ...] = classes) -> bool:
            return type(leg.step) in classes

        if demand.variability(counted) > 1e-9 and demand.mean(counted) >= _SHORTEST_NS:
            controls.append(excess(total, demand.mean(counted)))
    if (rate := load.rate) and not load.even:
        controls.append(lambda: server.clients.sent - rate * machine.now / 1e9)
    if (clients := load.clients) and (load.think.moments.variance or load.is_a_crowd):
        thought = load.think.moments.mean
        controls.append(excess(lambda: clients * machine.now - meter.time_in_system_ns(), thought))
    return controls
