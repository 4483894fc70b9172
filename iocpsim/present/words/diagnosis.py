"""One point in words: how it fares, why, and what would help. Sentences start in lower case."""

import math
from collections.abc import Iterator

import numpy as np

from iocpsim.experiment.findings import symptoms
from iocpsim.experiment.points import PointResult
from iocpsim.experiment.targets import FEW_FAILURES
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import DEADLOCKED, OVERLOADED
from iocpsim.scenario import Demand, limits
from iocpsim.scenario.model.demand import (
    ADMISSION,
    BATCH,
    CPUS,
    GATE,
    LOAD,
    POOL,
    located,
    of_pool,
    resource,
)

from . import wording
from .wording import percent

LET_IT_DRAIN = "a retry budget or a queue limit would let it drain"


def value(point: PointResult, name: Metric) -> str:
    """With its interval, where that is wide enough to matter."""
    estimate = point[name]
    if name.unit == "%":
        return percent(estimate.mean)
    wide = estimate.ci95 > 0.05 * estimate.mean and name.unit
    return wording.with_margin(name, estimate) if wide else wording.quantity(name, estimate.mean)


def label(point: PointResult, name: Metric) -> str:
    saturated = point.model.load.saturated and name.unit == "s"
    return wording.name_of(name).replace(
        "latency", "time after the dequeue" if saturated else "latency"
    )


def figures(point: PointResult, kind: str = "") -> str:
    """Such as "mean latency is 3 ms and p99 is 9 ms, and 2% of requests time out"."""
    mean, p99 = metrics.MEAN.of(kind), metrics.P99.of(kind)
    if not point[mean].known:
        return "its latency is not known"
    said = f"{label(point, mean)} is {value(point, mean)}"
    said += f" and p99 is {value(point, p99)}" * point[p99].known
    if not kind and point.model.sheds:
        failed = f"{percent(point.failed)} of requests fail"
        return f"{failed}, and for attempts that finish, {said}" if point.failed else said
    if not kind and (late := point[metrics.TIMEOUT_SHARE].mean) > 0:
        said += f", and {percent(late)} of requests time out"
    return said


def outcome(point: PointResult) -> str:
    load, served = point.model.load, value(point, metrics.THROUGHPUT)
    offered = wording.quantity(metrics.THROUGHPUT, load.rate)
    if point.status == DEADLOCKED:
        when = wording.time(min(run.columns[metrics.DEADLOCK_AT] for run in point.typical))
        runs = f"{len(point.typical)} of {len(point.outcomes)} replications"
        return f"the server deadlocks in {runs}, the first after {when}"
    if point.status == OVERLOADED and load.timed:
        return f"the server is still falling behind when the load stops: {figures(point)}"
    if point[metrics.BACKLOG].known:
        run = point.typical[0].columns
        after = wording.time(run[metrics.WARMUP] + run[metrics.DURATION])
        load_is, served = (
            offered if load.rate else "its clients",
            served + ", retries included" * bool(load.retries),
        )
        return (
            f"the server never catches up with {load_is} for good: after {after} it finishes "
            f"{served}, and {wording.number(run[metrics.BACKLOG])} requests wait"
        )
    if point.status == OVERLOADED:
        short = point[metrics.THROUGHPUT].mean < load.rate
        can = (
            f"it can serve only {served}" if short else f"at most {served} leaves nothing to spare"
        )
        return f"the server is overloaded: {offered} arrive, and {can}"
    if load.rate and not load.timed:
        if point.failed > FEW_FAILURES:
            return f"the server does {served} of {offered}: {figures(point)}"
        return f"the server keeps up with {offered}: {figures(point)}"
    while_on = " while the load is on" * bool(load.on_until)
    if load.gives_up:
        served = f"{value(point, metrics.GOODPUT)} in time"
    return f"the server does {served}{while_on}: {figures(point)}"


def cold_start(point: PointResult) -> Iterator[str]:
    if (after := point[metrics.CAUGHT_UP].mean) > 0:
        pool = next(pool for pool in point.model.pools if pool.policy.grows)
        worst = wording.quantity(metrics.MEAN, point[metrics.COLD_LONGEST].mean)
        settled = f"settles at about {point[metrics.THREADS_MEAN.of(pool.name)].mean:,.0f} threads"
        if any(run.still_growing for run in point.typical):
            settled = (
                f"is still growing at {point[metrics.THREADS_MAX.of(pool.name)].mean:,.0f} threads"
            )
        if symptoms.starts_badly(point):
            yield (
                f"from cold it first takes {wording.time(after)} to catch up, in which requests "
                f"take up to {worst}, while the pool grows from {pool.least:,} and "
                f"{settled}. {wording.capitalized(remedy(point, of_pool(POOL, pool.name)))}"
            )
        elif point[metrics.THREADS_MEAN.of(pool.name)].mean > pool.least + 1.5:
            yield f"from cold the pool grows for {wording.time(after)}, and {settled}"


def cause(point: PointResult) -> str:
    limit, busy = symptoms.trouble(point), percent(point[metrics.CPU].mean)
    if point.status == DEADLOCKED:
        return wording.deadlock(point.typical[0].waits)
    if slowest := symptoms.outlasts_the_timeout(point):
        timeout = wording.time((point.model.load.timeout or 0) / 1e9)
        return f"the steps themselves take {wording.time(slowest)}, and the timeout is {timeout}"
    if limit == LOAD and point[metrics.TIMEOUT_SHARE].mean > 0.01:
        return f"those that time out are slow in their own steps: the CPUs are {busy} busy"
    if limit == LOAD:
        return f"the load is the only limit: requests wait little, and the CPUs are {busy} busy"
    said = f"the limit is {limit}"
    if not point.model.load.saturated and (share := point.delays.get(limit, 0)) >= 0.2:
        # Tasks also queue for a thread because of what the threads themselves wait for.
        queued = point[metrics.TIME_QUEUED].mean > (1 - share / 2) * point[metrics.MEAN].mean
        behind = queued and located(limit, point.model)[0] not in (POOL, GATE, BATCH)
        how = "queueing caused by" if behind else "the wait for"
        said = f"{percent(share)} of the mean latency is {how} {limit}"
    return f"{said}{_evidence(point, limit, busy)}"


def _evidence(point: PointResult, limit: str, busy: str) -> str:
    model = point.model
    limit, pool = located(limit, model)
    if limit == ADMISSION:
        rejected = percent(point[metrics.REJECTED].mean)
        return f", which rejects {rejected} of attempts with the CPUs {busy} busy"
    if limit == CPUS:
        if full := _when_full(point):
            return f", which are full {full}"
        wastes = {metrics.OVERHEAD: "switches", metrics.SPINNING: "spinning"}
        return f", which are {busy} busy" + "".join(
            f", {percent(point[name].mean)} with {what}"
            for name, what in wastes.items()
            if point[name].mean > 0.05
        )
    if limit == POOL and not pool.policy.grows:
        return f": its threads are all taken, with the CPUs {busy} busy"
    if limit == POOL:
        reached = point[metrics.THREADS_MAX.of(pool.name)].mean
        if reached < min(pool.least + 1, pool.most):
            return f", which does not grow past its minimum of {wording.threads(pool.least)}"
        if reached >= pool.most:
            return f", which is at its maximum of {wording.threads(pool.most)}"
        return (
            f", which starves as it grows from {pool.least:,} to {wording.threads(round(reached))}"
        )
    if limit == GATE:
        return f": it lets {pool.port.concurrency:,} of {model.machine.cpus:,} CPUs work"
    if limit == BATCH:
        return f": one thread takes up to {pool.port.batch:,} packets, while others are free"
    name = next(name for name in model.resources if resource(name) == limit)
    return f", which is {percent(point[metrics.USE.of(name)].mean)} in use"


def _when_full(point: PointResult) -> str:
    course = point.course
    times = course.get(metrics.TIME, np.array([]))[course.get(metrics.CPU, np.array([])) > 0.95]
    if not len(times) or point[metrics.CPU].mean > 0.95:
        return ""
    first, last = wording.time(times[0]), wording.time(times[-1])
    return f"at about {first}" if first == last else f"between {first} and {last}"


def remedy(point: PointResult, limit: str = "") -> str:
    model = point.model
    limit, pool = located(limit or symptoms.trouble(point), model)
    or_await = ", or await the waits in place of blocking" * point.demand.blocks
    if point.status == DEADLOCKED:
        waits = point.typical[0].waits
        if waits and waits["holders"]:
            return "take the resources in one order, and no more of them than there are"
        more = f", or keep more threads than the {model.load.clients} clients" * bool(
            model.load.clients and not model.load.gives_up
        )
        return f"await in place of blocking{more}"
    if symptoms.outlasts_the_timeout(point):
        return "no pool can help; shorten the steps, or raise the timeout"
    storms = symptoms.retries_keep_it_down(point) and point[metrics.ATTEMPTS].mean > 1.5
    if storms and not model.admission and model.load.rate < point.demand.capacity:
        return LET_IT_DRAIN
    if limit == CPUS and not pool.policy.reuses_threads and pool.create_cost:
        return "a pool would save the CPU time that creating threads takes"
    if limit == CPUS and point[metrics.SPINNING].mean > 0.1:
        return "much of that is a wait for a lock; hold it for less time, or spin less"
    outgrown = symptoms.outgrows_the_cache(point)
    if limit == CPUS and outgrown and point[metrics.CACHE_OVERHEAD].mean > 0.05:
        return "fewer threads in use would stay in the shared cache"
    if limit == CPUS and point[metrics.OVERHEAD].mean > 0.1:
        return "fewer switches would help, as would more CPUs"
    if limit == CPUS and not model.load.saturated and symptoms.long_bursts_fill_the_gate(point):
        return "a higher concurrency value, and threads to use it, would let short requests past"
    closed = model.load.saturated or model.load.clients
    if limit == CPUS and closed and 0.8 < (busy := point[metrics.CPU].mean) < 0.98:
        gain = f"add at most {percent(1 / busy - 1)} to throughput"
        return f"more threads could {gain}; more CPUs, or less work for each request, would do more"
    if limit == CPUS:
        return "more threads cannot help; more CPUs, or less work for each request, would"
    if limit == POOL and not pool.policy.grows:
        return f"add threads{f' to {pool.name}' * bool(pool.name)}{or_await}"
    if limit == POOL:
        wanted = symptoms.roomy_minimum(model, pool)
        if wanted > pool.most or not pool.policy.reuses_threads:
            kept = wording.number(Demand(model, {pool.name: limits.THREADS}).busy_threads(pool))
            return f"raise max_threads well above the {kept} that the load keeps busy{or_await}"
        return f"raise the minimum{f' to about {wanted:,}' * (wanted > pool.least)}{or_await}"
    return {
        LOAD: "",
        ADMISSION: "admit more, at the price of longer waits",
        GATE: f"raise it to the CPU count, {model.machine.cpus:,}",
        BATCH: "use a smaller batch",
    }.get(limit, "more threads cannot help; hold it for less time, or give it more slots")


def storm(point: PointResult) -> Iterator[str]:
    """For a steady load that has collapsed."""
    if symptoms.retries_keep_it_down(point):
        yield (
            f"retries keep it down: each request is sent {point[metrics.ATTEMPTS].mean:.1f} times, "
            f"and {percent(point[metrics.WASTED].mean)} of what it finishes is for clients "
            "that have gone"
        )


def explanation(point: PointResult) -> list[str]:
    """The cause and the remedy, as sentences."""
    return [f"{wording.capitalized(said)}." for said in (cause(point), remedy(point)) if said]


def shortage(demand: Demand, limit: str) -> str:
    """For a rate that the demands alone show to be too high."""
    need = demand.needs[limit]
    wanted = wording.number(need.use(demand.model.load.rate or math.nan) * need.units)
    plain, _ = located(limit, demand.model)
    units = {CPUS: "CPUs", POOL: "threads", GATE: "CPUs"}.get(plain, "slots")
    limit = f"the maximum of {limit}" if plain == POOL else limit
    return f"the limit is {limit}: the load keeps {wanted} {units} busy, and it has {need.units:,}"
