"""The machine and the load of a sweep, in one line."""

from collections.abc import Iterable, Sequence

from iocpsim.measure import metrics
from iocpsim.scenario import Model, Source, format_time

from .wording import counted, number, quantity

_POLICIES = {
    "dotnet": ".NET's pool",
    "framework": ".NET Framework's pool",
    "per_request": "a thread for each request",
}


def in_a_line(models: Sequence[Model]) -> str:
    cpus = _range(model.machine.cpus for model in models)
    kinds = dict.fromkeys(map(_kind, models))
    pools = (_pools([model for model in models if _kind(model) == kind]) for kind in kinds)
    loads = [model.load for model in models]
    forms = dict.fromkeys(_form(load) for load in loads)
    said = (_load([load for load in loads if _form(load) == form]) for form in forms)
    machine = "1 CPU" if cpus == "1" else f"{cpus} CPUs"
    quotas = sorted({model.machine.quota.cpus for model in models if model.machine.quota})
    if quotas and all(model.machine.quota for model in models):
        machine += (
            f" under a quota of {' to '.join(dict.fromkeys(map(number, quotas[:1] + quotas[-1:])))}"
        )
    return f"We simulated {machine} and {', or '.join(pools)}, with {', or '.join(said)}."


def _kind(model: Model) -> tuple[object, ...]:
    return model.front.policy, model.front.copies > 1, *(pool.name for pool in model.pools)


def _pools(models: Sequence[Model]) -> str:
    pool, sizes = models[0].front, _range(model.front.threads for model in models)
    if pool.name:
        names = (x.name + f" ({x.copies:,} copies)" * (x.copies > 1) for x in models[0].pools)
        return f"the pools {', '.join(names)}"
    if not pool.policy.reuses_threads:
        return _POLICIES[pool.policy.name]
    least = " with a minimum" * pool.policy.grows
    name = _POLICIES.get(pool.policy.name, "a pool")
    if (copies := _range(model.front.copies for model in models)) != "1":
        name = f"{copies} copies of {name}"
    return f"{name}{least} of {sizes} thread{'s' * (sizes != '1')}"


def _form(load: Source) -> str:
    if load.log:
        return "log"
    if load.saturated or load.script or len(load.stretches) > 1:
        return "saturated" if load.saturated else "script" if load.script else "phases"
    return "rate" if load.rate else "clients" if load.clients else "phases"


def _load(loads: Sequence[Source]) -> str:
    first = loads[0]
    lasting = f" for {_times(load.end for load in loads)}" * any(
        load.timed and load.end for load in loads
    )
    if first.saturated:
        return "a load that never lets the queue empty"
    if logs := [load.log for load in loads if load.log]:
        scales = sorted(log.scale for log in logs)
        times = " to ".join(dict.fromkeys(map(number, (scales[0], scales[-1]))))
        return (
            f"{times} times " * (times != "1") + f"the {_range(map(len, logs))} requests that "
            f"the log has in {_times(load.end for load in loads)} from {logs[0].start:%T}"
        )
    if _form(first) == "clients":
        clients, thinking = (
            _range(load.clients or 0 for load in loads),
            _times(load.think.moments.mean for load in loads),
        )
        pause = f" that think for {thinking}{',' * bool(lasting)}" * (thinking != "0")
        return f"{clients} client{'s' * (clients != '1')}{pause}{lasting}"
    if _form(first) == "rate":
        rates = sorted(load.rate or 0 for load in loads)
        ends = dict.fromkeys(quantity(metrics.THROUGHPUT, rate) for rate in (rates[0], rates[-1]))
        return f"requests at {' to '.join(ends)}{lasting}"
    return (
        f"a load in {counted(len(first.stretches), 'phase')}{lasting}"
        if first.stretches
        else "a scripted load"
    )


def _times(times: Iterable[float]) -> str:
    values = sorted(times)
    return " to ".join(dict.fromkeys(format_time(ns / 1e9) for ns in (values[0], values[-1])))


def _range(counts: Iterable[int]) -> str:
    values = sorted(counts)
    return " to ".join(dict.fromkeys(f"{value:,}" for value in (values[0], values[-1])))
