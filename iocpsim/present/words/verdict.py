"""What a run shows: the conclusion, then the cause, then the remedy, then what is not known."""

from collections.abc import Iterator

from iocpsim.experiment.findings import symptoms
from iocpsim.experiment.findings.pools import PoolSweep
from iocpsim.experiment.points import FEWEST_SIGHTINGS, PointResult, spread
from iocpsim.experiment.replicate.risk import YEAR, Risk
from iocpsim.experiment.sweep import MOST_POOL_SWEEPS
from iocpsim.measure import metrics
from iocpsim.measure.outcome import OK
from iocpsim.scenario import CONCURRENCY, THREADS, Scenario
from iocpsim.scenario.model.demand import POOL, of_pool

from . import cliff, comparison, diagnosis, goals, incident, pool_verdict, wording
from .wording import capitalized


def verdict(scenario: Scenario, points: list[PointResult], pools: list[PoolSweep]) -> list[str]:
    said = list(pool_verdict.sentences(scenario, pools))
    if len(pools) == MOST_POOL_SWEEPS < len(points) / len(pools[0].tried):
        said.append(f"Those are {len(pools)} of the cases; the table has every point.")
    if len(points) == 1 or list(scenario.swept) == [THREADS] * (not pools):
        said += _alone(points[0])
    elif not pools and _about_recovery(points):
        said += incident.compared(scenario, points)
    elif not pools or CONCURRENCY in scenario.swept:
        compared = list(comparison.sentences(scenario, points))
        # The key with more values is the one that the scenario asks about.
        values = {axis.key: len(axis.labels) for axis in scenario.axes}
        leads = values.get(CONCURRENCY, 0) > values.get(THREADS, 0)
        said = compared + said if leads else said + compared
    if any("after the dequeue" in sentence for sentence in said):
        said.append("A saturated load has no latency to compare: its times leave out the queue.")
    recommended = [sweep.enough for sweep in pools if sweep.enough] if pools else points
    if {THREADS, CONCURRENCY} <= scenario.swept.keys():
        said = [*pool_verdict.pairs(scenario, points, pools), *said]
    said = [*goals.sentences(scenario, points), *cliff.sentences(scenario, pools), *said]
    return [*said, *risks(spread(recommended, 12), scenario), *_caveats(points)]


def _about_recovery(points: list[PointResult]) -> bool:
    troubled = any(incident.stays_down(p) or any(symptoms.recoveries(p)) for p in points)
    return troubled and all(map(symptoms.is_an_incident, points))


def _alone(point: PointResult) -> Iterator[str]:
    yield f"{capitalized(diagnosis.outcome(point))}."
    if symptoms.is_an_incident(point):
        yield from incident.alone(point)
    elif not point.model.load.timed:
        yield from (f"{capitalized(said)}." for said in diagnosis.storm(point))
    kinds = list(point.model.kinds) if len(point.model.kinds) > 1 else []
    known = [kind for kind in kinds if point[metrics.MEAN.of(kind)].known]
    if known:
        yield capitalized("; ".join(diagnosis.figures(point, kind) for kind in known[:4])) + "."
    yield from (
        f"{capitalized(said)}." for said in diagnosis.cold_start(point) if point.status == OK
    )
    if not point.unseen:
        cold = " ".join(diagnosis.cold_start(point)) if point.status == OK else ""
        yield from (said for said in diagnosis.explanation(point) if said[:-1] not in cold)
    if point.status == OK and (point.model.load.saturated or point.model.load.script):
        used, switches = (
            diagnosis.value(point, n) for n in (metrics.THREADS_USED, metrics.SWITCHES)
        )
        yield f"Threads that take any work: {used}. Switches per request: {switches}."


def risks(points: list[PointResult], scenario: Scenario | None = None) -> Iterator[str]:
    def case(point: PointResult, *but: str) -> str:
        return wording.case(scenario, point.point, *but) if scenario else ""

    for point in [p for p in points if p.status == OK and symptoms.could_storm(p)][:1]:
        said = (
            "one stall longer than the timeout would start a retry storm that the server cannot "
            "outrun. A retry budget or a queue limit would prevent that."
        )
        yield wording.in_case(case(point), said)
    for point, pool in [(p, each) for p in points for each in p.model.pools]:
        risk = Risk(point.model, pool)
        if point.status == OK and (time := risk.mean_time(pool.most)) < YEAR:
            said = (
                f"{of_pool(POOL, pool.name)}, of {wording.threads(pool.most)}, will deadlock by "
                f"chance, after roughly {wording.time(time)}: its threads wait for work that needs "
                "one of them. Await in place of blocking; "
                f"{risk.safe_size:,} threads would last a year of this load."
            )
            yield wording.in_case(case(point, pool.key(THREADS)), said)
            return


def _caveats(points: list[PointResult]) -> Iterator[str]:
    running = [point for point in points if point.status == OK]
    if any(len(point.outcomes) == 1 for point in points):
        yield "One replication gives no intervals, so no difference can be told from noise."
    if unsure := next((point for point in points if point.unseen), None):
        kind, seen = next(iter(unsure.unseen.items()))
        longer = "run.budget" if unsure.out_of_budget else "the run's length"
        longer = "run.replications" if unsure.model.load.timed else longer
        yield (
            f"No latency is given where {kind} came too seldom for its effect to be known: "
            f"{seen} of the {FEWEST_SIGHTINGS} needed. Raise {longer}."
        )
    elif any(not point[metrics.THROUGHPUT].mean for point in running):
        yield "No request finished in some runs: they are too short to mean anything."
    elif any(not p[metrics.P99].known and not p.model.load.script for p in running):
        yield "A p99 is left empty where fewer than 1,000 requests finished."
    crowded = [
        p for p in running if p[metrics.THREADS_USED].mean > max(100, 8 * p.model.machine.cpus)
    ]
    limits = {point.model.front.port.concurrency for point in points}
    if len(limits) > 1 and any(not point.model.machine.working_set for point in crowded):
        yield "So many threads can outgrow the shared cache; machine.working_set counts that."
    if spent := sum(point.out_of_budget for point in points):
        where = "The run" if len(points) == 1 else f"{spent} of {len(points)} points"
        yield (
            f"{where} reached run.budget before run.precision, so mind the intervals; "
            "a larger budget narrows them."
        )
