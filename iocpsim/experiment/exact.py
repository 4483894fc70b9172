"""The exact values for a setup that meets a formula's assumptions, switch cost aside."""

from iocpsim import theory
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.scenario import Demand, Setup, Step

_LARGEST_CHAIN = 20_000
_FREE_IF_ZERO = ("cpu", "block")


def exact(setup: Setup) -> dict[Metric, float]:
    """Values by summary column, for as many columns as a formula gives."""
    machine, port, load = setup.machine, setup.port, setup.load
    [kind, *other_kinds] = setup.handler.values()
    steps = [
        step for step in kind.steps if step.form not in _FREE_IF_ZERO or step.time.moments.mean
    ]
    if (
        other_kinds
        or load.timed
        or load.spacing == "even"
        or setup.sheds
        or setup.pools
        or setup.pool.can.grows
        or port.batch > 1
        or any((port.dequeue_cost, machine.has_caches, machine.wake_boost))
        or not steps
        or not {step.form for step in steps} <= {"cpu", "block", "async"}
    ):
        return {}
    if load.rate:
        return _open(setup, steps, load.rate / 1e9) if load.rate < Demand(setup).capacity else {}
    return _finite_source(setup, steps) or _gate(setup, steps)


def _servers(setup: Setup) -> int:
    return min(setup.machine.cpus, setup.pool.threads, setup.port.concurrency)


def _mean(steps: list[Step], form: str) -> float:
    return sum(step.time.moments.mean for step in steps if step.form == form)


def _open(setup: Setup, steps: list[Step], rate: float) -> dict[Metric, float]:
    forms = [step.form for step in steps]
    total = sum(step.time.moments.mean for step in steps)
    bursts = {step.time.exponential for step in steps if step.form == "cpu"}
    servers = _servers(setup) if "cpu" in forms else setup.pool.threads
    # With more runnable threads than CPUs, the fast path lets a packet overtake older ones.
    in_order = min(setup.pool.threads, setup.port.concurrency) <= servers or "cpu" not in forms
    columns = {metrics.THROUGHPUT: rate * 1e9}
    if "async" not in forms and len(steps) == 1 and steps[0].time.exponential:
        columns[metrics.MEAN] = theory.mmc_mean(servers, rate, total) / 1e9
        for column, percent in ((metrics.P50, 50), (metrics.P99, 99)) if in_order else ():
            latency = theory.mmc_percentile(servers, rate, total, percent)
            columns[column] = latency / 1e9
    elif "async" not in forms and (
        setup.pool.threads == 1 or (set(forms) == {"cpu"} and servers == 1 and in_order)
    ):
        variance = sum(step.time.moments.variance for step in steps)
        columns[metrics.MEAN] = theory.mg1_mean(rate, total, variance) / 1e9
    elif _is_jackson_network(forms) and len(bursts) == 1 and (burst := bursts.pop()):
        visits = forms.count("cpu")
        at_cpus = visits * theory.mmc_mean(servers, visits * rate, burst)
        columns[metrics.MEAN] = (at_cpus + _mean(steps, "async")) / 1e9
    else:
        return {}
    return columns


def _is_jackson_network(forms: list[str]) -> bool:
    """Single bursts between async waits, so that each visit to the port is one burst."""
    return forms == ["cpu", *["async", "cpu"] * (len(forms) // 2)]


def _finite_source(setup: Setup, steps: list[Step]) -> dict[Metric, float]:
    load, forms = setup.load, [step.form for step in steps]
    think, burst = load.think.moments.mean, steps[0].time.exponential
    sources = load.clients or setup.pool.threads
    # With the burst first, overshoot computes nothing, so the gate acts just as the CPUs do.
    blocking = forms == ["cpu", "block"] and not think and sources <= setup.pool.threads
    if not burst or not (blocking or forms == ["cpu"]):
        return {}
    cpus = _servers(setup)
    use = theory.finite_source_use(cpus, sources, (_mean(steps, "block") + think) / burst)
    columns = {metrics.THROUGHPUT: 1e9 * use * cpus / burst}
    if load.clients:
        columns[metrics.MEAN] = sources / columns[metrics.THROUGHPUT] - think / 1e9
    return columns


def _gate(setup: Setup, steps: list[Step]) -> dict[Metric, float]:
    threads = setup.pool.threads
    limit = min(setup.port.concurrency, threads)
    means = [step.time.exponential or 0 for step in steps]
    if (
        not setup.load.saturated
        or [step.form for step in steps] != ["cpu", "block", "cpu"]
        or not all(means)
        or threads > setup.machine.cpus
        or limit * threads**2 > _LARGEST_CHAIN
    ):
        return {}
    chain = theory.gate(limit, threads, *means)
    return {
        metrics.THROUGHPUT: chain.throughput * 1e9,
        metrics.ACTIVE: chain.active_mean,
        metrics.OVER_LIMIT: chain.over_limit,
    }
