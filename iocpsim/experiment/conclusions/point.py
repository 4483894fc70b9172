"""One point, as findings describe it."""

import math
from collections.abc import Iterable
from dataclasses import replace

from iocpsim.experiment.findings.of_points import Standing, Storm, Stuck
from iocpsim.experiment.findings.parts import (
    Case,
    Goal,
    GoalResult,
    Interval,
    Level,
    Load,
    Recovery,
    Row,
)
from iocpsim.experiment.points import PointResult
from iocpsim.experiment.targets import FEW_FAILURES, Target, obstacle, ruling, targets_of
from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import DEADLOCKED, OVERLOADED
from iocpsim.scenario import THREADS, Point, Scenario, Source
from iocpsim.scenario.model.demand import Demand

_USUAL = (
    metrics.THROUGHPUT, metrics.GOODPUT, metrics.MEAN, metrics.P99, metrics.CPU, metrics.OVERHEAD,
    metrics.FAILED, metrics.BACKLOG, metrics.PAUSED, metrics.THROTTLED,
)  # fmt: skip


def case_of(scenario: Scenario, point: Point, *but: str) -> Case:
    return tuple(level_of(scenario, point, key) for key in scenario.swept if key not in but)


def level_of(scenario: Scenario, point: Point, key: str) -> Level:
    for pool in point.model.pools:
        if key == pool.key(THREADS):
            return Level(key, f"{pool.threads:,}", pool.policy.grows)
    index = scenario.swept[key]
    return Level(key, scenario.axes[index].labels[point.levels[index]])


def load_of(load: Source) -> Load:
    return Load(load.rate, load.clients, load.saturated, load.timed)


def goal_of(target: Target) -> Goal:
    return Goal(target.metric, target.value)


def interval_of(estimate: Estimate) -> Interval | None:
    if not math.isfinite(estimate.mean):
        return None
    return (
        Interval(*estimate) if math.isfinite(estimate.ci95) else Interval(estimate.mean, None, None)
    )


def figures_of(point: PointResult, columns: Iterable[Metric]) -> frozendict[str, float]:
    return frozendict({name: point[name].mean for name in columns if point[name].known})


def goal_results(point: PointResult) -> tuple[GoalResult, ...]:
    def result(target: Target) -> GoalResult:
        decisive = target.metric.unit == "s" and point.failed > (target.slower or FEW_FAILURES)
        estimate, failed = point.figure(target.metric), point.failed if decisive else None
        ends = (estimate.low, estimate.high) if not estimate.known and estimate.high > 0 else None
        return GoalResult(
            goal_of(target), target.ruling(point), interval_of(estimate), failed, ends
        )

    return tuple(map(result, targets_of(point.model)))


def row_of(point: PointResult, case: Case, extra: Iterable[Metric] = ()) -> Row:
    pool = point.model.front
    return Row(
        case,
        point.status,
        load_of(point.model.load),
        figures_of(point, (*_USUAL, *extra)),
        point.limited_by,
        sum(each.copies * each.least for each in point.model.pools),
        pool.port.concurrency if pool.policy.gated else None,
        ruling(point),
        recovery_of(point),
        obstacle(point),
    )


def standing(point: PointResult, row: Row) -> Standing:
    model, stuck, too_slow = point.model, None, None
    kinds = tuple(model.kinds) if len(model.kinds) > 1 else ()
    extra = [name.of(kind) for kind in kinds for name in (metrics.MEAN, metrics.P99)]
    if point.status == DEADLOCKED:
        first = min(point.typical, key=lambda run: run.columns[metrics.DEADLOCK_AT])
        after = first.columns[metrics.DEADLOCK_AT]
        stuck = Stuck(after, len(point.typical), len(point.outcomes), first.waits)
    own, timeout = Demand(model).in_each_phase[-1].total, model.load.timeout or math.inf
    if own > timeout and point[metrics.FAILED].mean > 0.1:
        too_slow = own / 1e9, timeout / 1e9
    storm = None if too_slow or stuck else _storm(point)
    row = replace(row, figures=row.figures | figures_of(point, extra))
    return Standing(row, goal_results(point), kinds, stuck, storm, too_slow)


def recovery_of(point: PointResult) -> Recovery | None:
    """Only of a load that has a last phase to recover in, after another."""
    load = point.model.load
    if point.status == DEADLOCKED or not load.on_until or len(load.stretches) < 2:
        return None
    every = [run.columns.get(metrics.RECOVERED, math.nan) for run in point.typical]
    times = tuple(time for time in every if not math.isnan(time))
    sent, retried, served = _at_the_end(point)
    down = 2 * len(times) <= len(every)
    return Recovery(down, times, len(every), down and served > 1.02 * (sent + retried))


def _storm(point: PointResult) -> Storm | None:
    load, wasted = point.model.load, point[metrics.WASTED].mean
    if load.on_until:
        sent, retried, served = _at_the_end(point)
    elif point.status == OVERLOADED:
        sent, served = load.rate, point[metrics.THROUGHPUT].mean
        retried = sent * (point[metrics.ATTEMPTS].mean - 1)
    else:
        return None
    is_a_storm = retried > 0.05 * sent and sent < served < sent + retried
    return Storm(sent, sent + retried, wasted) if is_a_storm else None


def _at_the_end(point: PointResult) -> list[float]:
    """The rates of first attempts, retries and answers, over the last tenth of the load."""
    course, end = point.course, (point.model.load.on_until or 0) / 1e9
    last = (course[metrics.TIME] > 0.9 * end) & (course[metrics.TIME] < end)
    names = (metrics.SENT, metrics.RETRY_RATE, metrics.THROUGHPUT)
    return [float(course[name][last].mean()) if name in course else 0 for name in names]
