"""The exact values for a model that meets a formula's assumptions, switch cost aside."""

from iocpsim import theory
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.scenario import Model, Shortcut
from iocpsim.scenario.model.demand import Demand
from iocpsim.scenario.model.steps import Await, Block, Compute, Timed
from iocpsim.scenario.model.times import Exponential

_LARGEST_CHAIN = 20_000


def exact(model: Model) -> dict[Metric, float]:
    """Values by summary column, for as many columns as a formula gives."""
    if not model.allows(Shortcut.THEORY) or max(map(len, (model.sources, model.kinds))) > 1:
        return {}
    [kind], load = model.kinds.values(), model.load
    timed = [step for step in kind.steps if isinstance(step, Timed)]
    steps = [step for step in timed if step.time.moments.mean or not step.keeps_thread]
    if not steps:
        return {}
    if load.rate:
        return _open(model, steps, load.rate / 1e9) if load.rate < Demand(model).capacity else {}
    return _finite_source(model, steps) or _gate(model, steps)


def _servers(model: Model) -> int:
    return min(model.machine.cpus, model.front.threads, model.front.port.concurrency)


def _mean(steps: list[Timed], of: type[Timed]) -> float:
    return sum(step.time.moments.mean for step in steps if type(step) is of)


def _exponential(step: Timed) -> int:
    """Its mean, or 0 if its time has another shape."""
    return step.time.mean if isinstance(step.time, Exponential) else 0


def _open(model: Model, steps: list[Timed], rate: float) -> dict[Metric, float]:
    pool, shape = model.front, list(map(type, steps))
    total = sum(step.time.moments.mean for step in steps)
    bursts = {_exponential(step) for step in steps if step.computes}
    servers = _servers(model) if bursts else pool.threads
    # With more runnable threads than CPUs, the fast path lets a packet overtake older ones.
    in_order = min(pool.threads, pool.port.concurrency) <= servers or not bursts
    columns = {metrics.THROUGHPUT: rate * 1e9}
    if shape in ([Compute], [Block]) and _exponential(steps[0]):
        columns[metrics.MEAN] = theory.mmc_mean(servers, rate, total) / 1e9
        for column, percent in ((metrics.P50, 50), (metrics.P99, 99)) if in_order else ():
            latency = theory.mmc_percentile(servers, rate, total, percent)
            columns[column] = latency / 1e9
    elif set(shape) <= {Compute, Block} and (
        pool.threads == 1 or (set(shape) == {Compute} and servers == 1 and in_order)
    ):
        variance = sum(step.time.moments.variance for step in steps)
        columns[metrics.MEAN] = theory.mg1_mean(rate, total, variance) / 1e9
    elif _is_jackson_network(shape) and len(bursts) == 1 and (burst := bursts.pop()):
        visits = shape.count(Compute)
        at_cpus = visits * theory.mmc_mean(servers, visits * rate, burst)
        columns[metrics.MEAN] = (at_cpus + _mean(steps, Await)) / 1e9
    else:
        return {}
    return columns


def _is_jackson_network(shape: list[type[Timed]]) -> bool:
    """Single bursts between async waits, so that each visit to the port is one burst."""
    return shape == [Compute, *[Await, Compute] * (len(shape) // 2)]


def _finite_source(model: Model, steps: list[Timed]) -> dict[Metric, float]:
    load, shape = model.load, list(map(type, steps))
    think, burst = load.think.moments.mean, _exponential(steps[0])
    sources = load.clients or model.front.threads
    # With the burst first, overshoot computes nothing, so the gate acts just as the CPUs do.
    blocking = shape == [Compute, Block] and not think and sources <= model.front.threads
    if not burst or not (blocking or shape == [Compute]):
        return {}
    cpus = _servers(model)
    use = theory.finite_source_use(cpus, sources, (_mean(steps, Block) + think) / burst)
    columns = {metrics.THROUGHPUT: 1e9 * use * cpus / burst}
    if load.clients:
        columns[metrics.MEAN] = sources / columns[metrics.THROUGHPUT] - think / 1e9
    return columns


def _gate(model: Model, steps: list[Timed]) -> dict[Metric, float]:
    threads = model.front.threads
    limit = min(model.front.port.concurrency, threads)
    means = list(map(_exponential, steps))
    if (
        not model.load.saturated
        or list(map(type, steps)) != [Compute, Block, Compute]
        or not all(means)
        or threads > model.machine.cpus
        or limit * threads**2 > _LARGEST_CHAIN
    ):
        return {}
    chain = theory.gate(limit, threads, *means)
    return {
        metrics.THROUGHPUT: chain.throughput * 1e9,
        metrics.ACTIVE: chain.active_mean,
        metrics.OVER_LIMIT: chain.over_limit,
    }
