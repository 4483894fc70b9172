"""The verdict on a sweep of the pool size: how many threads are enough, and whether 2x is."""

from collections.abc import Iterator

from iocpsim.experiment import findings
from iocpsim.experiment.points import PointResult
from iocpsim.experiment.replicate import bottleneck
from iocpsim.measure import metrics
from iocpsim.measure.outcome import OK
from iocpsim.scenario import THREADS, Demand, Scenario

from . import wording

_RULINGS = {True: "holds", None: "is too close to call", False: "falls short"}


def sentences(scenario: Scenario, groups: list[list[PointResult]]) -> Iterator[str]:
    rule: dict[str, list[str]] = {ruling: [] for ruling in _RULINGS.values()}
    for group in groups:
        group = sorted(group, key=lambda result: result.setup.pool.threads)
        context = scenario.describe(group[0].point, skip=(THREADS,))
        load, demand = group[0].setup.load, Demand(group[0].setup)
        if load.rate or load.timed:
            finding = _by_latency(group)
        else:
            finding, ruling = _by_throughput(group)
            if ruling and demand.cpu and not demand.held and len(groups) > 1:
                ratio = wording.number(demand.thread / demand.cpu - 1)
                rule[ruling].append(ratio)
                context = f"{context} (wait/compute {ratio})"
        yield f"With {context}: {finding}." if context else f"{wording.capitalized(finding)}."
    ratios = [ratio for found in rule.values() for ratio in found]
    if len(ratios) == len(set(ratios)) > 1:  # the ratio alone tells the groups apart
        rulings = [f"{word} at {wording.listed(found)}" for word, found in rule.items() if found]
        yield f"By wait/compute ratio, the 2x rule {'; it '.join(rulings)}."


def _by_throughput(group: list[PointResult]) -> tuple[str, str]:
    """The finding, and how the 2x rule fares if that pool was tried."""
    best = max(group, key=lambda result: result[metrics.THROUGHPUT].mean)
    top = best[metrics.THROUGHPUT]
    if not top.mean:
        return "no pool size finishes any request", ""

    def ruling(result: PointResult) -> str:
        return _RULINGS[findings.near_the_best(result, best)]

    clauses, rule = _failures(group), ""
    doubles = (p for p in group if p.setup.pool.threads == 2 * p.setup.machine.cpus)
    if (double := next(doubles, None)) and double.status == OK:
        share = double[metrics.THROUGHPUT].mean / top.mean
        clauses.append(f"2x reaches {share:.0%} of the best throughput")
        rule = ruling(double)
    enough = next(result for result in group if ruling(result) == "holds")
    if enough is group[-1] and enough.limited_by == bottleneck.POOL:
        most = wording.threads(enough.setup.pool.threads)
        return "; ".join([*clauses, f"the pool is still the limit at {most}: try more"]), rule
    notes = [
        f"{result.setup.pool.threads:,} is too close to call"
        for result in group[: group.index(enough)]
        if ruling(result) == "is too close to call"
    ][:1]
    if fewest := findings.exact_fewest(enough.setup, group[-1].setup.pool.threads):
        notes.append(f"theory: {fewest:,}")
    clauses.append(_are_enough(enough) + (f" ({'; '.join(notes)})" if notes else ""))
    last = group[-1][metrics.THROUGHPUT]
    if ruling(group[-1]) == "falls short":
        most = wording.threads(group[-1].setup.pool.threads)
        clauses.append(f"with {most} throughput falls to {last.mean / top.mean:.0%} of the best")
    return "; ".join(clauses), rule


def _by_latency(group: list[PointResult]) -> str:
    column = findings.latency_column(group)
    running = [result for result in group if result.status == OK and result[column].known]
    clauses = _failures(group)
    if not running:
        return "; ".join(clauses) or "no request finished"
    enough = findings.first_with_a_low_latency(running, column)
    name, first = wording.name_of(column), running[0]
    if first[column].differs_from(enough[column]):
        latency = wording.quantity(column, first[column].mean)
        clauses.append(f"{name} is {latency} with {wording.threads(first.setup.pool.threads)}")
    latency = wording.quantity(column, enough[column].mean)
    if enough is group[-1] and enough[metrics.TIME_QUEUED].mean > 0.1 * enough[metrics.MEAN].mean:
        most = wording.threads(enough.setup.pool.threads)
        clauses.append(f"at {most} {name} is {latency} and requests still queue")
    else:
        clauses.append(f"{_are_enough(enough)} ({name} {latency})")
    return "; ".join(clauses)


def _failures(group: list[PointResult]) -> list[str]:
    clauses = []
    for status in dict.fromkeys(result.status for result in group if result.status != OK):
        sizes = [f"{p.setup.pool.threads:,}" for p in group if p.status == status]
        clauses.append(f"{status} at pool size {wording.listed(sizes)}")
    return clauses


def _are_enough(result: PointResult) -> str:
    threads = result.setup.pool.threads
    return f"{wording.threads(threads)} {'is' if threads == 1 else 'are'} enough"
