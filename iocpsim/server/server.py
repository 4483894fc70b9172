"""One setup, wired to a kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from iocpsim.kernel import Machine, Port, Trace
from iocpsim.scenario import Demand, Setup

from . import loads
from .deadlock import Watchdog
from .pools import POOLS
from .request import Request, requests
from .resource import Resource
from .steps import scripts
from .streams import Source, Streams, whole_numbers


class Server:
    """`traced` records it from the very start. `warming` lets its pool grow with no delay.

    `staggered` spreads a closed load's first requests over one request's time. In step, constant
    waits would make them finish in waves for ever, and a window would cut through a wave.
    """

    def __init__(
        self,
        setup: Setup,
        replication: int = 0,
        *,
        traced: bool = False,
        warming: bool = False,
        staggered: bool = False,
    ) -> None:
        self.setup = setup
        self.streams = Streams(setup.run.seed, replication)
        self.machine = Machine(**dict(setup.machine))
        self.trace = Trace(self.machine) if traced else None
        self.port = Port(self.machine, setup.port.concurrency, setup.port.wake_order)
        self.resources = {
            name: Resource(self, name, slots) for name, slots in setup.resources.items()
        }
        self.watchdog = Watchdog(self)
        self.sent = self._taken = 0
        self.io_pending = 0
        self.arrival_due = False
        #: By kind, the latencies in ns of the requests that finished since they were last taken.
        self.latencies: dict[str, list[int]] = {kind: [] for kind in setup.handler}
        self.requests = self._requests()
        self.pool = POOLS[setup.pool.policy](self)
        self.pool.warming = warming
        self.client_thinks = loads.start(self, Demand(setup).total if staggered else 0)
        self.pool.start()

    def run(self, until: int, or_until: Callable[[], bool] | None = None) -> None:
        """Simulate, or raise Deadlock. `or_until` is asked between instants, which is slower."""
        self.watchdog.check_for_a_stall()
        env = self.machine.env
        while or_until and (next_event := env.peek()) < until:
            if next_event > env.now and or_until():
                return
            env.step()
        if not (or_until and or_until()):
            self.machine.run(until)

    @property
    def finished(self) -> int:
        return self._taken + sum(map(len, self.latencies.values()))

    def take_latencies(self, kind: str) -> list[int]:
        taken = self.latencies[kind].copy()
        self.latencies[kind].clear()
        self._taken += len(taken)
        return taken

    def is_done(self) -> bool:
        """Whether a timed load has sent its last request, and that has finished."""
        over = not self.arrival_due and self.machine.now >= self.setup.load.end
        return over and self.finished == self.sent

    @property
    def waiting(self) -> int:
        """Requests that wait for a thread, a CPU or a slot."""
        for_slots = sum(len(resource.waiters) for resource in self.resources.values())
        return len(self.port.queue) + self.machine.dispatcher.ready_threads + for_slots

    def ready_waits(self) -> list[int]:
        return self.machine.dispatcher.ready_waits(self.machine.now)

    def _requests(self) -> Iterator[Request]:
        setup = self.setup
        by_kind = {
            name: requests(scripts(self, index, kind.steps), self.latencies[name])
            for index, (name, kind) in enumerate(setup.handler.items())
        }
        sources = list(by_kind.values())
        if len(sources) == 1:
            return sources[0]
        random, shares = self.streams.generator(Source.KINDS), list(setup.shares.values())
        choices = whole_numbers(lambda size: random.choice(len(sources), size, p=shares))
        mixed = map(next, map(sources.__getitem__, choices))
        if setup.load.arrivals:
            script = sorted(setup.load.arrivals, key=lambda arrival: arrival.at)
            return (next(mixed if each.kind is None else by_kind[each.kind]) for each in script)
        return mixed
