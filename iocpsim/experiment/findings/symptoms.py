"""What is wrong at one point."""

import math

from iocpsim.experiment.points import PointResult
from iocpsim.experiment.replicate.risk import Risk
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import DEADLOCKED, OK, OVERLOADED
from iocpsim.scenario import Demand, Model, Pool, limits
from iocpsim.scenario.model.demand import LOAD, computing
from iocpsim.scenario.model.steps import Compute


def starts_badly(point: PointResult) -> bool:
    """Whether a pool that grows is much slower from cold than it ever is once it has settled."""
    slower = point[metrics.COLD_LONGEST].mean > 1.5 * point[metrics.LONGEST].mean
    return slower and not point.model.load.saturated and point[metrics.CAUGHT_UP].mean > 0


def trouble(point: PointResult) -> str:
    """What limits it or, if it keeps up, what a good part of its latency is spent waiting for."""
    if point.limited_by != LOAD:
        return point.limited_by
    return next((cause for cause, share in point.delays.items() if share >= 0.2), LOAD)


def long_bursts_fill_the_gate(point: PointResult) -> bool:
    """Whether short requests queue behind a few computations that outlast a quantum."""
    model = point.model
    times = [s.time.during(None) for s in point.demand.steps if isinstance(s, Compute)]
    long = max((time.moments.long for time in times), default=0) > 2 * model.machine.quantum
    gated = min(model.front.port.concurrency, model.front.most) < 4 * model.machine.cpus
    return long and gated and point.status == OK and point.demand.variability(computing) > 3


def roomy_minimum(model: Model, pool: Pool) -> int:
    """The threads that the load keeps busy, and room for three standard deviations more."""
    demand = Demand(model, {pool.name: limits.THREADS})
    # Not even a burst can use more than fill the CPUs or a resource,
    useful = max(
        each.capacity * each.on_a_thread_at_most(pool) / 1e9 for each in demand.in_each_phase
    )
    # unless its requests take the threads that would end their waits.
    busy = min(demand.busy_threads(pool), math.inf if Risk(model, pool).waits_for_tasks else useful)
    most = (model.load.clients or limits.THREADS) + model.machine.cpus
    return math.ceil(min(busy + 3 * math.sqrt(busy), most))


def is_an_incident(point: PointResult) -> bool:
    """Whether its load has a last phase to recover in, after another."""
    load = point.model.load
    return point.status != DEADLOCKED and bool(load.on_until) and len(load.stretches) > 1


def recoveries(point: PointResult) -> list[float]:
    """The time that each replication took, leaving out those that stayed down."""
    times = (run.columns.get(metrics.RECOVERED, math.nan) for run in point.typical)
    return [time for time in times if not math.isnan(time)]


def at_the_end(point: PointResult, name: Metric) -> float:
    """A column of its course, over the last tenth of the load."""
    course, end = point.course, (point.model.load.on_until or 0) / 1e9
    times = course[metrics.TIME]
    return float(course[name][(times > 0.9 * end) & (times < end)].mean()) if name in course else 0


def could_storm(point: PointResult) -> bool:
    """Whether retries would outrun the server for good, if a backlog ever reached the timeout."""
    load = point.model.load
    retries = min(load.retries, load.retry_budget)
    rate = [load.rate, *(stretch.last_rate for stretch in load.stretches)][-1]
    capacity = point.demand.in_each_phase[-1].capacity
    return not point.model.admission and rate < capacity < rate * (1 + retries)


def outlasts_the_timeout(point: PointResult) -> float:
    """The mean seconds of its steps in the last phase, if that alone makes most requests late."""
    own, late = point.demand.in_each_phase[-1].total, point[metrics.FAILED].mean > 0.1
    return own / 1e9 if late and own > (point.model.load.timeout or math.inf) else 0


def outgrows_the_cache(point: PointResult) -> bool:
    return point[metrics.THREADS_USED].mean > point.model.machine.cached_sets


def retries_keep_it_down(point: PointResult) -> bool:
    """Whether it serves less than is sent, and yet enough for the first attempts alone."""
    load = point.model.load
    if load.on_until and point.course:
        sent, retried, served = (
            at_the_end(point, name)
            for name in (metrics.SENT, metrics.RETRY_RATE, metrics.THROUGHPUT)
        )
        return retried > 0.05 * sent and sent < served < sent + retried
    enough = point[metrics.THROUGHPUT].mean > load.rate
    return point.status == OVERLOADED and point[metrics.ATTEMPTS].mean > 1.05 and enough
