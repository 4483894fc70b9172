"""Running every point of a scenario, and the ample pools that its own are judged against."""

from itertools import islice

from iocpsim.measure import metrics
from iocpsim.measure.outcome import OK
from iocpsim.scenario import CONCURRENCY, THREADS, Point, Scenario, ScenarioError, limits, trial
from iocpsim.scenario.spec.demand import POOL, of_pool

from .execute.runner import Runner
from .findings.pools import PoolSweep
from .points import PointResult, grouped, spread
from .search.pool_search import ample_size

MOST_POOL_SWEEPS = 12


def simulate(points: list[Point], runner: Runner) -> list[PointResult]:
    wanted = [(p.setup, number) for p in points for number in range(p.setup.run.replications)]
    outcomes = iter(runner.run(wanted))
    return [PointResult(p, list(islice(outcomes, p.setup.run.replications))) for p in points]


def pool_sweeps(scenario: Scenario, results: list[PointResult], runner: Runner) -> list[PoolSweep]:
    """The points that differ only in their pool size, at the usual concurrency value if tried."""
    views = (view for point in results for view in point.setup.by_pool)
    names = {view.key(THREADS): view.focus for view in views if view.key(THREADS) in scenario.swept}
    if not names:
        return []
    key = max(names, key=scenario.swept.__getitem__)
    focused = [p.focused(names[key]) for p in results if names[key] in (p.setup.pools or [""])]
    sized = [p for p in focused if p.setup.pool.can.reuses_threads]
    usual = [p for p in sized if p.setup.port.concurrency == p.setup.machine.cpus]
    chosen = usual if usual and CONCURRENCY in scenario.swept else sized
    groups = spread(grouped(chosen, scenario.swept[key]), MOST_POOL_SWEEPS)
    groups = [sorted(group, key=lambda p: p.setup.pool.threads) for group in groups]
    amples = [_ample(group) for group in groups]
    simulated = iter(simulate([point for point in amples if point], runner))
    return [
        PoolSweep(g, next(simulated) if ample else None)
        for g, ample in zip(groups, amples, strict=True)
    ]


def _ample(group: list[PointResult]) -> Point | None:
    """A pool that surely has enough threads, unless one of these has shown what that would do."""
    largest, setup = group[-1], group[-1].setup
    threads = ample_size(setup)
    if setup.load.clients and not (
        setup.sheds or any(step.parallel for step in largest.demand.steps)
    ):
        threads = min(threads, setup.load.clients + 1)
    if setup.load.saturated:
        uses = [metrics.CPU, *(metrics.USE.of(name) for name in setup.resources)]
        shown = any(point[use].mean > 0.995 for point in group for use in uses)
    else:
        shown = largest.status == OK and largest.delays.get(of_pool(POOL, setup.focus), 0) < 0.01
        shown = shown and largest.failed < 0.001
        shown = shown and largest[metrics.TIME_QUEUED].mean < 0.05 * largest[metrics.MEAN].mean
    if shown or not setup.pool.threads < threads <= limits.THREADS:
        return None
    changes = {setup.key(THREADS): threads}
    if setup.pool.can.grows:
        changes[setup.key("pool.max_threads")] = max(threads, setup.pool.most)
    try:
        return Point(trial(setup, changes), largest.point.levels, largest.point.values)
    except ScenarioError:  # it would pass a limit
        return None
