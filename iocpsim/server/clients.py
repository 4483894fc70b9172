"""Clients: when each request is sent."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from heapq import heappop, heappush
from itertools import accumulate, chain, count, repeat
from operator import itemgetter

import numpy as np

from iocpsim.kernel import Machine, Timer
from iocpsim.scenario import Source
from iocpsim.scenario.model.sources import Stretch

from .connections import Copies
from .logged import logged_arrivals
from .stage import Stage
from .streams import Stream, Streams, whole_numbers
from .task import Connection, Request


class Clients:
    """Posts `requests`. Call one of `arrive`, `saturate` and `loop` to say when."""

    def __init__(
        self,
        machine: Machine,
        streams: Streams,
        requests: Iterator[Request],
        post: Callable[[Request, int], None],
    ) -> None:
        self.sent = 0
        self.arrival_due = False
        self._env, self._streams, self._requests, self._post = machine.env, streams, requests, post
        self._random = streams.generator(Stream.ARRIVALS)

    def arrive(self, load: Source) -> None:
        self._send_at(_arrival_times(load, self._random, self._streams))

    def saturate(self, pool: Copies, in_flight: int, stagger: float) -> None:
        """Keep one new request in each queue. It counts as arriving when it is dequeued."""
        self._send_at(iter(self._scattered(in_flight, stagger)))
        for lot, stage in enumerate(pool.stages):
            requests = _at(stage, lot, self._requests) if pool.stages[1:] else self._requests
            Timer(self._env, partial(self._fill, stage, requests)).arm(math.ceil(stagger))

    def _fill(self, stage: Stage, requests: Iterator[Request], timer: Timer) -> None:
        post = stage.post

        def replace(task: object, now: int) -> None:
            if type(task) is Request and task.arrived < 0:
                task.arrived = now
                self.sent += 1
                post(next(requests), now)

        # A loop, since each parked thread released inside `replace` would deepen the stack.
        while True:
            post(request := next(requests), timer.due)
            if stage.queued:
                break
            request.arrived = timer.due
            self.sent += 1
        stage.on_dequeue.append(replace)

    def loop(
        self, load: Source, stagger: float, connects: bool
    ) -> Callable[[Request, int, bool], None]:
        """Start clients that await their answers. Returns what to call as a request ends."""
        env, post, requests = self._env, self._post, self._requests
        end = load.end if load.timed else math.inf
        thinking = self._streams.times(load.think, Stream.THINKING)
        spare_timers: list[Timer] = []
        leaving = 0  # clients that a phase has dismissed, and that stop in place of sending
        closed: list[Connection] = []  # by those clients, for the next to come
        unused = (Connection(number, number) for number in count())

        def send(timer: Timer) -> None:
            nonlocal leaving
            spare_timers.append(timer)
            if leaving:
                leaving -= 1
                if connects:
                    heappush(closed, timer.owner)
                return
            request = next(requests)
            if connects:
                request.connection = timer.owner
            request.arrived = timer.due
            self.sent += 1
            post(request, timer.due)

        def think(request: Request, now: int, _: bool) -> None:
            # Even with no thinking, the next request is a later event than the handler's Get.
            if (due := now + next(thinking)) < end:
                timer = spare_timers.pop() if spare_timers else Timer.shared(env, (send,), None)
                if connects:
                    timer.owner = request.connection
                timer.arm(due)

        def change(by: int, now: int) -> None:
            nonlocal leaving
            joining, leaving = max(0, by - leaving), max(0, leaving - by)
            mean = load.think.moments.mean
            for offset in (
                self._midway(joining, load, stagger) if stagger else self._scattered(joining, mean)
            ):
                if now + offset < end:
                    connection = heappop(closed) if closed else next(unused)
                    Timer.shared(env, (send,), connection).arm(now + offset)

        def follow(timer: Timer) -> None:
            change(next(counts), timer.due)
            if (due := next(times, None)) is not None:
                timer.arm(due)

        if load.timed:
            times, counts = (map(itemgetter(part), _client_changes(load)) for part in (0, 1))
            Timer(env, follow).arm(next(times))
        else:
            change(load.clients, 0)
        return think

    def _send_at(self, times: Iterator[int]) -> None:
        post, requests = self._post, self._requests

        def arrive(timer: Timer) -> None:
            request = next(requests)
            request.arrived = now = timer.due
            self.sent += 1
            post(request, now)
            if (due := next(times, None)) is not None:
                timer.arm(due)
            else:
                self.arrival_due = False

        if (first := next(times, None)) is not None:
            self.arrival_due = True
            Timer(self._env, arrive).arm(first)

    def _midway(self, many: int, load: Source, request_ns: float) -> list[int]:
        """When clients next send, if they have long been at it: most are found in a long round."""
        draws = self._streams.times(load.think, Stream.THINKING, 1)
        rounds = np.fromiter(draws, float, max(many, 100)) + request_ns
        found_in = self._random.choice(rounds, many, p=rounds / rounds.sum())
        return [int(time) for time in np.sort(found_in * self._random.random(many)).tolist()]

    def _scattered(self, many: int, over: float) -> list[int]:
        return [int(time) for time in np.sort(self._random.random(many) * over).tolist()]


def _at(stage: Stage, lot: int, requests: Iterator[Request]) -> Iterator[Request]:
    for request in requests:
        request.stage, request.connection = stage, request.connection._replace(lot=lot)
        yield request


def _client_changes(load: Source) -> Iterator[tuple[int, int]]:
    """When clients come or go, and how many."""
    present = 0
    for stretch in load.stretches:
        yield stretch.start, stretch.first_clients - present
        present, ramp = stretch.last_clients, stretch.last_clients - stretch.first_clients
        for step in range(abs(ramp)):
            yield (
                stretch.start + stretch.length * (2 * step + 1) // (2 * abs(ramp)),
                ramp // abs(ramp),
            )


def _arrival_times(load: Source, random: np.random.Generator, streams: Streams) -> Iterator[int]:
    if load.log:
        return map(int, logged_arrivals(load.log, streams)[0])
    if load.script:
        return (arrival.at for arrival in load.script)
    even = load.even
    if load.steady_rate:
        gap = 1e9 / load.rate
        if even:
            return map(round, count(0, gap))
        return accumulate(whole_numbers(lambda size: random.exponential(gap, size)))
    return chain.from_iterable(_stretch_times(each, random, even) for each in load.stretches)


def _stretch_times(stretch: Stretch, random: np.random.Generator, even: bool) -> Iterator[int]:
    """Arrivals at a linear rate: one of rate 1, through the inverse of its integral."""
    yield from repeat(stretch.start, stretch.burst)
    if not stretch.length:
        return
    rate = stretch.first_rate / 1e9
    slope = (stretch.last_rate / 1e9 - rate) / stretch.length
    reached = -1.0 if even else 0.0
    while reached < stretch.requests:
        counts = reached + np.cumsum(np.ones(1024) if even else random.exponential(1, 1024))
        reached = counts[-1]
        counts = counts[counts < stretch.requests - 1e-6]
        rates = np.sqrt(np.maximum(1e-60, rate**2 + 2 * slope * counts))
        offsets = np.minimum(2 * counts / (rate + rates) + 1e-3 * even, stretch.length)
        yield from (stretch.start + offset for offset in offsets.astype(np.int64).tolist())
