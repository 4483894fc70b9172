"""Refusing a run that would never end, or that is past a limit."""

import math
from itertools import takewhile

from iocpsim.scenario import limits
from iocpsim.scenario.problems import Refusal, suggest
from iocpsim.scenario.units import format_time

from .demand import Demand
from .model import Model
from .steps import Hold, Place, Post, branches, flatten, route


def check(model: Model) -> None:
    routines = [kind.steps for kind in model.kinds.values()]
    routines += (job.steps for job in model.background.values())
    most = max(map(branches, routines))
    if most > limits.BRANCHES:
        raise Refusal(
            ("handler",), f"starts {most:,} branches a request; the limit is {limits.BRANCHES:,}"
        )
    steps = [*flatten(each) for each in routines]
    steps += (Post(job.pool) for job in model.background.values())
    for pool in model.pools[1:]:
        if Post(name := pool.name) not in steps:
            hint = suggest(name, (other.name for other in model.pools if other is not pool))
            raise Refusal(
                ("pools", name), f"gets no work, since no step has `post: {name}`; {hint}"
            )
    for demand in Demand(model).in_each_phase:
        _advances(model, demand)
        _fits(model, demand, 1 + most)
        _is_seldom_interrupted(model, demand)


def _advances(model: Model, demand: Demand) -> None:
    load = model.load
    if load.saturated:
        routes = (route(kind.steps, Place("")) for kind in model.kinds.values() if kind.share)
        firsts = (takewhile(lambda leg: leg.step.keeps_thread, legs) for legs in routes)
        if not (model.front.port.lock_time or any(leg.time.mean for x in firsts for leg in x)):
            raise Refusal(
                ("handler",),
                "takes no time before it lets its thread go, so a saturated load is a closed "
                "loop that never advances; start with a cpu step longer than 0",
            )
        for step in demand.steps:
            if isinstance(step, Post | Hold) and not step.keeps_thread:
                why, where = (
                    ("`post`", "next pool")
                    if isinstance(step, Post)
                    else ("`waiting: async`", "resource")
                )
                raise Refusal(
                    ("load",),
                    f"cannot be saturated with {why}, which would let requests pile up "
                    f"at the {where} without bound; use {{clients: N}} or a rate",
                )
        if model.admission:
            raise Refusal(
                ("admission",), "has no arrivals to turn away from a saturated load; give a rate"
            )
    if load.clients and not load.think.moments.mean:
        if not demand.total:
            raise Refusal(
                ("handler",),
                "takes no time and the clients do not think, so this closed loop never advances",
            )
        room = min(model.admission.max_queue or math.inf, model.admission.max_in_flight or math.inf)
        # Attempts whose clients have gone take up room too.
        refuses = room < (math.inf if load.gives_up else load.clients)
        pauses = load.retries and load.backoff.moments.mean and load.retry_budget == math.inf
        if refuses and not pauses:
            raise Refusal(
                ("load",),
                "needs `think`: a rejected client would send again at once, "
                "in a closed loop that never advances",
            )
    if demand.cpu / model.machine.quantum > limits.QUANTA_PER_REQUEST:
        raise Refusal(
            ("machine", "quantum"),
            f"cuts a request into more than the limit of {limits.QUANTA_PER_REQUEST:,} slices",
        )


def _fits(model: Model, demand: Demand, tasks: int) -> None:
    """Each branch counts as a request, and each retry too."""
    load, run = model.load, model.run
    per_ns = (load.rate if model.sheds and load.rate else demand.throughput) / 1e9 * tasks
    if load.timed:
        sent = (
            per_ns * load.end if load.clients else tasks * sum(s.requests for s in load.stretches)
        )
        _at_most(sent * (1 + load.retries), limits.REQUESTS_TIMED, ("load",), "sends")
        if run.warmup and run.warmup >= (end := load.on_until or load.end):
            left = f"leaves nothing to measure: the load ends after {format_time(end / 1e9)}"
            raise Refusal(("run", "warmup"), left)
        return
    _at_most(per_ns * demand.total, limits.REQUESTS_IN_FLIGHT, ("load",), "keeps in flight")
    for key, time in (("warmup", run.warmup), ("duration", run.duration)):
        _at_most(per_ns * (time or 0), limits.REQUESTS_FIXED, ("run", key), "covers")
    if run.warmup is None or not (run.duration or run.requests):
        need = "needs `warmup` and `duration`: to outlast its slowest requests, `auto` needs"
        needed = max(6 * demand.span, 5e12 / demand.throughput * bool(model.admission))
        _at_most(per_ns * needed, limits.REQUESTS_AUTO, ("run",), need)


def _is_seldom_interrupted(model: Model, demand: Demand) -> None:
    machine, load = model.machine, model.load
    gaps: dict[tuple[str, ...], float] = {
        ("background", name, "every"): job.every.moments.mean
        for name, job in model.background.items()
    }
    if machine.pauses:
        gaps["machine", "pauses", "every"] = machine.pauses.every.moments.mean
    if machine.quota:  # the periods in which nothing happens cost nothing
        _within_limit(("machine", "quota"), demand.cpu / machine.quota.cpus / machine.quota.period)
    for key, gap in gaps.items():
        if load.timed:
            _at_most((load.end + demand.span) / gap, limits.REQUESTS_TIMED, key, "costs as much as")
        else:
            _within_limit(key, 1e9 / demand.throughput / gap)


def _within_limit(key: tuple[str, ...], per_request: float) -> None:
    if per_request > limits.INTERRUPTIONS_PER_REQUEST:
        raise Refusal(
            key,
            f"comes about {per_request:,.0f} times for each request; "
            f"the limit is {limits.INTERRUPTIONS_PER_REQUEST:,}",
        )


def _at_most(requests: float, limit: int, key: tuple[str, ...], verb: str) -> None:
    if requests > limit:
        raise Refusal(key, f"{verb} about {requests:,.0f} requests; the limit is {limit:,}")
