"""What a setup's requests ask for, known before any simulation, and whether that can be run."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

from .. import limits
from ..problems import Refusal
from .setup import Setup
from .steps import Effect, Step, flatten, timed

#: Which steps to count.
Counted = Callable[[Effect], object]
COMPUTING, ON_A_THREAD = attrgetter("computes"), attrgetter("keeps_thread")

# What can limit a server, as the column `limited_by` names it.
CPUS, POOL, GATE, BATCH, LOAD = (
    "the CPUs",
    "the pool",
    "the concurrency value",
    "the batch",
    "the load",
)


def resource(name: str) -> str:
    return f"the resource {name}"


class Need(NamedTuple):
    """What requests ask of something that they share."""

    units: int
    time: float  # the mean, for a request
    squares: dict[str, float]  # each kind's part of the mean square

    def use(self, rate: float) -> float:
        return rate * self.time / 1e9 / self.units


class Demand:
    """Means per request, in ns. They leave out switches, cache refills and all queueing."""

    def __init__(self, setup: Setup, threads: int | None = None) -> None:
        self.setup = setup
        self._threads = threads or setup.pool.most
        self._named = {
            name: (share, setup.handler[name].steps)
            for name, share in setup.shares.items()
            if share or setup.load.arrivals
        }
        self._kinds = self._named.values()
        overhead = setup.port.dequeue_cost / setup.port.batch
        if not setup.pool.can.reuses_threads:
            overhead += setup.pool.create_cost
        self.cpu = self._mean(COMPUTING) + overhead
        self.thread = self._mean(ON_A_THREAD) + overhead
        self.total = self._mean(None) + overhead
        sleeps = sum(
            share for share, steps in self._kinds for s in timed(steps) if s.effect.ends_on_a_tick
        )
        self.total_at_most = self.total + sleeps * setup.machine.timer_tick
        self.forms = {step.form for _, steps in self._kinds for step in flatten(steps)}
        effects = {step.effect for _, steps in self._kinds for step in timed(steps)}
        self.waits = "hold" in self.forms or not all(map(COMPUTING, effects))
        holds = [
            step for _, steps in self._kinds for step in flatten(steps) if step.hold is not None
        ]
        self.blocks = any(effect.keeps_thread > effect.computes for effect in effects)
        self.blocks = self.blocks or any(hold.waiting == "block" for hold in holds)

    def _mean(self, counted: Counted | None) -> float:
        return sum(share * _sum_of_means(steps, counted) for share, steps in self._kinds)

    def variability(self, counted: Counted | None = None) -> float:
        """The squared coefficient of variation of a request's time in these steps."""
        second_moment = sum(share * _square(_among(steps, counted)) for share, steps in self._kinds)
        mean = self._mean(counted)
        return max(0.0, second_moment / mean**2 - 1) if mean else 0.0

    @cached_property
    def span(self) -> float:
        """How long a slow request, and its client's thinking, lasts when nothing is in its way."""
        tick = self.setup.machine.timer_tick
        return self.setup.load.think.moments.long + max(
            sum(step.time.moments.long + tick * step.effect.ends_on_a_tick for step in timed(steps))
            for _, steps in self._kinds
        )

    @cached_property
    def needs(self) -> dict[str, Need]:
        setup, cpus = self.setup, self.setup.machine.cpus

        def need(units: int, pick: Callable[[list[Step]], list[Step]], time: float = 0) -> Need:
            chosen = {name: (share, pick(steps)) for name, (share, steps) in self._named.items()}
            time = time or sum(share * _sum_of_means(s, None) for share, s in chosen.values())
            return Need(
                units, time, {name: share * _square(s) for name, (share, s) in chosen.items()}
            )

        needs = {
            CPUS: need(cpus, partial(_among, counted=COMPUTING), self.cpu),
            POOL: need(self._threads, partial(_among, counted=ON_A_THREAD), self.thread),
        }
        if not self.blocks and setup.port.concurrency < cpus:  # so there is no overshoot
            needs[GATE] = needs[CPUS]._replace(units=setup.port.concurrency)
        for name, slots in setup.resources.items():
            needs[resource(name)] = need(slots, partial(_holding, name))
        return needs

    @cached_property
    def scarcest(self) -> str:
        return max(self.needs, key=lambda name: self.needs[name].use(1))

    @property
    def capacity(self) -> float:
        """Requests per second that the server certainly cannot exceed."""
        need = self.needs[self.scarcest]
        return 1e9 * need.units / need.time if need.time else math.inf

    @property
    def peak_rate(self) -> float:
        """The most requests per second that the server can be asked for, and finish."""
        rates = [max(s.first_rate, s.last_rate) for s in self.setup.load.stretches()]
        return min(self.throughput, max(rates, default=0) or math.inf)

    @cached_property
    def noise(self) -> float:
        """The variance that each request adds to a backlog: by arriving, and by its work."""
        rate = self.peak_rate / 1e9
        return 1 + max(
            (rate / need.units) ** 2 * max(0, sum(need.squares.values()) - need.time**2)
            for need in self.needs.values()
        )

    @cached_property
    def weighty_kinds(self) -> list[str]:
        """Kinds that move the mean latency by 1%: by their own time, or by holding others up."""
        rate = self.peak_rate
        # One long request holds others up where they cannot spare the unit that it takes.
        tight = [n for n in self.needs.values() if n.use(rate) * n.units >= 0.8 * (n.units - 1)]
        return [
            name
            for name, (share, steps) in self._named.items()
            if share * _sum_of_means(steps, None)
            + sum(rate / 1e9 * need.squares[name] / 2 / need.units for need in tight)
            > 0.01 * self.total
        ]

    @property
    def busy_threads(self) -> float:
        """By Little's law, at the peak of the load. A burst needs a thread for each request."""
        load = self.setup.load
        bursts = [stretch.burst for stretch in load.stretches()]
        flows = not (load.arrivals or load.phases) or any(
            s.requests > s.burst for s in load.stretches()
        )
        held = self.thread + self.total_at_most - self.total
        return (
            (flows and held and self.peak_rate * held / 1e9)
            + sum(bursts)
            + len(load.arrivals or ())
        )

    @cached_property
    def throughput(self) -> float:
        """The most requests per second that a steady run can finish."""
        load = self.setup.load
        cycle = self.total + load.think.moments.mean
        offered = 1e9 * load.clients / cycle if load.clients and cycle else load.rate
        return min(self.capacity, offered or math.inf)

    def check(self) -> None:
        """Refuse a run that would never end, or that is past a limit."""
        setup, load = self.setup, self.setup.load
        if load.saturated and not any(_holds_a_thread_at_first(s) for _, s in self._kinds):
            raise Refusal(
                ("handler",),
                "takes no time before it lets its thread go, so a saturated load is a closed "
                "loop that never advances; start with a cpu step longer than 0",
            )
        if load.saturated and any(s.waiting == "async" for _, k in self._kinds for s in flatten(k)):
            raise Refusal(
                ("load",),
                "cannot be saturated with `waiting: async`, which would let requests pile up "
                "at the resource without bound; use {clients: N} or a rate",
            )
        if load.clients and not self.total + load.think.moments.mean:
            raise Refusal(
                ("handler",),
                "takes no time and the clients do not think, so this closed loop never advances",
            )
        if self.cpu / setup.machine.quantum > limits.QUANTA_PER_REQUEST:
            raise Refusal(
                ("machine", "quantum"),
                f"cuts a request into more than the limit of {limits.QUANTA_PER_REQUEST:,} slices",
            )
        if load.timed:
            sent = sum(stretch.requests for stretch in load.stretches())
            if load.clients:
                sent = self.throughput * load.end / 1e9
            _at_most(sent, limits.REQUESTS_TIMED, ("load",), "sends")
            return
        per_ns = self.throughput / 1e9
        _at_most(per_ns * self.total, limits.REQUESTS_IN_FLIGHT, ("load",), "keeps in flight")
        run = setup.run
        for key, time in (("warmup", run.warmup), ("duration", run.duration)):
            _at_most(per_ns * (time or 0), limits.REQUESTS_FIXED, ("run", key), "covers")
        if run.warmup is None or not (run.duration or run.requests):
            need = "needs `warmup` and `duration`: to outlast its slowest requests, `auto` needs"
            _at_most(per_ns * self.span * 6, limits.REQUESTS_AUTO, ("run",), need)


def _sum_of_means(steps: list[Step], counted: Counted | None) -> float:
    return sum(step.time.moments.mean for step in _among(steps, counted))


def _square(steps: list[Step]) -> float:
    """The mean square of these timed steps' total."""
    return _sum_of_means(steps, None) ** 2 + sum(step.time.moments.variance for step in steps)


def _holding(name: str, steps: list[Step]) -> list[Step]:
    return [each for step in flatten(steps) if step.hold == name for each in timed(step.steps)]


def _among(steps: list[Step], counted: Counted | None) -> list[Step]:
    return [step for step in timed(steps) if not counted or counted(step.effect)]


def _holds_a_thread_at_first(steps: list[Step]) -> bool:
    first = takewhile(lambda step: step.effect.keeps_thread, timed(steps))
    return any(step.time.moments.mean for step in first)


def _at_most(requests: float, limit: int, key: tuple[str, ...], verb: str) -> None:
    if requests > limit:
        raise Refusal(key, f"{verb} about {requests:,.0f} requests; the limit is {limit:,}")
