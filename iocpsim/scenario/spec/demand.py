"""What a setup's requests ask for, known before any simulation."""

import math
from collections.abc import Callable
from functools import cached_property
from itertools import dropwhile
from typing import NamedTuple

from .route import Leg, legs
from .setup import Setup
from .steps import Kind, flatten

# What can limit a server, as the column `limited_by` names it.
CPUS = "the CPUs"
POOL = "the pool"
GATE = "the concurrency value"
BATCH = "the batch"
ADMISSION = "the admission limit"
LOAD = "the load"

#: Which legs to count.
Counted = Callable[[Leg], object]


def computing(leg: Leg) -> bool:
    return leg.effect.computes


def own(leg: Leg) -> bool:
    return not leg.in_branch


def resource(name: str) -> str:
    return f"the resource {name}"


def of_pool(limit: str, name: str) -> str:
    """POOL, GATE or BATCH, for one of several pools."""
    return f"{limit} {'of ' * (limit != POOL)}{name}" if name else limit


def located(limit: str, setup: Setup) -> tuple[str, Setup]:
    """The reverse of `of_pool`: the plain limit, and the setup with its pool in focus."""
    pairs = ((plain, view) for view in setup.by_pool for plain in (POOL, GATE, BATCH))
    return next(
        (pair for pair in pairs if of_pool(pair[0], pair[1].focus) == limit), (limit, setup)
    )


class Need(NamedTuple):
    """What requests ask of something that they share."""

    units: int
    time: float  # the mean, for a request
    squares: dict[str, float]  # each kind's part of the mean square

    def use(self, rate: float) -> float:
        return rate * self.time / 1e9 / self.units


class Demand:
    """Means per request, in ns. They leave out switches, cache refills and all queueing.

    `threads` stands in for the size of the pool in focus, and `handler` for the setup's own.
    """

    def __init__(
        self, setup: Setup, threads: int | None = None, handler: dict[str, Kind] | None = None
    ) -> None:
        self.setup, self._threads = setup, threads
        self._pools = setup.by_pool
        first, handler = self._pools[0], handler or setup.handler
        self._shares = {
            n: share for n, share in setup.shares.items() if share or setup.load.arrivals
        }
        self._legs = {name: legs(handler[name].steps, first.focus) for name in self._shares}
        self.steps = [step for name in self._shares for step in flatten(handler[name].steps)]
        self._overhead = first.port.dequeue_cost / first.port.batch
        self._overhead += first.pool.create_cost * (not first.pool.can.reuses_threads)
        self.cpu = self.mean(computing) + self._overhead
        self.total = self.mean(own) + self._overhead
        self.total_at_most = self.total + self._tick_time(own)
        #: For which a request keeps a thread of the pool in focus.
        self.thread = self._threads_of(setup).time
        self.thread_at_most = self.thread + self._tick_time(_on_a_thread_of(setup.focus))
        effects = {leg.effect for each in self._legs.values() for leg in each}
        holds = [step.waiting for step in self.steps if step.hold is not None]
        self.waits = bool(holds) or not all(effect.computes for effect in effects)
        self.blocks = "block" in holds or any(e.keeps_thread > e.computes for e in effects)

    def mean(self, counted: Counted) -> float:
        return sum(share * self._moments(name, counted)[0] for name, share in self._shares.items())

    def count(self) -> float:
        """The timed steps of a request, with those of its branches."""
        return sum(share * leg.copies for n, share in self._shares.items() for leg in self._legs[n])

    def share(self, counted: Counted) -> float:
        """Of the requests, those with any such leg."""
        return sum(
            share for name, share in self._shares.items() if any(map(counted, self._legs[name]))
        )

    def thread_time_through(self, counted: Counted) -> float:
        """The most spent on a thread of the pool in focus, up to the end of the last such leg."""
        tick, on_a_thread = self.setup.machine.timer_tick, _on_a_thread_of(self.setup.focus)
        return sum(
            share * leg.copies * (leg.time.mean + tick * leg.effect.ends_on_a_tick)
            for name, share in self._shares.items()
            for leg in dropwhile(lambda leg: not counted(leg), reversed(self._legs[name]))
            if on_a_thread(leg)
        )

    def _moments(self, kind: str, counted: Counted) -> tuple[float, float]:
        """The mean of these legs' total, and its mean square."""
        chosen = list(filter(counted, self._legs[kind]))
        mean = sum(leg.copies * leg.time.mean for leg in chosen)
        return mean, mean**2 + sum(leg.copies * leg.time.variance for leg in chosen)

    def _need(self, units: int, counted: Counted, overhead: float = 0) -> Need:
        squares = {n: share * self._moments(n, counted)[1] for n, share in self._shares.items()}
        return Need(units, self.mean(counted) + overhead, squares)

    def _threads_of(self, view: Setup) -> Need:
        size = view.focus == self.setup.focus and self._threads
        overhead = self._overhead * (view.focus == self._pools[0].focus)
        return self._need(size or view.pool.most, _on_a_thread_of(view.focus), overhead)

    def _tick_time(self, counted: Counted) -> float:
        """The most that timer ticks add to these legs."""
        return self.setup.machine.timer_tick * sum(
            share * leg.copies
            for name, share in self._shares.items()
            for leg in self._legs[name]
            if leg.effect.ends_on_a_tick and counted(leg)
        )

    def variability(self, counted: Counted = own) -> float:
        """The squared coefficient of variation of a request's time in these legs."""
        _, mean, squares = self._need(1, counted)
        return max(0.0, sum(squares.values()) / mean**2 - 1) if mean else 0.0

    @cached_property
    def span(self) -> float:
        """How long a slow request, and its client's thinking, lasts when nothing is in its way."""
        tick = self.setup.machine.timer_tick
        return self.setup.load.think.moments.long + max(
            sum(leg.time.long * own(leg) + tick * leg.effect.ends_on_a_tick for leg in each)
            for each in self._legs.values()
        )

    @cached_property
    def needs(self) -> dict[str, Need]:
        cpus = self.setup.machine.cpus
        needs = {CPUS: self._need(cpus, computing, self._overhead)}
        for view in self._pools:
            needs[of_pool(POOL, view.focus)] = threads = self._threads_of(view)
            if not self.blocks and view.port.concurrency < cpus:  # so there is no overshoot
                needs[of_pool(GATE, view.focus)] = threads._replace(units=view.port.concurrency)
        for name, spec in self.setup.resources.items():
            needs[resource(name)] = self._need(spec.slots, _holding(name))
        return needs

    @cached_property
    def scarcest(self) -> str:
        return max(self.needs, key=lambda name: self.needs[name].use(1))

    @property
    def capacity(self) -> float:
        """Requests per second that the server certainly cannot exceed."""
        need = self.needs[self.scarcest]
        return 1e9 * need.units / need.time if need.time else math.inf

    @cached_property
    def throughput(self) -> float:
        """The most requests per second that a steady run can finish."""
        load = self.setup.load
        cycle = self.total + load.think.moments.mean
        offered = 1e9 * load.clients / cycle if load.clients and cycle else load.rate
        return min(self.capacity, offered or math.inf)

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
            for name, share in self._shares.items()
            if share * self._moments(name, own)[0]
            + sum(rate / 1e9 * need.squares[name] / 2 / need.units for need in tight)
            > 0.01 * self.total
        ]

    @cached_property
    def in_each_phase(self) -> list[Demand]:
        handlers = self.setup.phase_handlers
        return [Demand(self.setup, self._threads, handler) for handler in handlers] or [self]

    @property
    def busy_threads(self) -> float:
        """In the pool in focus, by Little's law, at the worst of the load."""
        load = self.setup.load
        held = [(each.peak_rate, each.thread_at_most) for each in self.in_each_phase]
        flowing = max(time and rate * time / 1e9 for rate, time in held) if load.flows else 0
        return flowing + sum(s.burst for s in load.stretches()) + len(load.arrivals or ())


def _on_a_thread_of(pool: str) -> Counted:
    return lambda leg: leg.effect.keeps_thread and leg.pool == pool


def _holding(name: str) -> Counted:
    return lambda leg: name in leg.held
