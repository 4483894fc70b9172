"""What a sweep shows, in words. No two points are ranked that the noise cannot tell apart."""

from collections.abc import Iterator

from iocpsim.experiment.findings import latency_column
from iocpsim.experiment.points import PointResult, grouped, spread
from iocpsim.experiment.replicate import bottleneck
from iocpsim.measure import metrics
from iocpsim.measure.outcome import DEADLOCKED, OK, OVERLOADED
from iocpsim.scenario import CONCURRENCY, THREADS, VARIANT, Demand, Scenario

from . import pool_verdict, wording

_MOST_SENTENCES = 8


def verdict(scenario: Scenario, points: list[PointResult]) -> list[str]:
    if len(points) == 1:
        return [*_alone(points[0]), *_caveats(points)]
    swept = {axis.key: index for index, axis in enumerate(scenario.axes) if len(axis.labels) > 1}
    sentences: list[str] = []
    if THREADS in swept:
        usual = _at_the_cpu_count(points)
        groups = grouped(usual if CONCURRENCY in swept and usual else points, swept[THREADS])
        sentences += pool_verdict.sentences(scenario, spread(groups, 12))
        if len(groups) > 12:
            sentences.append(f"Those are 12 of {len(groups)} cases; the table has every point.")
    if THREADS not in swept or CONCURRENCY in swept:
        sentences += _comparisons(scenario, points, swept)
    deadlocked = [result for result in points if result.status == DEADLOCKED]
    for result in spread(deadlocked, 2):
        sentences.append(f"With {scenario.describe(result.point)}: {_deadlock(result)}")
    return [*sentences, *_caveats(points)]


def _alone(result: PointResult) -> Iterator[str]:
    throughput = wording.with_margin(metrics.THROUGHPUT, result[metrics.THROUGHPUT])
    if result.status == DEADLOCKED:
        yield f"The server is {_deadlock(result)}"
    elif result.status == OVERLOADED:
        offered = result.setup.load.rate or 0
        rate, why = wording.quantity(metrics.THROUGHPUT, offered), "The backlog grows without bound"
        if result[metrics.THROUGHPUT].mean > offered:
            why = "That is too close for the backlog to settle"
        yield (
            f"The server is overloaded: {rate} arrive, and its capacity is {throughput}, limited "
            f"by {result.limited_by}. {why}, so there is no latency."
        )
    else:
        yield f"Throughput is {throughput}, limited by {result.limited_by}."
        kinds = dict.fromkeys(("", *result.setup.handler))
        topics = [[metrics.MEAN.of(kind), metrics.P99.of(kind)] for kind in kinds]
        topics += [
            [metrics.USE.of(name), metrics.SLOT_WAIT.of(name)] for name in result.setup.resources
        ]
        for columns in [*topics, [metrics.TIMEOUT_SHARE], [metrics.THREADS_USED, metrics.SWITCHES]]:
            facts = [
                f"{wording.name_of(column)} {wording.with_margin(column, result[column])}"
                for column in columns
                if result[column].known
            ]
            if facts:
                yield wording.capitalized("; ".join(facts)) + "."


def _deadlock(result: PointResult) -> str:
    first = result.typical[0]
    when = wording.quantity(metrics.DEADLOCK_AT, first.columns[metrics.DEADLOCK_AT])
    runs = f"{len(result.typical)} of {len(result.outcomes)} replications"
    return f"deadlocked in {runs}. In the first, at time {when}: {wording.deadlock(first.waits)}."


def _comparisons(scenario: Scenario, points: list[PointResult], swept: dict[str, int]) -> list[str]:
    """Along the axis that the sweep is about, each value against a natural baseline."""
    named = [key for key in swept if isinstance(points[0].point.values[key], str)]
    key = next(each for each in (CONCURRENCY, VARIANT, *named, *reversed(swept)) if each in swept)
    labels = scenario.axes[swept[key]].labels
    if THREADS in swept:  # only a large pool lets the concurrency value matter
        by_pool = grouped(points, swept[THREADS])
        points = [max(group, key=lambda p: p.setup.pool.threads) for group in by_pool]
    all_groups = grouped(points, swept[key])
    groups = spread(all_groups, max(3, _MOST_SENTENCES // (len(labels) - 1)))
    sentences = []
    for group in groups:
        usual = _at_the_cpu_count(group)
        baseline = usual[0] if key == CONCURRENCY and usual else group[0]
        context = scenario.describe(baseline.point, skip=(key,))
        others = [result for result in group if result is not baseline]
        for result in spread(others, _MOST_SENTENCES // len(groups)):
            this, that = (labels[p.point.levels[swept[key]]] for p in (result, baseline))
            pair = f"{this} against {that}" if key == VARIANT else f"{key} {this} against {that}"
            opening = f"With {context}, {pair}" if context else pair
            sentences.append(f"{opening}: {_differences(result, baseline, group)}.")
    if len(sentences) < len(points) - len(all_groups):
        sentences.append("Those are some of the comparisons; the table has every point.")
    return sentences


def _differences(this: PointResult, that: PointResult, group: list[PointResult]) -> str:
    if DEADLOCKED in (this.status, that.status):
        return f"{this.status} against {that.status}"
    kinds = [kind for kind in this.setup.handler if kind and kind in that.setup.handler]
    columns = [metrics.THROUGHPUT, *(latency_column(group, kind) for kind in kinds or [""])]
    if this.setup.load.timed and not kinds:
        columns.insert(1, metrics.MEAN)
    extras = [metrics.TIMEOUT_SHARE, metrics.SWITCHES, metrics.THREADS_USED]
    overhead = metrics.CACHE_OVERHEAD if this.setup.machine.cache_refill else metrics.OVERHEAD
    if max(this[overhead].mean, that[overhead].mean) >= 0.001:
        extras.append(overhead)
    clauses = []
    if OVERLOADED in (this.status, that.status):
        clauses, extras = [f"{this.status} against {that.status}"], []
    same = []
    for column in dict.fromkeys(columns + extras):
        ours, theirs = this[column], that[column]
        values = [wording.quantity(column, estimate.mean) for estimate in (ours, theirs)]
        notable = column in columns or not 0.9 < ours.mean / (theirs.mean or 1e-12) < 1.1
        if ours.differs_from(theirs) and values[0] != values[1] and notable:
            clauses.append(f"{wording.name_of(column)} {values[0]} against {values[1]}")
        elif column in columns and ours.known and theirs.known:
            same.append(wording.name_of(column))
    if same:
        clauses.append(f"no clear difference in {' or '.join(same)}")
    return "; ".join(clauses)


def _caveats(points: list[PointResult]) -> Iterator[str]:
    if any(len(result.outcomes) == 1 for result in points):
        yield "One replication gives no intervals, so no difference can be told from noise."
    running = [result for result in points if result.status == OK]
    if any(not result[metrics.THROUGHPUT].mean for result in running):
        yield "No request finished in some runs: they are too short to mean anything."
    elif any(not p[metrics.P99].known and not p.setup.load.arrivals for p in running):
        yield "A p99 is left empty where a replication finished fewer than 1,000 requests."
    if any(map(_misses_hill_climbing, points)):
        yield (
            ".NET's hill climbing is not modelled: the real pool would add threads "
            "for these blocking steps, and do better."
        )
    if spent := sum(result.out_of_budget for result in points):
        where = "The run" if len(points) == 1 else f"{spent} of {len(points)} points"
        yield (
            f"{where} reached run.budget before run.precision, so mind the intervals; "
            "a larger budget narrows them."
        )


def _misses_hill_climbing(result: PointResult) -> bool:
    blocks = bool(Demand(result.setup).forms & {"block", "sleep", "hold"})
    return result.setup.pool.policy == "dotnet" and blocks and result.limited_by == bottleneck.POOL


def _at_the_cpu_count(points: list[PointResult]) -> list[PointResult]:
    return [p for p in points if p.setup.port.concurrency == p.setup.machine.cpus]
