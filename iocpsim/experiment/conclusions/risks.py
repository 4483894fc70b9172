"""What could go wrong with a server that works."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress

from iocpsim.experiment.dangers import (
    RUNS_TO_RULE_OUT,
    collapses,
    foreseen,
    is_fragile,
    rarest_ruled_out,
)
from iocpsim.experiment.execute.runner import Runner
from iocpsim.experiment.findings.of_points import (
    ColdStart,
    Collapses,
    DeadlockRisk,
    HoldCycle,
    JobsBehind,
    StallRisk,
    StillGrowing,
    StormRisk,
    Unseen,
)
from iocpsim.experiment.findings.parts import JOBS_BEHIND, Case, Finding
from iocpsim.experiment.points import PointResult
from iocpsim.experiment.rare import ENOUGH_SIGHTINGS
from iocpsim.experiment.replicate.risk import YEAR, Risk
from iocpsim.measure import metrics
from iocpsim.measure.outcome import DEADLOCKED, OK
from iocpsim.scenario import Model, Pool, ScenarioError, limits, trial
from iocpsim.scenario.model.demand import Demand
from iocpsim.scenario.model.hold_order import deadlocking_cycle

_FEW_MORE_CLIENTS = 2  # times as many
_EVENTS_TO_DEADLOCK = 200_000


def risks(points: Mapping[PointResult, Case], runner: Runner) -> Iterator[Finding]:
    working = {point: case for point, case in points.items() if point.status == OK}
    for point, case in working.items():
        yield from hold_cycle(point.model, case)
        for pool in point.model.pools:
            risk = Risk(point.model, pool)
            if found := by_chance(risk, pool, case):
                yield found
            elif risk and (more := _clients_that_deadlock(point.model, pool, runner)):
                clients = point.model.load.clients, more
                yield DeadlockRisk(case, pool.name, pool.most, clients=clients)
            elif point.model.load.saturated and risk.waits_for_tasks and not pool.policy.grows:
                yield DeadlockRisk(case, pool.name, pool.most)
        if foreseen(point.model) == JOBS_BEHIND:
            yield JobsBehind(case, Demand(point.model).too_small_for_its_jobs)
        if starts_badly(point):
            yield _cold_start(point, case)
    storms = {point: storm for point in working if (storm := _storm(point.model))}
    if storms:
        [only, *others] = set(storms.values())
        yield StormRisk(
            tuple(points[point] for point in storms), *((None, None) if others else only)
        )
    yield from _collapses(working)


def by_chance(risk: Risk, pool: Pool, case: Case = ()) -> DeadlockRisk | StallRisk | None:
    """What is expected to befall that pool within a year."""
    if (time := risk.mean_time(pool.most)) < YEAR:
        return DeadlockRisk(
            case, pool.name, pool.most, time, risk.safe_size, grows=pool.policy.grows
        )
    if (time := risk.time_to_stall) < YEAR:
        return StallRisk(case, pool.name, time, risk.stall_free_minimum)
    return None


def unsettled(point: PointResult, case: Case = ()) -> Iterator[Finding]:
    """Why the runs of a point were too short."""
    if point.still_growing:
        yield StillGrowing(case, point[metrics.THREADS_MAX].mean)
    elif not point.is_settled or point.hides(metrics.MEAN):
        rare, runs = point.rarities.worst(), len(point.outcomes)
        needed = math.ceil(runs * ENOUGH_SIGHTINGS / (rare.chance * point.requests))
        yield Unseen(
            case,
            rare.kind,
            rare.time,
            rare.together,
            1 / rare.chance,
            point.requests,
            min(1, rare.chance * rare.caught),
            needed if needed <= limits.REPLICATIONS else None,
            rare.interrupts,
        )


def hold_cycle(model: Model, case: Case = ()) -> Iterator[HoldCycle]:
    if cycle := deadlocking_cycle(model):
        yield HoldCycle(case, cycle.resources, cycle.requests)


def _collapses(points: Mapping[PointResult, Case]) -> Iterator[Collapses]:
    """Each point that did; or else the one that had the fewest chances to."""
    fragile = [point for point in points if is_fragile(point) and not foreseen(point.model)]
    fragile.sort(key=lambda point: len(point.outcomes))
    for point in [*filter(collapses, fragile)] or fragile[:1]:
        runs, count = len(point.outcomes), collapses(point)
        case = points[point] if count or len(fragile) == 1 else ()
        yield Collapses(case, count, runs, rarest_ruled_out(runs), RUNS_TO_RULE_OUT)


def starts_badly(point: PointResult) -> bool:
    """Whether a pool that grows is much slower from cold than it ever is once it has settled."""
    slower = point[metrics.COLD_LONGEST].mean > 1.5 * point[metrics.LONGEST].mean
    return slower and not point.model.load.saturated and point[metrics.CAUGHT_UP].mean > 0


def waits_for_itself(model: Model) -> bool:
    """Whether enough requests at once would deadlock a pool that cannot grow."""
    risks = (Risk(model, pool) for pool in model.pools if not pool.policy.grows)
    return any(risk or risk.waits_for_tasks for risk in risks)


def _clients_that_deadlock(model: Model, pool: Pool, runner: Runner) -> int | None:
    """A client for each thread, if that is not many more and the server then does deadlock."""
    if not model.load.clients < pool.most <= _FEW_MORE_CLIENTS * model.load.clients:
        return None
    with suppress(ScenarioError):  # such as phases of clients, which have no one number
        more = trial(model.within(_EVENTS_TO_DEADLOCK), {"load.clients": pool.most})
        [outcome] = runner.run([(more, 0)])
        return pool.most if outcome.status == DEADLOCKED else None
    return None


def _cold_start(point: PointResult, case: Case) -> ColdStart:
    pool = next(pool for pool in point.model.pools if pool.policy.grows)
    growing = point.still_growing
    size = point[(metrics.THREADS_MAX if growing else metrics.THREADS_MEAN).of(pool.name)].mean
    size /= pool.copies
    takes, longest = point[metrics.CAUGHT_UP].mean, point[metrics.COLD_LONGEST].mean
    return ColdStart(case, takes, longest, pool.least, size, growing)


def _storm(model: Model) -> tuple[float, float] | None:
    """The attempts a second if every request timed out, and the capacity, if that is less."""
    load = model.load
    rate = load.stretches[-1].last_rate if load.stretches else load.rate
    attempts = rate * (1 + min(load.retries, load.retry_budget))
    capacity = Demand(model).in_each_phase[-1].capacity if attempts > rate else math.inf
    return (attempts, capacity) if not model.admission and rate < capacity < attempts else None
