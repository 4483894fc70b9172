"""One setup, wired to a kernel."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from iocpsim.kernel import Call, Machine, Trace
from iocpsim.scenario import Demand, Setup
from iocpsim.scenario.spec.demand import BATCH, CPUS, GATE, POOL, resource

from .clients import Clients
from .deadlock import Deadlock, Watchdog
from .policies import STAGES
from .resource import Resource
from .steps import Scripts
from .streams import Source, Streams, whole_numbers
from .task import Ledger, requests


class Server:
    """`traced` records it from the very start.

    `staggered` spreads a closed load's first requests over one request's time. In step, constant
    waits would make them finish in waves for ever, and a window would cut through a wave.
    """

    def __init__(
        self,
        setup: Setup,
        replication: int = 0,
        *,
        traced: bool = False,
        staggered: bool = False,
    ) -> None:
        self.setup = setup
        streams = Streams(setup.run.seed, replication)
        self.machine = machine = Machine(**dict(setup.machine))
        self.trace = Trace(machine) if traced else None
        self.stage = STAGES[setup.pool.policy](
            machine, setup.pool, setup.port, streams.generator(Source.POOL)
        )
        self._watchdog = Watchdog(machine)
        self.resources = {
            name: Resource(machine, self._watchdog, name, slots)
            for name, slots in setup.resources.items()
        }
        self.ledger = Ledger(machine, setup.handler)
        self._scripts = Scripts(machine, streams, self._watchdog, self.resources)
        self.clients = Clients(machine, streams, requests(self._mix(streams)), self.stage.post)
        demand = Demand(setup)
        stagger = demand.total if staggered else 0
        if setup.load.saturated:
            in_flight = round(demand.throughput * stagger / 1e9)
            self.clients.saturate(self.stage, in_flight, stagger)
        elif setup.load.clients:
            self.ledger.on_end = self.clients.loop(setup.load, stagger)
        else:
            self.clients.arrive(setup.load)

    def run(self, until: int, or_until: Callable[[], bool] | None = None) -> None:
        """Simulate, or raise Deadlock. `or_until` is asked between instants, which is slower."""
        self._watchdog.check_for_a_stall([self.stage], self._scripts.io_pending)
        env = self.machine.env
        try:
            while or_until and (next_event := env.peek()) < until:
                if next_event > env.now and or_until():
                    return
                env.step()
            if not (or_until and or_until()):
                self.machine.run(until)
        except Deadlock as deadlock:
            raise replace(deadlock, finished=self.finished) from None

    def start_trace(self) -> Trace:
        """The trace taken from the start, or else one from now."""
        if self.trace is None:
            self.trace = Trace(self.machine)
            self.stage.describe()
            self.trace.opening = len(self.trace.records)
        return self.trace

    @property
    def finished(self) -> int:
        return self.ledger.finished

    @property
    def in_flight(self) -> int:
        return self.clients.sent - self.finished

    def is_done(self) -> bool:
        """Whether a timed load has sent its last request, and that has finished."""
        over = not self.clients.arrival_due and self.machine.now >= self.setup.load.end
        return over and not self.in_flight

    @property
    def waiting(self) -> int:
        """Requests that wait for a thread, a CPU or a slot."""
        for_slots = sum(len(each.waiters) for each in self.resources.values())
        return self.stage.queued + self.machine.dispatcher.ready_threads + for_slots

    def why_queued(self) -> str:
        """Why a task that waits for a thread has none, at this instant."""
        stage = self.stage
        if stage.has_a_free_thread and stage.port.active >= stage.port.limit:
            return GATE if self.machine.dispatcher.idle_cpus else CPUS
        if stage.has_a_free_thread:
            return BATCH
        # Threads that wait for a slot are missing from the pool because of it.
        longest = max(self.resources.values(), key=lambda each: each.blocked, default=None)
        return resource(longest.name) if longest and longest.blocked > stage.size / 8 else POOL

    def ready_waits(self) -> list[int]:
        return self.machine.dispatcher.ready_waits(self.machine.now)

    def _mix(self, streams: Streams) -> Iterator[tuple[Call, ...]]:
        """The script of one request after another, each of a kind drawn by weight."""
        setup, ledger = self.setup, self.ledger
        by_kind = {
            name: self._scripts.of(index, kind.steps, (ledger.finish, ledger.latencies[name]))
            for index, (name, kind) in enumerate(setup.handler.items())
        }
        sources = list(by_kind.values())
        if len(sources) == 1:
            return sources[0]
        random, shares = streams.generator(Source.KINDS), list(setup.shares.values())
        choices = whole_numbers(lambda size: random.choice(len(sources), size, p=shares))
        mixed = map(next, map(sources.__getitem__, choices))
        if setup.load.arrivals:
            script = sorted(setup.load.arrivals, key=lambda arrival: arrival.at)
            return (next(mixed if each.kind is None else by_kind[each.kind]) for each in script)
        return mixed
