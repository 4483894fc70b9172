"""What the points of a sweep show, side by side."""

import math
from collections.abc import Iterator

from iocpsim.experiment.findings.of_sweeps import (
    Choice,
    Cliff,
    Comparison,
    PoolSize,
    PoolSizes,
    RuleOfThumb,
    Sized,
)
from iocpsim.experiment.findings.parts import Finding
from iocpsim.experiment.points import PointResult, grouped, spread
from iocpsim.measure import metrics
from iocpsim.measure.outcome import OK
from iocpsim.scenario import CONCURRENCY, THREADS, VARIANT, Scenario, Source
from iocpsim.scenario.model.demand import Demand

from . import comparing
from .point import case_of, level_of, row_of
from .pools import PoolSweep, best_pair, cached_sets, outgrows_the_cache
from .risks import waits_for_itself

_MOST_ROWS = 12
_MOST_COLUMNS = 4


def findings(
    scenario: Scenario, points: list[PointResult], pools: list[PoolSweep], today: PointResult | None
) -> Iterator[Finding]:
    if pools:
        yield from _pool_sizes(scenario, points, pools)
    has_intervals = all(len(point.outcomes) > 1 for point in points)
    if has_intervals and (CONCURRENCY in scenario.swept if pools else scenario.swept):
        yield from _comparisons(scenario, points, today)


def _pool_sizes(
    scenario: Scenario, points: list[PointResult], pools: list[PoolSweep]
) -> Iterator[Finding]:
    yield from _choices(scenario, points, pools)
    if any(sweep.cliff for sweep in pools):
        yield _cliff(scenario, pools)
    sizes = tuple(_pool_size(scenario, sweep) for sweep in pools)
    ratios = {f"{size.wait_ratio or 0:.3g}" for size in sizes if size.double and size.double.share}
    plain = all(Demand(s.largest.model).blocks and not s.largest.model.goals for s in pools)
    if len(ratios) == len(sizes) > 1 and plain and not any(size.endless for size in sizes):
        yield _rule_of_thumb(sorted(sizes, key=lambda size: size.wait_ratio or 0))
    else:
        others = scenario.swept.keys() - {pools[0].key, CONCURRENCY}
        cases = math.prod(len(scenario.axes[scenario.swept[key]].labels) for key in others)
        yield PoolSizes(sizes, cases)


def _pool_size(scenario: Scenario, sweep: PoolSweep) -> PoolSize:
    def sized(point: PointResult) -> Sized:
        share = sweep.share(point) if sweep.by_throughput and not sweep.endless else None
        return Sized(row_of(point, ()), sweep.pool(point).threads, sweep.is_enough(point), share)

    enough, ample = sweep.enough, sweep.ample
    return PoolSize(
        case_of(scenario, sweep.largest.point, sweep.key),
        sweep.name,
        sweep.pool(sweep.largest).policy.grows,
        tuple(map(sized, sweep.tried)),
        sized(enough) if enough else None,
        sized(sweep.double) if sweep.double else None,
        sized(ample) if ample and not enough and sweep.is_enough(ample) else None,
        sweep.endless,
        sweep.wait_ratio if math.isfinite(sweep.wait_ratio) else None,
        sweep.exact_fewest,
        bool(enough and waits_for_itself(enough.model)),
    )


def _rule_of_thumb(sizes: list[PoolSize]) -> RuleOfThumb:
    rulings = [(size.wait_ratio, size.double and size.double.is_enough) for size in sizes]
    holds = next((n for n, (_, enough) in enumerate(rulings) if not enough), len(rulings))
    fails = max((n + 1 for n, (_, enough) in enumerate(rulings) if enough is not False), default=0)
    return RuleOfThumb(
        tuple(sizes),
        rulings[holds - 1][0] if holds else None,
        rulings[fails][0] if fails < len(rulings) else None,
    )


def _choices(
    scenario: Scenario, points: list[PointResult], pools: list[PoolSweep]
) -> Iterator[Choice]:
    """For each server and load that was tried with several concurrency values."""
    servers: dict[object, list[PointResult]] = {}
    for point in points:
        model = point.model
        if not model.front.name and model.front.policy.gated:
            same = model.machine, model.sources, model.resources, model.admission, model.background
            servers.setdefault(same, []).append(point)
    for grid in spread(list(servers.values()), 3):
        ample = next((sweep.ample for sweep in pools if sweep.largest in grid), None)
        limits = {point.model.front.port.concurrency for point in grid}
        if len(limits) > 1 and (best := best_pair(grid, ample)):
            case = case_of(scenario, best.point, THREADS, CONCURRENCY)
            within = tuple(x for x in case if all(x in case_of(scenario, p.point) for p in grid))
            rest = tuple(level for level in case if level not in within)
            yield Choice(within, row_of(best, rest), best.model.machine.cpus)


def _cliff(scenario: Scenario, pools: list[PoolSweep]) -> Cliff:
    falls, spared = [], None
    for sweep in pools:
        last, case = sweep.largest, case_of(scenario, sweep.largest.point, sweep.key)
        if sweep.cliff:
            below, above = (sweep.pool(point).threads for point in sweep.cliff)
            falls.append((case, below, above, last[metrics.OVERHEAD].mean))
            room = int(cached_sets(last))
        elif sweep.is_enough(last) and not any(map(outgrows_the_cache, sweep.tried)):
            spared = spared or (case, sweep.pool(last).threads, last[metrics.THREADS_USED].mean)
    return Cliff(tuple(falls), room, spared)


def _comparisons(
    scenario: Scenario, points: list[PointResult], today: PointResult | None
) -> Iterator[Comparison]:
    """Along the key that the sweep is about: at today's other values, or else at their ends."""
    swept = scenario.swept
    named = [key for key in swept if isinstance(points[0].point.values[key], str)]
    key = next(each for each in (CONCURRENCY, VARIANT, *named, *reversed(swept)) if each in swept)
    candidates = points
    if THREADS in swept and key != THREADS:  # only a large pool lets the concurrency value matter
        sizes = grouped(points, swept[THREADS])
        candidates = [max(group, key=lambda p: p.model.front.threads) for group in sizes]
    every = grouped(candidates, swept[key])
    groups = [spread(g, _MOST_ROWS) for g in [g for g in every if today in g] or spread(every, 2)]
    for group in groups:
        yield _comparison(scenario, key, group)


def _comparison(scenario: Scenario, key: str, group: list[PointResult]) -> Comparison:
    def oddness(point: PointResult) -> tuple[bool, int]:
        beyond = point.model.front.port.concurrency - point.model.machine.cpus
        return beyond < 0, abs(beyond)

    best = comparing.best_of(group, min(group, key=oddness) if key == CONCURRENCY else group[0])
    changed = [comparing.changes(point, best) for point in group]
    columns = list(dict.fromkeys(each[n] for n in range(3) for each in changed if n < len(each)))
    felt = metrics.THROUGHPUT if best.model.load.closed else metrics.MEAN
    columns = list(dict.fromkeys([*columns[: _MOST_COLUMNS - 1], felt]))
    levels = {point: level_of(scenario, point.point, key) for point in group}
    ranked = best.status == OK and len({_sent(point.model.load) for point in group}) == 1
    worse = [point for point in group if ranked and comparing.rank(point, best) < 0]
    alike = [point for point in group if point is not best and point not in worse]
    return Comparison(
        key,
        case_of(scenario, best.point, key),
        tuple((levels[point], row_of(point, (), columns)) for point in group),
        tuple(columns),
        tuple(levels[point] for point in (best, *alike) if ranked),
        tuple(levels[point] for point in worse),
    )


def _sent(load: Source) -> object:
    timed = load.script, load.stretches, load.log
    return load.saturated, load.rate, load.clients, load.think, timed
