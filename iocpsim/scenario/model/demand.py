"""What a model's requests ask for, known before any simulation."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import dropwhile
from typing import NamedTuple

from .capacities import CPUS, GATE, POOL, PORT_LOCK, of_pool, resource
from .interruptions import QUOTA
from .model import Model
from .pools import Pool
from .steps import Hold, Leg, Place, Timed, flatten, route
from .times import ByPhase

_TOO_RARE = 1e-5
_UNLUCKY = 6  # standard deviations, which a period passes about once in three years
#: Which legs to count.
Counted = Callable[[Leg], object]
_MANY_STEPS = 50  # in a request, with those of its branches


def computing(leg: Leg) -> bool:
    return leg.step.computes


def own(leg: Leg) -> bool:
    return not leg.in_branch


class Need(NamedTuple):
    """What requests ask of something that they share."""

    units: float
    time: float  # the mean, for a request
    squares: dict[str, float]  # each kind's part of the mean square
    queues: int = 1  # that the units are divided among

    def for_each(self, queues: float) -> Need:
        """With that many times the units, and a queue for each share of them."""
        return self._replace(units=self.units * queues, queues=math.ceil(queues))

    def use(self, rate: float) -> float:
        return rate * self.time / 1e9 / self.units

    def waiting(self, rate: float) -> float:
        """Roughly how many requests do, by Sakasegawa's formula."""
        use = min(self.use(rate), 0.98) if self.time else 0
        return self.queues * math.pow(use, math.sqrt(2 + 2 * self.units / self.queues)) / (1 - use)


class Demand:
    """Means per request, in ns. They leave out switches, cache refills and all queueing.

    `sizes` stand in for the sizes of pools, by name. With no `phase`, steps take their usual times.
    """

    def __init__(
        self, model: Model, sizes: Mapping[str, int] = frozendict(), phase: int | None = None
    ) -> None:
        self.model, self._sizes = model, sizes
        front, self._start = model.front, Place(model.front.name, phase)
        kinds = {n: kind for n, kind in model.kinds.items() if kind.share or model.load.script}
        self._shares = {name: kind.share for name, kind in kinds.items()}
        self._legs = {name: list(route(kind.steps, self._start)) for name, kind in kinds.items()}
        self.steps = [*flatten(kind.steps) for kind in kinds.values()]
        self._overhead = (front.port.dequeue_cost + front.port.lock_time) / front.port.batch
        if not front.policy.reuses_threads:
            self._overhead += front.create_cost
        self.cpu = self.mean(computing) + self._overhead
        self.total = self.mean(own) + self._overhead
        self.total_at_most = self.total + self._tick_time(own)
        waits = [step for step in self.steps if isinstance(step, Hold)] + [
            leg.step for legs in self._legs.values() for leg in legs if not leg.step.computes
        ]
        self.waits = bool(waits)
        self.blocks = any(step.keeps_thread for step in waits)

    def legs(self) -> Iterator[tuple[str, float, Leg]]:
        """Each with its kind, and that kind's share of the requests."""
        return ((n, share, leg) for n, share in self._shares.items() for leg in self._legs[n])

    def on_a_thread(self, pool: Pool) -> float:
        """For how long a request keeps a thread of that pool."""
        return self.needs[of_pool(POOL, pool.name)].time

    def on_a_thread_at_most(self, pool: Pool) -> float:
        return self.on_a_thread(pool) + self._tick_time(_on_a_thread_of(pool))

    def mean(self, counted: Counted) -> float:
        return sum(share * self._moments(name, counted)[0] for name, share in self._shares.items())

    def mean_with_background(self, counted: Counted) -> float:
        """With each request's part of the background work."""
        return self.mean(counted) + 1e9 * self._kept_by_jobs(counted) / self.throughput

    def _kept_by_jobs(self, counted: Counted) -> float:
        """How many such legs of background jobs are under way, on average."""
        return sum(
            leg.place.copies * leg.time.mean / self.model.background[name].every.moments.mean
            for name, legs in self.background.items()
            for leg in filter(counted, legs)
        )

    @property
    def too_small_for_its_jobs(self) -> str:
        """What background jobs alone need all of, if anything."""
        users: dict[str, Counted] = {CPUS: computing, QUOTA: computing}
        users |= {of_pool(POOL, pool.name): _on_a_thread_of(pool) for pool in self.model.pools}
        users |= {resource(name): _holding(name) for name in self.model.resources}
        needs = (name for name in self.needs if name in users)
        return next((n for n in needs if self._kept_by_jobs(users[n]) >= self.needs[n].units), "")

    def count(self) -> float:
        """The timed steps of a request, with those of its branches."""
        return sum(share * leg.place.copies * leg.place.chance for _, share, leg in self.legs())

    @property
    def lightness(self) -> float:
        """The share of a run's usual minimums that it gets. Many branches make them costly."""
        return min(1, max(0.05, _MANY_STEPS / (self.count() or 1)))

    def share(self, counted: Counted) -> float:
        """Of the requests, those with any such leg."""
        return sum(
            share * min(1, sum(leg.place.chance for leg in self._legs[name] if counted(leg)))
            for name, share in self._shares.items()
        )

    def thread_time_through(self, pool: Pool, counted: Counted) -> float:
        """The most spent on a thread of that pool, up to the end of the last such leg."""
        tick, on_a_thread = self.model.machine.timer_tick, _on_a_thread_of(pool)
        return sum(
            share * leg.place.copies * (leg.time.mean + tick * leg.step.ends_on_a_tick)
            for name, share in self._shares.items()
            for leg in dropwhile(lambda leg: not counted(leg), reversed(self._legs[name]))
            if on_a_thread(leg)
        )

    def _moments(self, kind: str, counted: Counted) -> tuple[float, float]:
        """The mean of these legs' total, and its mean square."""
        chosen = list(filter(counted, self._legs[kind]))
        mean = sum(leg.place.copies * leg.time.mean for leg in chosen)
        return mean, mean**2 + sum(leg.place.copies * leg.time.variance for leg in chosen)

    def _need(self, units: float, counted: Counted, overhead: float = 0) -> Need:
        squares = {n: share * self._moments(n, counted)[1] for n, share in self._shares.items()}
        return Need(units, self.mean(counted) + overhead, squares)

    def _threads_of(self, pool: Pool) -> Need:
        overhead = self._overhead if pool is self.model.front else 0
        threads = self._sizes.get(pool.name, pool.most)
        if pool.policy.has_io_threads and any(leg.place.after_io for *_, leg in self.legs()):
            threads += pool.of_io_threads().most
        return self._need(threads, _on_a_thread_of(pool), overhead)

    def _tick_time(self, counted: Counted) -> float:
        """The most that timer ticks add to these legs."""
        return self.model.machine.timer_tick * sum(
            share * leg.place.copies * leg.place.chance
            for _, share, leg in self.legs()
            if leg.step.ends_on_a_tick and counted(leg)
        )

    def variability(self, counted: Counted = own) -> float:
        """The squared coefficient of variation of a request's time in these legs."""
        _, mean, squares, _ = self._need(1, counted)
        return max(0.0, sum(squares.values()) / mean**2 - 1) if mean else 0.0

    @cached_property
    def span(self) -> float:
        """How long a slow request, and its client's thinking, lasts when nothing is in its way."""
        return self._span(self._legs.values())

    @cached_property
    def usual_span(self) -> float:
        """The same, without times that are too rare for a run to expect one."""
        starts = {
            n: self._start._replace(too_rare=_TOO_RARE / (x or 1)) for n, x in self._shares.items()
        }
        return self._span(route(self.model.kinds[n].steps, start) for n, start in starts.items())

    def _span(self, routes: Iterable[Iterable[Leg]]) -> float:
        tick = self.model.machine.timer_tick
        return self.model.load.think.moments.long + max(
            sum(leg.time.long * own(leg) + tick * leg.step.ends_on_a_tick for leg in legs)
            for legs in routes
        )

    @cached_property
    def needs(self) -> dict[str, Need]:
        cpus = self.model.machine.cpus
        needs = {CPUS: self._need(cpus, computing, self._overhead)}
        if quota := self.model.machine.quota:
            needs[QUOTA] = needs[CPUS]._replace(units=quota.cpus)
        for pool in self.model.pools:
            needs |= {
                of_pool(name, pool.name): need.for_each(self.busy_copies(pool))
                for name, need in self._of_a_copy(pool)
            }
        for name, spec in self.model.resources.items():
            need = self._need(spec.slots, _holding(name))
            if queues := self.model.connections if spec.per_connection else 1:
                needs[resource(name)] = need.for_each(queues)
        return needs

    def _of_a_copy(self, pool: Pool) -> Iterator[tuple[str, Need]]:
        port, threads = pool.port, self._threads_of(pool)
        yield POOL, threads
        if not self.blocks and port.concurrency < self.model.machine.cpus:  # so no overshoot
            yield GATE, threads._replace(units=port.concurrency)
        if port.lock_time:
            visits = self.share(lambda leg: leg.place.pool == pool.name)
            yield PORT_LOCK, Need(1, visits * port.lock_time * (1 + 1 / port.batch), {})

    def busy_copies(self, pool: Pool) -> float:
        """How many times the load of its busiest copy the whole pool has."""
        connections = self.model.load.connections
        return connections / math.ceil(connections / pool.copies) if connections else pool.copies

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
        load = self.model.load
        cycle = self.total + load.think.moments.mean
        offered = 1e9 * load.clients / cycle if load.clients and cycle else load.rate
        return min(self.capacity, offered or math.inf)

    @property
    def peak_rate(self) -> float:
        """The most requests per second that the server can be asked for, and finish."""
        load = self.model.load
        rates = [max(s.first_rate, s.last_rate) for s in load.stretches]
        rates += [load.log.peak_rate] if load.log else []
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
    def apart(self) -> float:
        """About the most requests that wait in separate queues, each of which keeps up."""
        divided = (need for need in self.needs.values() if need.queues > 1)
        return self.noise * sum(need.waiting(self.peak_rate) for need in divided)

    @cached_property
    def queues(self) -> int:
        """That most of the waiting is divided among."""
        return max(self.needs.values(), key=lambda need: need.waiting(self.peak_rate)).queues

    @cached_property
    def background(self) -> dict[str, list[Leg]]:
        jobs = self.model.background.items()
        return {name: [*route(job.steps, Place(job.pool, self._start.phase))] for name, job in jobs}

    @cached_property
    def longest_stop(self) -> float:
        """For how long a pause, or a quota in an unlucky period, stops every thread."""
        pauses, quota = self.model.machine.pauses, self.model.machine.quota
        stop = pauses.length.moments.long if pauses else 0
        if quota and quota.cpus < self.model.machine.cpus:
            need, requests = self.needs[CPUS], self.peak_rate * quota.period / 1e9
            spread = math.sqrt(requests * sum(need.squares.values())) if need.time else 0
            wanted = (need.time and requests * need.time) + _UNLUCKY * spread
            allowed = quota.cpus * quota.period
            stop += quota.period * (1 - allowed / max(wanted, allowed))
        return stop

    @property
    def longest_interruption(self) -> float:
        """The same, or how long a background job can keep what requests need."""
        jobs = (sum(leg.time.long for leg in legs if own(leg)) for legs in self.background.values())
        return self.longest_stop + max(jobs, default=0)

    @property
    def requests_in_a_cycle(self) -> float:
        """Between two of whichever interruptions come least often; 0 if there are none."""
        cycles = [each.moments.mean for each in self.model.beats]
        cycles += [quota.period] if (quota := self.model.machine.quota) else []
        return max(cycles) * self.throughput / 1e9 if cycles else 0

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
            + sum(rate / 1e9 * need.squares.get(name, 0) / 2 / need.units for need in tight)
            > 0.01 * self.total
        ]

    @cached_property
    def in_each_phase(self) -> list[Demand]:
        if not any(isinstance(s, Timed) and isinstance(s.time, ByPhase) for s in self.steps):
            return [self]
        return [Demand(self.model, self._sizes, n) for n in range(len(self.model.load.stretches))]

    def busy_threads(self, pool: Pool) -> float:
        """In one copy of it, by Little's law, at the worst of the load."""
        load = self.model.load
        held = [(each.peak_rate, each.on_a_thread_at_most(pool)) for each in self.in_each_phase]
        flowing = max(time and rate * time / 1e9 for rate, time in held) if load.flows else 0
        sent = sum(s.burst for s in load.stretches) + len(load.script)
        return (flowing + sent + self._kept_by_jobs(_on_a_thread_of(pool))) / self.busy_copies(pool)


def _on_a_thread_of(pool: Pool) -> Counted:
    return lambda leg: leg.step.keeps_thread and leg.place.pool == pool.name


def _holding(name: str) -> Counted:
    return lambda leg: name in leg.place.held
