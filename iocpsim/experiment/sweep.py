"""Running every point of a scenario, and the ample pools that its own are judged against."""

from iocpsim.measure import metrics
from iocpsim.measure.outcome import OK
from iocpsim.scenario import (
    CONCURRENCY,
    THREADS,
    Point,
    Pool,
    Scenario,
    ScenarioError,
    limits,
    trial,
)
from iocpsim.scenario.model.demand import Demand

from .conclusions.pools import PoolSweep
from .execute.runner import Runner
from .points import PointResult, grouped, spread
from .search.sizing import ample_size
from .simulate import simulate

MOST_POOL_SWEEPS = 12


def pool_sweeps(scenario: Scenario, results: list[PointResult], runner: Runner) -> list[PoolSweep]:
    """The points that differ only in their pool size, at the usual concurrency value if tried."""
    names = {pool.key(THREADS): pool.name for point in results for pool in point.model.pools}
    if not (keys := names.keys() & scenario.swept):
        return []
    name = names[key := max(keys, key=scenario.swept.__getitem__)]
    pools = {p: pool for p in results for pool in p.model.pools if pool.name == name}
    sized = [p for p, pool in pools.items() if pool.policy.reuses_threads]
    usual = [p for p in sized if pools[p].port.concurrency == p.model.machine.cpus]
    chosen = usual if usual and CONCURRENCY in scenario.swept else sized
    groups = spread(grouped(chosen, scenario.swept[key]), MOST_POOL_SWEEPS)
    groups = [sorted(group, key=lambda p: pools[p].threads) for group in groups]
    amples = [_ample(group, pools[group[-1]]) for group in groups]
    simulated = iter(simulate([point for point in amples if point], runner))
    return [
        PoolSweep(g, next(simulated) if ample else None, name)
        for g, ample in zip(groups, amples, strict=True)
    ]


def _ample(group: list[PointResult], pool: Pool) -> Point | None:
    """A pool that surely has enough threads, unless one of these has shown what that would do."""
    largest, model = group[-1], group[-1].model
    threads = ample_size(model, pool)
    if model.load.clients and not (
        model.sheds or any(step.branches for step in Demand(model).steps)
    ):
        threads = min(threads, model.load.clients + 1)
    if model.load.saturated:
        uses = [metrics.CPU, *(metrics.USE.of(name) for name in model.resources)]
        shown = any(point[use].mean > 0.995 for point in group for use in uses)
    else:
        shown = largest.status == OK and largest.failed < 0.001
        shown = shown and largest[metrics.TIME_QUEUED].mean < 0.05 * largest[metrics.MEAN].mean
    if shown or not pool.threads < threads <= limits.THREADS:
        return None
    changes = {pool.key(THREADS): threads}
    if pool.policy.grows:
        changes[pool.key("pool.max_threads")] = max(threads, pool.most)
    try:
        return Point(trial(model, changes), largest.point.levels, largest.point.values)
    except ScenarioError:  # it would pass a limit
        return None
