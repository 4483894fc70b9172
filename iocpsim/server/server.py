"""One model, wired to a kernel."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, count, islice
from typing import Any

from iocpsim.kernel import Machine, Timer, Trace, events_scheduled
from iocpsim.scenario import Model, Pool, Slots, Source
from iocpsim.scenario.model.demand import Demand
from iocpsim.scenario.model.interruptions import PAUSE, QUOTA

from .admission import Door
from .clients import Clients
from .connections import Copies, PerConnection, connected, new_connections
from .deadlock import Deadlock, Watchdog
from .interruptions import Freezer, Pauser, Throttle, schedule, starts
from .lock import Lock
from .logged import logged_arrivals
from .policies import STAGES
from .resource import Resource
from .retries import Retrier
from .stage import Stage
from .steps import Places, Script, Scripts
from .streams import Stream, Streams, whole_numbers
from .task import Child, Chore, Ledger, Request, Task, requests
from .warm_up import WarmingLedger


class TooLong(Exception):
    """A run has had more events than it was allowed."""


class Server:
    """`traced` records it from the very start.

    `staggered` spreads a closed load's first requests over one request's time. In step, constant
    waits would make them finish in waves for ever, and a window would cut through a wave.
    """

    def __init__(
        self,
        model: Model,
        replication: int = 0,
        *,
        traced: bool = False,
        staggered: bool = False,
    ) -> None:
        self.model, self.demand = model, Demand(model)
        self._streams = streams = Streams(model.run.seed, replication)
        self.machine = machine = Machine(**_kernel_options(model))
        self.trace = Trace(machine) if traced else None
        self.pools = {pool.name: self._copies(pool, n) for n, pool in enumerate(model.pools)}
        workers = [*pool.stages for pool in self.pools.values()]
        self.stages = list(dict.fromkeys([*workers, *(stage.for_io for stage in workers)]))
        self.front = self.pools[model.front.name]
        self._watchdog = Watchdog(machine, self.stages)
        self.resources = {name: self._resource(name, x) for name, x in model.resources.items()}
        for each in self.resources.values() if traced else ():
            each.describe()
        phases = [stretch.start for stretch in model.load.stretches]
        places = Places(self.pools, self.resources, phases)
        self.ledger = (WarmingLedger if model.timed_warmup else Ledger)(machine, model.kinds)
        if model.timed_warmup:  # armed first, so that it comes before any arrival at that instant
            Timer(machine.env, self._end_the_warm_up).arm(model.timed_warmup)
        self.scripts = Scripts(machine, streams, self._watchdog, self.ledger, places)
        self.retrier: Retrier | None = None
        self.clients, *_ = [self._start(source, streams, staggered) for source in model.sources]
        self.freezers = dict(self._freezers(streams))
        for index, name in enumerate(model.background):
            self._schedule(name, index)

    def _end_the_warm_up(self, _: Timer) -> None:
        self.ledger.last_early = self.clients.sent

    def _copies(self, pool: Pool, index: int) -> Copies:
        make, random = STAGES[pool.policy.name], self._streams.generator(Stream.POOL, index)
        labels = [f"{pool.name or 'port'} {number + 1}" for number in range(pool.copies)]
        labels = labels if pool.copies > 1 else [pool.name]
        return Copies([make(self.machine, pool, random, label) for label in labels])

    def _resource(self, name: str, spec: Slots) -> Resource | PerConnection:
        kind = Lock if spec.spin or not spec.fair else Resource
        make = partial(kind, self.machine, self._watchdog, name, spec)
        return PerConnection(self.machine, name, spec, make) if spec.per_connection else make()

    def _freezers(self, streams: Streams) -> Iterator[tuple[str, Freezer]]:
        machine, model = self.machine, self.model
        if pauses := model.machine.pauses:
            times = starts(pauses.every, streams, (Stream.PAUSES, 0), model.load.timed)
            yield PAUSE, Pauser(machine, times, streams.times(pauses.length, Stream.PAUSES, 1))
        if quota := model.machine.quota:
            yield QUOTA, Throttle(machine, quota)

    def _schedule(self, name: str, index: int) -> None:
        job, source = self.model.background[name], (Stream.BACKGROUND, index)
        numbers = count(-1 - index, -len(self.model.background))
        connections = new_connections(self._streams.generator(*source, 2), numbers)

        def post(chore: Chore, now: int) -> None:
            chore.connection = next(connections)
            self.pools[job.pool].send(chore).post(chore, now)

        times = starts(job.every, self._streams, (*source, 0), self.model.load.timed)
        scripts = self.scripts.of(job.steps, (self.ledger.finish_chore, None), *source, 1)
        schedule(self.machine, name, times, scripts, post)

    def _connect(self, load: Source, streams: Streams) -> Clients:
        """From the first pool outwards: admission, retries, and the clients."""
        model, post = self.model, self.front.post
        send = Door(model.admission, self.front, self.ledger).post if model.admission else post
        if load.gives_up:
            fresh = {
                kind: requests(each) for kind, each in self._by_kind(load, Stream.RETRIES).items()
            }
            backoffs, kinds = streams.times(load.backoff, Stream.BACKOFF), _kinds(load, streams)
            self.retrier = Retrier(
                self.machine, load, backoffs, kinds, lambda x: next(fresh[x]), send, self.ledger
            )
            self.ledger.on_end, send = self.retrier.attempt_ended, self.retrier.post
        by_kind = self._by_kind(load, Stream.STEPS)
        scripts = map(next, map(by_kind.__getitem__, _kinds(load, streams)))
        [only, *others] = by_kind.values()
        sent = requests(scripts if others else only)
        if model.tells_connections_apart and not load.clients:
            sent = connected(sent, load.connections, streams.generator(Stream.CONNECTIONS))
        return Clients(self.machine, streams, sent, send)

    def _by_kind(self, load: Source, stream: Stream) -> dict[str, Iterator[Script]]:
        ledger = self.ledger
        return {
            name: self.scripts.of(kind.steps, (ledger.finish, ledger.latencies[name]), stream, n)
            for n, (name, kind) in enumerate(load.kinds.items())
        }

    def _start(self, load: Source, streams: Streams, staggered: bool) -> Clients:
        clients, demand = self._connect(load, streams), self.demand
        stagger = demand.total if staggered else 0
        if load.saturated:
            clients.saturate(self.front, round(demand.throughput * stagger / 1e9), stagger)
        elif load.clients:
            think = clients.loop(load, stagger, self.model.tells_connections_apart)
            (self.retrier or self.ledger).on_end = think
        else:
            clients.arrive(load)
        return clients

    @property
    def work(self) -> int:
        """What simulating it has cost, in events. Keeping a request costs about two more."""
        return events_scheduled(self.machine.env) + 2 * self.waiting

    def run(self, until: int, or_until: Callable[[], bool] | None = None) -> None:
        """Simulate, or raise Deadlock. `or_until` is asked between instants, which is slower."""
        self._watchdog.check_for_a_stall(bool(self.scripts.io.pending))
        env = self.machine.env
        if (limit := self.model.run.most_events) and self.work > limit:
            raise TooLong
        try:
            while or_until and (next_event := env.peek()) < until:
                if next_event > env.now and or_until():
                    return
                env.step()
            if not (or_until and or_until()):
                self.machine.run(until)
        except Deadlock as deadlock:
            raise replace(deadlock, finished=self.finished) from None

    def kinds(self) -> Iterator[str]:
        """The kind of each request, from the first."""
        return _kinds(self.model.load, self._streams)

    def start_trace(self) -> Trace:
        """The trace taken from the start, or else one from now."""
        if self.trace is None:
            self.trace = Trace(self.machine)
            self._describe(self.trace)
            self.trace.opening = len(self.trace.records)
        return self.trace

    def _describe(self, trace: Trace) -> None:
        """Record what the kernel cannot know of the present state."""
        for stage in self.stages:
            stage.describe()
        for each in self.resources.values():
            each.describe()
        self.scripts.branches.describe()
        self.scripts.io.describe()
        for thread in self.machine.threads.values():
            for task in thread.local.holding():
                self.machine.record("carry", thread, None, task)
        details = (record.detail for record in trace.records)
        subjects = (each[0] if isinstance(each, tuple) else each for each in details)
        lineages = (each.lineage() for each in subjects if isinstance(each, Task))
        for task in dict.fromkeys(chain.from_iterable(lineages)):
            if hasattr(task, "failed"):  # and yet a branch of it goes on
                self.machine.record("abort", detail=(task,))
                continue
            if hasattr(task, "resumed"):
                self.machine.record("under_way", detail=(task,))
            if self.retrier and isinstance(task, Request) and not self.retrier.awaits(task):
                self.machine.record("give_up", detail=(task, False))

    @property
    def finished(self) -> int:
        return self.ledger.finished

    @property
    def served(self) -> int:
        """Attempts that ran to their end, or to the timeout of a step."""
        return self.ledger.finished + self.ledger.aborted

    @property
    def attempts(self) -> int:
        return self.clients.sent + (self.retrier.retried if self.retrier else 0)

    @property
    def in_flight(self) -> int:
        return self.attempts - self.served - self.ledger.rejected

    def is_done(self) -> bool:
        """Whether a timed load has sent its last request, and that has finished."""
        over = not self.clients.arrival_due and self.machine.now >= self.model.load.end
        return over and not self.in_flight and not (self.retrier and self.retrier.pending)

    @property
    def waiting(self) -> int:
        """Requests that wait for a thread, a CPU or a slot."""
        for_slots = sum(len(each.waiters) for each in self.resources.values())
        return (
            sum(stage.queued for stage in self.stages)
            + self.machine.dispatcher.ready_threads
            + for_slots
        )

    def lacks_threads(self, stage: Stage) -> bool:
        """Whether its tasks would be better off with more, at this instant."""
        if stage.has_a_free_thread:
            return False
        # Threads that wait for a slot are missing from the pool because of it.
        stuck = self._watchdog.reasons[stage]
        longest = max(self.resources, key=stuck.__getitem__, default="")
        return stuck[longest] <= stage.size / 8 or self._holders_lack_threads(longest)

    def _holders_lack_threads(self, name: str) -> bool:
        """Whether most of a few wait for nothing but a thread, for themselves or their branches."""
        holders = islice(self.resources[name].holders, 8)
        tasks = [leaf for holder in holders for leaf in self.scripts.branches.leaves(holder)]
        idle = {
            task
            for task in tasks
            if (isinstance(task, Child) or hasattr(task, "resumed"))
            and not (task in self.scripts.io.pending or self._watchdog.is_waiting(task))
        }
        for thread in self.machine.threads.values() if 2 * len(idle) > len(tasks) else ():
            idle.difference_update(thread.local.holding())
        return 2 * len(idle) > len(tasks)

    def ready_waits(self) -> list[int]:
        return self.machine.dispatcher.ready_waits(self.machine.now)


def _kernel_options(model: Model) -> dict[str, Any]:
    return {key: x for key, x in vars(model.machine).items() if key not in ("pauses", "quota")}


def _kinds(load: Source, streams: Streams) -> Iterator[str]:
    """The kind of one request after another: as scripted or logged, or else drawn by weight."""
    names, shares = list(load.kinds), [kind.share for kind in load.kinds.values()]
    if load.log:
        return map(names.__getitem__, logged_arrivals(load.log, streams)[1].tolist())
    random = streams.generator(Stream.KINDS)
    drawn = map(
        names.__getitem__, whole_numbers(lambda size: random.choice(len(names), size, p=shares))
    )
    if not load.script:
        return drawn
    return (next(drawn) if each.kind is None else each.kind for each in load.script)
