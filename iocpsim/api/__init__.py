"""The calls that simulate. Each joins an experiment to its presentation."""

from iocpsim.errors import InputError
from iocpsim.experiment import sweep, window
from iocpsim.experiment.execute.runner import OnProgress, running
from iocpsim.experiment.points import PointResult as PointResult
from iocpsim.experiment.search.sizing import answers
from iocpsim.kernel import Trace
from iocpsim.present.replay.recording import Recording
from iocpsim.present.results import Result, Sizing
from iocpsim.present.words import wording
from iocpsim.scenario import CONCURRENCY, THREADS, Scenario, as_scenario, parse_option_time
from iocpsim.server import Deadlock


def run(
    scenario: Scenario | str,
    *,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
    on_progress: OnProgress | None = None,
) -> Result:
    """Simulate every point, on all cores unless `jobs` or a Dask `cluster` address is given."""
    scenario = as_scenario(scenario)
    with running(jobs, cache, cluster, on_progress) as runner:
        points = sweep.simulate(scenario.points, runner)
        return Result(scenario, points, sweep.pool_sweeps(scenario, points, runner))


def size(
    scenario: Scenario | str,
    p99: str | None = None,
    *,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
    on_progress: OnProgress | None = None,
) -> Sizing:
    """Find the smallest pool that is enough, for each variant and each point of any other sweep.

    Enough is a latency of at most `p99`, such as "40ms". Without it, enough is to keep up with an
    arrival rate, to reach 95% of the best throughput or, if timed, to near the best latency.
    """
    p99_ns = None if p99 is None else parse_option_time("p99", p99)
    if p99_ns == 0:
        raise InputError("p99: 0 is no time at all; expected a latency, such as 40ms")
    scenario = as_scenario(scenario)
    views = [view for point in scenario.points for view in point.setup.by_pool]
    scenario = scenario.without_sweep_of(*{v.key(k) for v in views for k in (THREADS, CONCURRENCY)})
    points = [
        point
        for point in scenario.points
        if any(view.pool.can.reuses_threads for view in point.setup.by_pool)
    ]
    if not points:
        raise InputError("pool.policy is per_request, which has no pool to size")
    with running(jobs, cache, cluster, on_progress) as runner:
        found = [answers(scenario.describe(p), p.setup, runner, p99_ns) for p in points]
    return Sizing(scenario, [answer for each in found for answer in each])


def trace(
    source: Scenario | str | Trace,
    *,
    start: str | None = None,
    length: str | None = None,
    title: str = "",
) -> Recording:
    """Record the first point of a scenario, or view the `Trace` of a kernel program.

    `start` and `length` are times such as "5ms". With no length, a few dozen requests finish.
    """
    if isinstance(source, Trace):
        return Recording(source, title or "A kernel program")
    source = as_scenario(source)
    try:
        taken = window.record(source.points[0].setup, start, length)
    except Deadlock as deadlock:
        waits = wording.deadlock(deadlock.waits)
        raise InputError(f"start: the server deadlocks before then: {waits}") from None
    label = source.describe(source.points[0])
    return Recording(taken, title or (f"{source.name} ({label})" if label else source.name), source)
