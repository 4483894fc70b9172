"""The machine and the load of a sweep, in one line."""

from collections.abc import Iterable, Sequence

from iocpsim.measure import metrics
from iocpsim.scenario import Load, Setup, format_time

from .wording import counted, quantity

_POLICIES = {"dotnet": ".NET's pool", "per_request": "a thread for each request"}


def in_a_line(setups: Sequence[Setup]) -> str:
    cpus = _range(setup.machine.cpus for setup in setups)
    kinds = dict.fromkeys(map(_kind, setups))
    pools = (_pools([setup for setup in setups if _kind(setup) == kind]) for kind in kinds)
    loads = [setup.load for setup in setups]
    forms = dict.fromkeys(load.form for load in loads)
    said = (_load([load for load in loads if load.form == form]) for form in forms)
    return f"{cpus} CPU{'s' * (cpus != '1')}; {', or '.join(pools)}; {', or '.join(said)}."


def _kind(setup: Setup) -> tuple[object, ...]:
    return setup.pool.policy, setup.pool.can.grows, *setup.pools


def _pools(setups: Sequence[Setup]) -> str:
    pool, sizes = setups[0].pool, _range(setup.pool.threads for setup in setups)
    if names := setups[0].pools:
        return f"the pools {', '.join(names)}"
    if not pool.can.reuses_threads:
        return _POLICIES[pool.policy]
    least = " with a minimum" * pool.can.grows
    return f"{_POLICIES.get(pool.policy, 'a pool')}{least} of {sizes} thread{'s' * (sizes != '1')}"


def _load(loads: Sequence[Load]) -> str:
    first = loads[0]
    lasting = f" for {_times(load.end for load in loads)}" * any(
        load.timed and load.end for load in loads
    )
    if first.saturated:
        return "a load that never lets the queue empty"
    if first.form == "clients":
        clients, thinking = (
            _range(load.clients or 0 for load in loads),
            _times(load.think.moments.mean for load in loads),
        )
        pause = f" that think for {thinking}{',' * bool(lasting)}" * (thinking != "0")
        return f"{clients} client{'s' * (clients != '1')}{pause}{lasting}"
    if first.form == "rate":
        rates = sorted(load.rate or 0 for load in loads)
        ends = dict.fromkeys(quantity(metrics.THROUGHPUT, rate) for rate in (rates[0], rates[-1]))
        return f"requests at {' to '.join(ends)}{lasting}"
    return (
        f"a load in {counted(len(first.phases), 'phase')}{lasting}"
        if first.phases
        else "a scripted load"
    )


def _times(times: Iterable[float]) -> str:
    values = sorted(times)
    return " to ".join(dict.fromkeys(format_time(ns / 1e9) for ns in (values[0], values[-1])))


def _range(counts: Iterable[int]) -> str:
    values = sorted(counts)
    return " to ".join(dict.fromkeys(f"{value:,}" for value in (values[0], values[-1])))
