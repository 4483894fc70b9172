"""Thread pools: what a worker does, and when there are more or fewer of them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from iocpsim.kernel import Program, Thread, Timer, ms

from .request import LEAVE, Request

if TYPE_CHECKING:
    from .server import Server


class Pool:
    """A fixed number of threads, made before the run."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._machine = server.machine
        self._port = server.port
        self._settings = server.setup.pool
        self._idle_timeout: int | None = None
        self._one_get_each = False
        self.warming = False  # while true, a pool grows with no delay
        self.hoarded_ns = 0  # spent by requests in a batch, behind the one being handled
        self.created = 0  # during the run

    def start(self) -> None:
        for _ in range(self._settings.least):
            self._spawn(0)

    def task_waits(self, change: int) -> None:
        """A thread has begun (+1) or ended (-1) a `sync_over_async` wait."""

    @property
    def size(self) -> int:
        return len(self._machine.threads)

    def _spawn(self, create_cost: int) -> Thread:
        return self._machine.spawn(self._work(create_cost), parked=True, computes_first=True)

    def _work(self, create_cost: int) -> Program:
        server, machine, settings = self._server, self._machine, self._server.setup.port
        batch = settings.batch if settings.batch > 1 and not self._one_get_each else None
        get, least = self._port.get(None, batch), self._settings.least
        get_or_retire = self._port.get(self._idle_timeout, batch) if self._idle_timeout else None
        clock, dispatcher, client_thinks = machine.clock, machine.dispatcher, server.client_thinks
        cost = create_cost + settings.dequeue_cost
        while True:
            got = yield get_or_retire if get_or_retire and self.size > least else get
            if got is None:
                yield 0
                if self.size > least:
                    break
                continue
            if cost:
                yield cost
                cost = settings.dequeue_cost
            for request in self._one_by_one(got) if batch else (got,):
                for call in request.script:
                    if type(call) is not partial:
                        yield call  # type: ignore[misc]
                    elif (call := call(request)) is LEAVE:
                        break
                    elif call:
                        yield call
                else:
                    now = clock()
                    request.latencies.append(now - request.arrived)
                    if dispatcher.log:
                        machine.record("finish", detail=(request,))
                    if client_thinks:
                        client_thinks(now)
            if self._one_get_each:
                break
        self._retiring()

    def _one_by_one(self, batch: list[Request]) -> Iterator[Request]:
        received = self._machine.now
        for request in batch:
            self.hoarded_ns += self._machine.now - received
            yield request

    def _retiring(self) -> None:
        """A thread is about to exit."""


class GrowingPool(Pool):
    """Adds a thread whenever work has waited `grow_delay` for one; spare threads time out."""

    def start(self) -> None:
        self._idle_timeout = self._settings.idle_timeout
        self._growth = Timer(self._machine.env, self._grow)
        super().start()
        self._port.on_starved = self._on_starved
        self._on_starved()

    def _starved(self) -> bool:
        port = self._port
        return bool(port.queue) and not port.parked and port.active < port.limit

    def _delay(self) -> int:
        return 0 if self.warming else self._settings.grow_delay

    def _may_grow(self) -> bool:
        return self.size < self._settings.most

    def _on_starved(self) -> None:
        if not self._growth.callbacks and self._may_grow() and self._starved():
            self._growth.start(self._machine.now + self._delay())

    def _grow(self, _: Timer) -> None:
        if self._starved() and self._may_grow():
            self.created += 1
            self._machine.record("grow", detail=self.size + 1)
            self._spawn(self._settings.create_cost)
            self._on_starved()


class ThreadPerRequest(GrowingPool):
    """Every packet gets a new thread, which exits when it has handled it."""

    def start(self) -> None:
        self._one_get_each = True
        super().start()

    def _delay(self) -> int:
        return 0

    def _retiring(self) -> None:
        if self._port.queue and not self._growth.callbacks:  # a packet was kept out by the maximum
            self._growth.start(self._machine.now)


class DotNetPool(GrowingPool):
    """.NET's starvation and task-wait rules, without hill climbing.

    The rules raise a goal; a thread is created when work waits and the pool is below the goal.
    """

    DELAY_STEP = 25 * ms
    LONGEST_DELAY = 250 * ms

    def start(self) -> None:
        env = self._machine.env
        self._goal = self._settings.least
        self._waiting_for_tasks = 0
        self._last_dequeue = 0
        self._compensation = Timer(env, self._compensate)
        self._port.on_dequeue.append(self._note_dequeue)
        Timer(env, self._check_for_starvation).start(self._settings.grow_delay)
        super().start()

    def _delay(self) -> int:
        return 0

    def _may_grow(self) -> bool:
        return self.size < self._goal

    def _retiring(self) -> None:
        self._goal = self.size - 1

    def _raise_goal(self, goal: int) -> None:
        self._goal = max(self._goal, min(goal, self._settings.most))
        self._on_starved()

    def _note_dequeue(self, _: Request, now: int) -> None:
        self._last_dequeue = now

    def _check_for_starvation(self, timer: Timer) -> None:
        period = self._settings.grow_delay
        if self._starved() and timer.due - self._last_dequeue >= period:
            self._raise_goal(self.size + 1)
        timer.start(timer.due + period)

    def task_waits(self, change: int) -> None:
        self._waiting_for_tasks += change
        if change > 0 and not self._compensation.callbacks:
            self._compensate(None)

    def _compensate(self, delay_over: Timer | None) -> None:
        """Make up for threads that wait on tasks: a CPU count at once, then ever more slowly."""
        least, cpus = self._settings.least, self._machine.cpus
        wanted = min(least + self._waiting_for_tasks, self._settings.most)
        allowed = max(least + cpus, self._goal + bool(delay_over))
        self._raise_goal(wanted if self.warming else min(wanted, allowed))
        if self._goal < wanted:
            steps = 1 + (self._goal - least - cpus) // cpus
            delay = min(steps * self.DELAY_STEP, self.LONGEST_DELAY)
            self._compensation.start(self._machine.now + delay)


POOLS: dict[str, type[Pool]] = {
    "fixed": Pool,
    "growing": GrowingPool,
    "dotnet": DotNetPool,
    "per_request": ThreadPerRequest,
}
