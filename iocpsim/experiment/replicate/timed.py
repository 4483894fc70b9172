"""Running a load that has a start and an end: from cold, until its last request finishes."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from iocpsim.measure import metrics
from iocpsim.measure.outcome import OK, OVERLOADED, Outcome
from iocpsim.scenario import Source
from iocpsim.server import Meter, Server

from .recovery import Course

_SAMPLES = 120
_SAMPLES_PER_E_FOLD = 60


def run_timed(server: Server) -> Outcome:
    if warmup := server.model.timed_warmup:
        server.run(warmup)
    load, meter = server.model.load, Meter(server)
    series: defaultdict[str, list[float]] = defaultdict(list)
    backlog: list[int] = []
    while_on = {}
    for time in _sample_times(load, warmup, server.demand.total):
        meter.run(time, server.is_done if time > load.end else None, looks=3)
        for name, total in _totals(server, meter).items():
            series[name].append(total)
        backlog.append(server.waiting)
        if time == load.on_until:
            while_on = meter.read().columns
        if server.is_done():
            break
    reading = meter.read()
    reading.columns |= {
        name: value
        for name, value in while_on.items()
        if name.pooling is metrics.Pooling.BY_TIME or name == metrics.DURATION
    }
    course = Course(server.model, series, backlog)
    if load.on_until:
        reading.columns[metrics.RECOVERED] = course.recovered_after()
    status = OVERLOADED if course.ends_falling_behind() else OK
    outcome = reading.outcome(status, server.served)
    outcome.series, outcome.events = dict(series), server.work
    return outcome


def _sample_times(load: Source, warmup: int, request_ns: float) -> Iterator[int]:
    """The same for every replication. Each phase begins and ends on one."""
    step = max(1, (load.end - warmup) // _SAMPLES or round(request_ns) // _SAMPLES)
    edges = sorted({warmup, load.end, *(max(warmup, each.start) for each in load.stretches)})
    yield warmup
    for start, end in pairwise(edges):
        parts = max(1, round((end - start) / step))
        yield from (start + (end - start) * part // parts for part in range(1, parts + 1))
    time = load.end
    while True:  # a backlog can take any time to clear, so the samples thin out
        time += max(step, time // _SAMPLES_PER_E_FOLD)
        yield time


def _totals(server: Server, meter: Meter) -> dict[str, float]:
    """Under each metric's name, the running total that it is the rate of."""
    machine, stages = server.machine, server.stages
    totals: dict[str, float] = {
        metrics.TIME: machine.now / 1e9,
        metrics.SENT: server.clients.sent,
        metrics.THROUGHPUT: meter.finished,
    }
    if server.model.load.timeout:
        totals[metrics.GOODPUT] = meter.finished - meter.timeouts
    totals |= {
        metrics.IN_FLIGHT: server.in_flight,  # a level, not a total
        metrics.QUEUE: sum(stage.queue_ns for stage in stages) / 1e9,
        metrics.THREADS: sum(stage.thread_ns for stage in stages) / 1e9,
        metrics.CPU: machine.usage().busy_ns / 1e9 / machine.cpus,
        metrics.MEAN: meter.latency_ns / 1e9,
    }
    if server.model.load.timeout:
        totals[metrics.TIMEOUT_RATE] = (
            server.retrier.timed_out if server.retrier else meter.timeouts
        )
    if server.model.admission:
        totals[metrics.REJECTION_RATE] = server.ledger.rejected
    if server.model.has_step_timeouts:
        totals[metrics.ABORT_RATE] = server.ledger.aborted
    if server.retrier:
        totals[metrics.RETRY_RATE] = server.retrier.retried
    by_pool = defaultdict[str, float](float)
    for stage in stages:
        if stage.name:
            by_pool[metrics.QUEUE.of(stage.name)] += stage.queue_ns / 1e9
        if (goal_ns := stage.goal_ns) is not None:
            by_pool[metrics.GOAL.of(stage.name)] += goal_ns / 1e9
    totals |= by_pool
    for name, resource in server.resources.items():
        totals[metrics.WAITERS.of(name)] = resource.usage().waited_ns / 1e9
    return totals
