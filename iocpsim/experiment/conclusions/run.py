"""All that a run shows, in the order in which it matters."""

from collections.abc import Iterator
from dataclasses import replace

from iocpsim.experiment.advice.advisor import advise
from iocpsim.experiment.execute.runner import Runner
from iocpsim.experiment.findings.of_advice import Advice
from iocpsim.experiment.findings.of_fits import Distrust
from iocpsim.experiment.findings.of_points import (
    LatencyWithoutQueue,
    NothingFinished,
    NoWorkingSet,
    OneReplication,
    TooClose,
)
from iocpsim.experiment.findings.of_runs import Conclusions
from iocpsim.experiment.findings.of_sweeps import Choice, Comparison, GoalCount, PoolSizes
from iocpsim.experiment.findings.parts import MET, MISSED, UNDECIDED, UNTRUSTED, Aside, Finding, Row
from iocpsim.experiment.measured import Check
from iocpsim.experiment.points import PointResult, grouped, spread
from iocpsim.experiment.sweep import pool_sweeps
from iocpsim.experiment.targets import passes, ruling
from iocpsim.measure import metrics
from iocpsim.measure.outcome import OK
from iocpsim.scenario import CONCURRENCY, VARIANT, Scenario, limits

from . import logged, sweeps, trust
from .point import case_of, row_of, standing
from .risks import risks, unsettled

_MOST_AT_RISK = 12
_MOST_UNSETTLED = 2


def conclusions(
    scenario: Scenario, points: list[PointResult], checks: list[Check], runner: Runner, advice: bool
) -> Conclusions:
    pools, today = pool_sweeps(scenario, points, runner), todays(scenario, points)
    of_the_model = list(trust.findings(scenario, checks, runner))
    trusted = not any(isinstance(each, Distrust) for each in of_the_model)
    advice = advice and trusted
    rows = tuple(row_of(point, case_of(scenario, point.point)) for point in points)
    rows = rows if trusted else tuple(map(_distrusted, rows))
    cases = {point: row.case for point, row in zip(points, rows, strict=True)}
    own: list[Finding] = []
    if today:
        own = [standing(today, rows[points.index(today)])]
        own += advise(today, cases[today], scenario.pins(today.point), runner) if advice else ()
    swept = [*_goal_count(rows), *sweeps.findings(scenario, points, pools, today)]
    is_sound = any(isinstance(each, Advice) and each.is_sound for each in own)
    if (advice and own and not is_sound) or any(isinstance(each, Choice) for each in swept):
        swept = [Aside(each) if _is_about_a_pool(each) else each for each in swept]
    chosen = points
    if pools:
        chosen = [*filter(None, [today, *(sweep.enough for sweep in pools)])]
    elif today and VARIANT in scenario.swept:  # each variant, as it is today in all else
        chosen = next(g for g in grouped(points, scenario.swept[VARIANT]) if today in g)
    found = [
        *logged.findings(scenario, points, today),
        *(swept + own if is_sound or (swept and not advice) else own + swept),
        *risks({point: cases[point] for point in spread(chosen, _MOST_AT_RISK)}, runner),
        *_doubts(points, rows),
        *of_the_model,
    ]
    return Conclusions(tuple(found), rows, trusted and all(map(passes, points)))


def _distrusted(row: Row) -> Row:
    return replace(row, ruling=UNDECIDED, obstacle=UNTRUSTED) if row.ruling == MET else row


def todays(scenario: Scenario, points: list[PointResult]) -> PointResult | None:
    """The user's server as it is. A sweep under a saturated load, with no goal, is a lesson."""
    own = scenario.own_point
    if not own or (len(points) > 1 and own.model.load.saturated and not own.model.goals):
        return None
    return next(point for point in points if point.point is own)


def _is_about_a_pool(found: Finding) -> bool:
    """Advice, or the choice of a pool size with a concurrency value, says that better."""
    compares_values = isinstance(found, Comparison) and found.key == CONCURRENCY
    return compares_values or isinstance(found, PoolSizes)


def _goal_count(rows: tuple[Row, ...]) -> Iterator[GoalCount]:
    rulings = [row.ruling for row in rows]
    if len(rows) > 1 and any(rulings):
        met = tuple(row.case for row in rows if row.ruling == MET)
        yield GoalCount(met, rulings.count(MISSED), rulings.count(UNDECIDED))


def _doubts(points: list[PointResult], rows: tuple[Row, ...]) -> Iterator[Finding]:
    running = [point for point in points if point.status == OK]
    cases = {point: row.case for point, row in zip(points, rows, strict=True)}
    if close := [p for p in points if p.is_settled and ruling(p) == UNDECIDED]:
        more = min(4 * len(close[0].outcomes), limits.REPLICATIONS)
        yield TooClose(tuple(cases[point] for point in close), more)
    if any(len(point.outcomes) == 1 for point in points):
        yield OneReplication()
    yield from [*unsettled(point, cases[point]) for point in points][:_MOST_UNSETTLED]
    if any(not point[metrics.THROUGHPUT].mean for point in running):
        yield NothingFinished()
    if any(point.model.load.saturated for point in running):
        yield LatencyWithoutQueue()
    crowded = (
        p for p in running if p[metrics.THREADS_USED].mean > max(100, 8 * p.model.machine.cpus)
    )
    several = len({point.model.front.port.concurrency for point in points}) > 1
    if several and any(not point.model.machine.working_set for point in crowded):
        yield NoWorkingSet()
