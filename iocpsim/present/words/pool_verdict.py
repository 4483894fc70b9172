"""The verdict on a sweep of the pool size: how many threads are enough, and whether 2x is."""

from collections.abc import Iterator

from iocpsim.experiment.findings.pools import PoolSweep, best_pair
from iocpsim.experiment.findings.symptoms import trouble
from iocpsim.experiment.points import PointResult, spread
from iocpsim.measure import metrics
from iocpsim.measure.outcome import DEADLOCKED, OK, OVERLOADED
from iocpsim.scenario import CONCURRENCY, THREADS, Scenario
from iocpsim.scenario.model.demand import POOL, of_pool

from . import diagnosis, wording
from .wording import capitalized, in_case, listed, percent


def sentences(scenario: Scenario, sweeps: list[PoolSweep]) -> Iterator[str]:
    ruled = [each for each in sweeps if each.by_throughput and each.double and not each.endless]
    ratios = {wording.number(sweep.wait_ratio) for sweep in ruled}
    plain = all(s.largest.demand.blocks and not s.largest.model.goals for s in ruled)
    if len(ratios) == len(sweeps) > 1 and plain:
        yield from _rule_of_thumb(sorted(ruled, key=lambda sweep: sweep.wait_ratio))
        return
    one_concurrency = len({sweep.pool(sweep.largest).port.concurrency for sweep in sweeps}) == 1
    for sweep in sweeps:
        skipped = (sweep.key, CONCURRENCY) if one_concurrency else (sweep.key,)
        case = wording.case(scenario, sweep.largest.point, *skipped)
        conclusion = in_case(case, _conclusion(sweep))
        rest = [f"{capitalized(said)}." for said in _reasons(sweep, len(sweeps) <= 2) if said]
        yield from [" ".join([f"{conclusion}.", *rest])] if case else [f"{conclusion}.", *rest]


def pairs(scenario: Scenario, points: list[PointResult], sweeps: list[PoolSweep]) -> Iterator[str]:
    """For a sweep of both the pool size and the concurrency value."""
    cases: dict[str, list[PointResult]] = {}
    for point in points:
        cases.setdefault(wording.case(scenario, point.point, THREADS, CONCURRENCY), []).append(
            point
        )
    for case, grid in spread(list(cases.items()), 3):
        ample = next((sweep.ample for sweep in sweeps if sweep.largest in grid), None)
        if best := best_pair(grid, ample):
            size = wording.pool_size(best.model.front)
            pair = f"{size} and {wording.setting(scenario, best.point, CONCURRENCY)}"
            cost = f"{percent(best[metrics.OVERHEAD].mean)} of the CPU time goes on switches"
            yield in_case(case, f"choose {pair}. Then {diagnosis.outcome(best)}; {cost}.")


def _rule_of_thumb(sweeps: list[PoolSweep]) -> Iterator[str]:
    ratio = {sweep: wording.number(sweep.wait_ratio) for sweep in sweeps}
    doubles = {sweep: sweep.double for sweep in sweeps if sweep.double}
    rulings: list[str] = []
    for ruling, word in ((True, "holds"), (None, "is too close to call"), (False, "falls short")):
        if found := [s for s, double in doubles.items() if s.is_enough(double) is ruling]:
            shares = listed([f"{s.share(doubles[s]):.0%}" for s in found])
            where = "at" if rulings else "where handlers wait"
            times = "" if rulings else " times as long as they compute"
            rulings.append(f"{word} {where} {listed([ratio[s] for s in found])}{times} ({shares})")
    yield (
        f"The 2x rule {'; it '.join(rulings)}. "
        "Those are shares of what the server could do with enough threads."
    )
    if any(s.is_enough(p) is False and p.limited_by == POOL for s, p in doubles.items()):
        yield "A waiting thread uses no CPU, so longer waits need more threads to fill the CPUs."
    sizes = []
    for sweep in sweeps:
        enough, fewest = sweep.enough, sweep.exact_fewest
        size = f"{sweep.pool(enough).threads:,}" if enough else "none"
        sizes.append(f"{size} at {ratio[sweep]}" + f" (theory: {fewest})" * bool(fewest))
    yield f"The smallest pool tried that reaches 95% is, by that ratio: {'; '.join(sizes)}."
    running = [point for sweep in sweeps for point in sweep.tried if point.status == OK]
    if overheads := [point[metrics.OVERHEAD].mean for point in running]:
        yield f"Switches take at most {percent(max(overheads))} of the CPU time, at any of them."


def _conclusion(sweep: PoolSweep) -> str:
    enough, best = sweep.enough, sweep.best
    if sweep.endless:
        return "no pool is enough: nothing else limits this load, so each thread adds throughput"
    if enough is None:
        if best.status != OK or not best[metrics.THROUGHPUT].mean:
            top = sweep.largest if best in sweep.tried else best
            none = f"no size of {sweep.name}" if sweep.name else "no pool"
            return f"{none} is enough: even with {_size(sweep, top)}, {diagnosis.outcome(top)}"
        close = [p for p in sweep.tried if sweep.is_enough(p) is None]
        none = "is surely enough" if close else "is enough"
        top = sweep.largest
        return f"no pool tried {none}: with {_size(sweep, top)}, {_fares(sweep, top)}"
    if enough[metrics.FAILED].mean > 0.01:
        return f"more than {_size(sweep, enough)} gains little, and yet {diagnosis.figures(enough)}"
    threads, fewest = sweep.pool(enough).threads, sweep.exact_fewest
    verb = "is" if threads == 1 or sweep.pool(enough).policy.grows else "are"
    theory = f" (theory: {fewest:,})" if fewest else ""
    return f"{_size(sweep, enough)} {verb} enough{theory}: {_fares(sweep, enough)}"


def _reasons(sweep: PoolSweep, at_length: bool) -> Iterator[str]:
    enough, best, double = sweep.enough, sweep.best, sweep.double
    smaller = sweep.tried[: sweep.tried.index(enough)] if enough else sweep.tried
    for status, fails in ((DEADLOCKED, "deadlocks"), (OVERLOADED, "cannot keep up")):
        sizes = [f"{sweep.pool(p).threads:,}" for p in sweep.tried if p.status == status]
        if sizes and (enough or (status == DEADLOCKED and best.status == OK)):
            what = "minimum" if sweep.pool(best).policy.grows else "pool"
            yield f"a {what} of {listed(sizes).replace(' and ', ' or ')} {fails}"
    running = [p for p in smaller if p.status == OK]
    lesser = double if double in running else next(iter(running), None)
    if enough and lesser:
        close = ", which is too close to call" * (sweep.is_enough(lesser) is None)
        rule = " (the 2x rule)" * (lesser is double)
        yield f"with {_size(sweep, lesser)}{rule}, {_fares(sweep, lesser)}{close}"
    explained = [p for p in smaller if p.status == DEADLOCKED][-1:] or [
        lesser or (smaller or [best])[-1]
    ]
    if best.status != OK or (enough and enough[metrics.FAILED].mean > 0.01):
        explained = [enough or (sweep.largest if best in sweep.tried else best)]
    elif enough is None and not sweep.endless:
        explained = [sweep.largest]
    if enough and sweep.is_enough(sweep.largest) is False:
        yield f"more do harm: with {_size(sweep, sweep.largest)}, {_fares(sweep, sweep.largest)}"
        explained = [sweep.largest]
    if at_length:
        [point] = explained
        yield (
            f"with {_size(sweep, point)}, {diagnosis.cause(point)}"
            if point is not lesser
            else diagnosis.cause(point)
        )
        if not (enough and trouble(point) == of_pool(POOL, sweep.name)):
            yield diagnosis.remedy(point)
        elif point.demand.blocks:
            yield f"use {_size(sweep, enough)}, or await the waits in place of blocking"
    if enough is None and best.status == OK and best not in sweep.tried:
        lifted = " and no lower maximum" * (
            sweep.pool(best).most != sweep.pool(sweep.largest).most
            and sweep.pool(best).policy.grows
        )
        yield f"for comparison, with {_size(sweep, best)}{lifted}, {_fares(sweep, best)}"


def _size(sweep: PoolSweep, point: PointResult) -> str:
    return wording.pool_size(sweep.pool(point))


def _fares(sweep: PoolSweep, point: PointResult) -> str:
    if point.status != OK:
        return diagnosis.outcome(point)
    if sweep.by_throughput:
        share = f", {sweep.share(point):.0%} of what it could" * (not sweep.endless)
        return f"the server does {diagnosis.value(point, metrics.THROUGHPUT)}{share}"
    if point[metrics.CAUGHT_UP].mean > 0:
        took = wording.time(point[metrics.CAUGHT_UP].mean)
        return f"{diagnosis.figures(point)}, after {took} to catch up"
    return diagnosis.figures(point)
