"""Where requests' time went, from a trace of one replication. It is evidence, and never advice."""

from collections import Counter, defaultdict
from contextlib import suppress
from itertools import islice

from iocpsim.experiment.excerpt import telling_start
from iocpsim.experiment.findings.of_advice import Spent, TimeSpent
from iocpsim.experiment.points import PointResult, spread
from iocpsim.experiment.replicate.steady import is_staggered
from iocpsim.garbage import seldom_collected
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.server import Deadlock, Server, TooLong
from iocpsim.trace.causes import Causes, Reason
from iocpsim.trace.journeys import Doing, Journey, Leg, Part
from iocpsim.trace.survey import Survey

_REQUESTS = 600
_IN_THE_TAIL = 40
_MOST_RECORDS = 80_000
_MOST_EVENTS = 300_000  # to reach the window
_FEW_POOLS = 3
_WAITS = ("queue", "batch", "ready", "slot", "spinning")


@seldom_collected()
def time_spent(point: PointResult, column: Metric) -> TimeSpent | None:
    """Of the requests beyond that column's percentile, or else of all."""
    model, kind = point.model, column.owner
    slower = metrics.PERCENTILES.get(column.base) if point[column].known else None
    share = (slower or 1) * (model.kinds[kind].share if kind else 1)
    requests, run = max(_REQUESTS, _IN_THE_TAIL / (share or 1)), point.outcomes[0]
    start = telling_start(point.outcomes[0], model, requests)
    length = sum(run.columns.get(name, 0) for name in (metrics.WARMUP, metrics.DURATION))
    if not model.load.timed and run.events * start / 1e9 > _MOST_EVENTS * length:
        return None
    most = _MOST_EVENTS + (run.events if model.load.log else 0)
    server = Server(model.within(most), staggered=is_staggered(model))
    try:
        survey = _survey(server, point, start, requests)
    except Deadlock, TooLong:
        return None
    ended = [each for each in survey.by_latency if each.job.ended == "finish"]
    kinds = list(islice(server.kinds(), max((each.job.task.number for each in ended), default=0)))
    kind_of = {each: kinds[each.job.task.number - 1] for each in ended}
    chosen = [each for each in ended if each.latency and kind in ("", kind_of[each])]
    if slower and chosen:
        last = chosen[int(slower * len(chosen))].latency
        chosen = [j for j in chosen if j.latency >= min(last, 1e9 * point[column].mean)]
    if slower and 2 * max((each.latency for each in chosen), default=0) < 1e9 * point[column].mean:
        return None  # the trace met none of the rare stalls that set this figure
    many = len(survey.lanes.ports) > _FEW_POOLS or any(pool.copies > 1 for pool in model.pools)
    if not (parts := _parts(survey, spread(chosen, _REQUESTS), many)):
        return None
    total = sum(part.time for part in parts)
    waits = [part for part in parts if part.doing.state in _WAITS and part.time > total / 20]
    holders, held_back = _behind(survey, waits[0]) if waits else (None, False)
    [(commonest, count)] = Counter(kind_of[each] for each in chosen).most_common(1)
    stands_out = slower and not kind and count / len(chosen) > 1.5 * model.kinds[commonest].share
    return TimeSpent(
        slower,
        kind,
        tuple(Spent(*part.doing, part.time / total) for part in parts),
        Spent(*waits[0].doing, waits[0].time / total) if waits else None,
        holders,
        held_back,
        point[metrics.CPU].mean,
        (commonest, count / len(chosen)) if stands_out and 2 * count > len(chosen) else None,
        model.load.timed and (start > 0 or not server.is_done()),
    )


def _behind(survey: Survey, wait: Part) -> tuple[Spent | None, bool]:
    """What the holders of that were mostly doing, and if the concurrency value was to blame."""
    port = wait.legs[0].port  # one pool stands for all whose queues are taken together
    legs = sorted((leg for leg in wait.legs if leg.port is port), key=lambda leg: leg.start)
    cause = Causes(survey).of(Part(legs[0].doing, spread(legs, 100)))
    held_back = bool(cause.queued and cause.queued.reason is Reason.CONCURRENCY_VALUE)
    if not cause.holders:
        return None, held_back
    [(doing, time)] = cause.holders.by_doing.most_common(1)
    return Spent(*doing, time / cause.holders.by_doing.total()), held_back


def _survey(server: Server, point: PointResult, start: int, requests: float) -> Survey:
    for part in range(1, 21):  # in parts, since only then can it be given up
        server.run(start * part // 20)
    records, enough = server.start_trace().records, server.served + requests

    def is_enough() -> bool:
        done = point.model.load.timed and server.is_done()
        return done or server.served >= enough or len(records) > _MOST_RECORDS

    with suppress(Deadlock):
        server.run(2**62, is_enough)
    return Survey(server.start_trace(), point.model.load.saturated)


def _parts(survey: Survey, journeys: list[Journey], many: bool) -> list[Part]:
    """The longest first, with the queues of `many` pools as one. What came earlier is not known."""
    legs: defaultdict[Doing, list[Leg]] = defaultdict(list)
    for journey in journeys:
        for leg in survey.journeys.path(journey):
            state, what = leg.doing
            if state == "queue" and (many or len(survey.lanes.ports) == 1):
                what = "*" if many else ""
            if state != "earlier":
                legs[Doing(state, what)].append(leg)
    return sorted(map(Part._make, legs.items()), key=lambda part: -part.time)
