"""Sources of requests."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import accumulate, chain, repeat
from typing import TYPE_CHECKING

import numpy as np

from iocpsim.kernel import Timer
from iocpsim.scenario import Demand, Load
from iocpsim.scenario.spec.loads import Stretch

from .request import Request
from .streams import Source, whole_numbers

if TYPE_CHECKING:
    from .server import Server


def start(server: Server, stagger: float) -> Callable[[int], None] | None:
    """Start the load. Return what must be called, with the time, when a request finishes."""
    load = server.setup.load
    if load.saturated:
        _saturate(server, stagger)
    elif load.clients:
        return _start_clients(server, load.clients, stagger)
    else:
        _start_arrivals(server, _arrival_times(load, server.streams.generator(Source.ARRIVALS)))
    return None


def _saturate(server: Server, stagger: float) -> None:
    """Keep one new request in the queue. It counts as arriving when it is dequeued."""
    port, deliver, requests = server.port, server.port.deliver, server.requests

    def replace(request: Request, now: int) -> None:
        if request.arrived < 0:
            request.arrived = now
            server.sent += 1
            deliver(next(requests), now)

    def fill(timer: Timer) -> None:
        # A loop, since each parked thread released from inside `replace` would deepen the stack.
        while True:
            deliver(request := next(requests), timer.due)
            if port.queue:
                break
            request.arrived = timer.due
            server.sent += 1
        port.on_dequeue.append(replace)

    in_flight = round(Demand(server.setup).throughput * stagger / 1e9)
    _start_arrivals(server, iter(_phases(server, in_flight, stagger)))
    Timer(server.machine.env, fill).start(math.ceil(stagger))


def _start_arrivals(server: Server, times: Iterator[int]) -> None:
    deliver, requests = server.port.deliver, server.requests

    def arrive(timer: Timer) -> None:
        request = next(requests)
        request.arrived = now = timer.due
        server.sent += 1
        deliver(request, now)
        if (due := next(times, None)) is not None:
            timer.start(due)
        else:
            server.arrival_due = False

    if (first := next(times, None)) is not None:
        server.arrival_due = True
        Timer(server.machine.env, arrive).start(first)


def _start_clients(server: Server, clients: int, stagger: float) -> Callable[[int], None]:
    load, env = server.setup.load, server.machine.env
    deliver, requests = server.port.deliver, server.requests
    thinking = server.streams.times(load.think, Source.THINKING)
    end = load.length
    spare_timers: list[Timer] = []

    def send(timer: Timer) -> None:
        spare_timers.append(timer)
        request = next(requests)
        request.arrived = timer.due
        server.sent += 1
        deliver(request, timer.due)

    def think(now: int) -> None:
        # Even with no thinking, the next request is a later event than the handler's Get.
        due = now + next(thinking)
        if end is None or due < end:
            (spare_timers.pop() if spare_timers else Timer(env, send)).start(due)

    for phase in _phases(server, clients, stagger + load.think.moments.mean):
        if end is None or phase < end:
            Timer(env, send).start(phase)
    return think


def _phases(server: Server, count: int, spread: float) -> list[int]:
    random = server.streams.generator(Source.ARRIVALS)
    return [int(phase) for phase in np.sort(random.random(count) * spread).tolist()]


def _arrival_times(load: Load, random: np.random.Generator) -> Iterator[int]:
    if load.arrivals:
        return iter(sorted(arrival.at for arrival in load.arrivals))
    if load.rate and not load.timed:
        gap = 1e9 / load.rate
        return accumulate(whole_numbers(lambda size: random.exponential(gap, size)))
    return chain.from_iterable(_stretch_times(stretch, random) for stretch in load.stretches())


def _stretch_times(stretch: Stretch, random: np.random.Generator) -> Iterator[int]:
    """A Poisson process with a linear rate: one of rate 1, through the inverse of its integral."""
    yield from repeat(stretch.start, stretch.burst)
    if not stretch.length:
        return
    rate = stretch.first_rate / 1e9
    slope = (stretch.last_rate / 1e9 - rate) / stretch.length
    reached = 0.0
    while reached < stretch.requests:
        counts = reached + np.cumsum(random.exponential(1, 1024))
        reached = counts[-1]
        counts = counts[counts < stretch.requests]
        offsets = 2 * counts / (rate + np.sqrt(np.maximum(0, rate**2 + 2 * slope * counts)))
        yield from (stretch.start + offset for offset in offsets.astype(np.int64).tolist())
