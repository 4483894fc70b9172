"""What a search found, with the evidence for it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from iocpsim.experiment.dangers import foreseen
from iocpsim.experiment.execute.runner import Runner
from iocpsim.experiment.findings.of_points import HoldCycle
from iocpsim.experiment.findings.of_searches import (
    Answer,
    KeyAnswer,
    OutOfReach,
    PoolAnswer,
    RuledOut,
    Shortage,
    Tried,
    Unsafe,
)
from iocpsim.experiment.findings.parts import DEADLOCK, MISSED, STALL, Finding, Level
from iocpsim.experiment.points import PointResult
from iocpsim.experiment.replicate.risk import YEAR, Risk
from iocpsim.experiment.search.bounds import at_best, over_capacity
from iocpsim.experiment.search.criteria import near_factor
from iocpsim.experiment.search.reach import Reach
from iocpsim.experiment.search.sizing import Setting, Sized
from iocpsim.experiment.search.trials import Trials
from iocpsim.experiment.targets import obstacle, passes, ruling, targets_of, tightest
from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.outcome import OK, OVERLOADED
from iocpsim.scenario.model.capacities import CPUS, GATE, POOL, PORT_LOCK, of_pool
from iocpsim.scenario.model.demand import Demand
from iocpsim.scenario.model.interruptions import QUOTA

from . import comparing
from .point import goal_of, goal_results, interval_of
from .risks import by_chance, hold_cycle, risks, unsettled


def answer(found: Sized | Reach, runner: Runner) -> Answer:
    return _of_pool(found, runner) if isinstance(found, Sized) else _of_key(found, runner)


def _of_pool(sized: Sized, runner: Runner) -> PoolAnswer:
    trials, pool, found = sized.trials, sized.pool, sized.setting

    def tried(setting: Setting) -> Tried:
        point = _evidence(trials, setting)
        in_full = point is trials.in_full.get(setting)
        estimate = point.figure(trials.column) if in_full else trials.estimate(setting)
        row = _tried(trials, setting, setting.threads, point, estimate)
        lasts = math.inf if pool.policy.grows else sized.risk.mean_time(setting.threads)
        row = replace(row, concurrency=setting.concurrency)
        if lasts < YEAR:
            row = replace(row, deadlocks_after=lasts)
        if row.status != OK:
            return row
        if sized.relative:
            ours, best = (trials.values(each, trials.column) for each in (setting, sized.best))
            share = sum(ours[: len(best)]) / (sum(best[: len(ours)]) or math.inf)
            return replace(row, of_the_best=share if math.isfinite(share) else None)
        return replace(row, queued=interval_of(point[metrics.TIME_QUEUED]))

    rows = {setting: tried(setting) for setting in sorted({*trials.outcomes, *trials.in_full})}
    nearest = None if found or not rows else sized.falls_short or sized.best
    shown = _evidence(trials, at) if (at := found or nearest) else None
    fewer = found._replace(threads=found.threads - 1) if found and not sized.brink else None
    cycles = filter(None, [sized.cycle])
    dangers: list[Finding] = [HoldCycle((), x.resources, x.requests, bool(found)) for x in cycles]
    if not rows:
        largest = trials.model_at(sized.best)
        dangers += filter(None, (by_chance(Risk(largest, each), each) for each in largest.pools))
    return PoolAnswer(
        label=sized.label,
        key=sized.key,
        value=found and found.threads,
        goals=tuple(map(goal_of, (*sized.goals, *sized.also))),
        column=trials.column,
        threshold=sized.threshold if math.isfinite(sized.threshold) else 0,
        trials=tuple(rows.values()),
        requests_simulated=trials.requests_simulated,
        ruled_out=None
        if rows
        else _ruled_out(sized.demand) or Unsafe(STALL if pool.grows_slowly else DEADLOCK),
        nearest=nearest and rows[nearest],
        fullest=_fullest(shown),
        risks=(*dangers, *_risks(shown, bool(found), runner)),
        pool=pool.name,
        policy=pool.policy.name,
        is_a_minimum=pool.policy.grows,
        is_the_default=pool.policy.keeps_one_per_cpu and sized.value == pool.processors,
        usual=sized.usual if pool.policy.gated else None,
        near_best=near_factor(trials.column) if sized.relative else None,
        failures_first=trials.model.sheds and any(row.failed for row in rows.values()),
        from_cold=sized.from_cold,
        found=found and rows[found],
        one_fewer=fewer and rows.get(fewer),
        rules=frozendict({name: rows[setting] for name, setting in sized.rules.items()}),
        brink=sized.brink and rows[sized.brink],
        bare=sized.bare and rows[sized.bare],
        set_by_a_stall=1 < sized.stall_free == sized.value,
        can_deadlock=bool(sized.risk and found and sized.risk.is_possible(found.threads))
        and not pool.policy.grows,
        copies=pool.copies,
    )


def _of_key(reach: Reach, runner: Runner) -> KeyAnswer:
    trials, knob = reach.trials, reach.knob
    points = {x: _evidence(trials, x) for x in sorted({*trials.outcomes, *trials.in_full})}
    column, threshold = metrics.MEAN, 0.0
    if reach.targets and points:  # the goal that is nearest to being missed
        edge = next(x for x in (reach.beyond, reach.value, *points) if x in points)
        column, threshold = tightest(reach.targets, points[edge])

    def tried(value: float) -> Tried:
        if value in points:
            row = _tried(trials, value, value, points[value], points[value].figure(column))
        else:
            model = trials.model_at(value)
            status = OVERLOADED if over_capacity(Demand(model)) else OK
            row = Tried(value, None, status, 0, None, obstacle=foreseen(model))
        return replace(row, meets=reach.passed[value])

    rows = {value: tried(value) for value in sorted(reach.passed)}
    shown, nearest, ruled_out = points.get(reach.value or -1), None, None
    if reach.value is None and points:
        shown = comparing.best_of(list(points.values()), next(iter(points.values())))
        nearest = next(rows[value] for value, point in points.items() if point is shown)
    elif reach.value is None:
        ruled_out = _ruled_out(min((Demand(trials.model_at(x)) for x in rows), key=_strain))
    elif reach.beyond and reach.beyond not in points:
        ruled_out = _ruled_out(Demand(trials.model_at(reach.beyond)))
    unsafe = reach.beyond or reach.value or min(rows)
    case = (Level(knob.key, f"{unsafe:g}"),) if reach.value else ()
    return KeyAnswer(
        label=reach.label,
        key=knob.key,
        value=reach.value,
        goals=tuple(map(goal_of, reach.targets)),
        column=column,
        threshold=threshold,
        trials=tuple(rows.values()),
        requests_simulated=trials.requests_simulated,
        ruled_out=ruled_out,
        nearest=nearest,
        fullest=_fullest(shown),
        risks=(
            *hold_cycle(trials.model_at(unsafe), case),
            *_risks(shown, bool(reach.value), runner),
        ),
        unit=knob.unit,
        is_whole=knob.whole,
        is_a_mean=knob.is_random,
        beyond=reach.beyond,
        surely_misses=_surely_misses(reach, points),
        makes_no_difference=_makes_no_difference(reach, list(points.values())),
    )


def _evidence(trials: Trials[Any], setting: object) -> PointResult:
    """A full run is the better, unless the question is about a cold start and that run passed."""
    full = trials.in_full.get(setting)
    return full if full and not (trials.from_cold and passes(full)) else trials.result(setting)


def _tried(
    trials: Trials[Any], setting: object, value: float, point: PointResult, estimate: Estimate
) -> Tried:
    status = point.status if setting in trials.in_full else trials.failure(setting) or OK
    return Tried(
        value,
        None,
        status,
        len(point.outcomes),
        interval_of(estimate),
        goal_results(point),
        failed=point.failed,
        obstacle=obstacle(point),
    )


def _risks(point: PointResult | None, is_the_answer: bool, runner: Runner) -> Iterator[Finding]:
    if point:
        yield from risks({point: ()}, runner) if is_the_answer else unsettled(point)


def _fullest(point: PointResult | None) -> tuple[tuple[str, float], ...]:
    if not point:
        return ()
    first = point.limited_by
    ranked = sorted(point.fullness.items(), key=lambda each: (each[0] != first, -each[1]))
    return tuple(ranked[:2])


def _ruled_out(demand: Demand) -> RuledOut | None:
    model, name = demand.model, demand.scarcest
    if over_capacity(demand):
        need, units = demand.needs[name], {CPUS: "CPUs", QUOTA: "CPUs"}
        for pool in model.pools:
            units |= {of_pool(POOL, pool.name): "threads", of_pool(GATE, pool.name): "CPUs"}
            units[of_pool(PORT_LOCK, pool.name)] = "locks"
        needed = need.use(model.load.rate) * need.units
        return Shortage(name, units.get(name, "slots"), needed, need.units)
    for target in targets_of(model):
        if (best := at_best(demand, target)) is not None:
            return OutOfReach(goal_of(target), best, name if best == demand.capacity else "")
    return Unsafe(danger) if (danger := foreseen(model)) else None


def _strain(demand: Demand) -> tuple[float, float]:
    bests = ((at_best(demand, target), target.value) for target in targets_of(demand.model))
    excess = demand.model.load.rate / demand.capacity if over_capacity(demand) else 0
    return excess, sum(abs(best - goal) for best, goal in bests if best is not None)


def _surely_misses(reach: Reach, points: dict[float, PointResult]) -> float | None:
    """The nearest value beyond the answer that does."""
    value, beyond = reach.value, reach.beyond
    if value is None or beyond is None or not reach.targets:
        return None
    further = (
        x for x, passed in reach.passed.items() if not passed and (x > value) == (beyond > value)
    )
    sure = (x for x in further if x not in points or ruling(points[x]) == MISSED)
    return min(sure, key=lambda x: abs(x - value), default=None)


def _makes_no_difference(reach: Reach, points: list[PointResult]) -> bool:
    if len(points) < max(2, len(reach.passed)):
        return False
    first, *others = points
    felt = {target.metric for target in reach.targets} | {metrics.THROUGHPUT, metrics.MEAN}
    return not any(
        p.status != first.status or felt & {*comparing.changes(p, first)} for p in others
    )
