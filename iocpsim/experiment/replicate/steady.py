"""Running a server to its steady state, and for as long as its estimates need."""

import math
from collections.abc import Callable
from statistics import fmean

from iocpsim.kernel import events_scheduled
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.scenario import Model
from iocpsim.scenario.model.demand import computing
from iocpsim.scenario.model.model import AUTO_BUDGET
from iocpsim.server import Meter, Reading, Server

from .batches import BATCHES, Batches, Progress
from .cold import ColdStart

_REQUESTS_PER_SLICE = 250
_FEWEST_WARMUP = 1_000
_FEWEST_MEASURED = 5_000  # which give a p99 to about 4%, over five replications
_FEWEST_IF_SATURATED = 2_000  # a p99.9 needs as many, and nobody waits through these latencies
_FEWEST_FOR_A_P99 = 250
_TAIL_SLACK = 2.5  # a p99 strays about twice as far as a plain mean does
_MOST_PILED_UP = 120_000  # requests, which bounds the cost of a rate far above the capacity
_SIGHTINGS = 20  # of each kind that matters and each interruption, in a replication
_RARE = 1e-4  # a kind this rare is not seen that often within the usual budget
# Five replications, each with this standard error, give a 95% interval of 1: sqrt(5) / t(4).
_ERROR_PER_PRECISION = 0.8


class FallsBehind(Exception):
    """An open load's backlog keeps growing."""


def is_staggered(model: Model) -> bool:
    automatic = model.run.warmup is None and not (model.run.duration or model.load.timed)
    # A saturated load is staggered with all the requests that its largest pool could hold.
    return automatic and not (model.load.saturated and model.front.policy.grows)


class SteadyRun:
    """Time advances in slices of a few hundred requests, so nothing here depends on their scale."""

    def __init__(self, model: Model, replication: int) -> None:
        self.server = Server(model, replication, staggered=is_staggered(model))
        self.still_growing = self.settled = False
        self.progress = Progress(*[math.nan] * 4)  # at the last look
        self.after_slice: Callable[[], None] = lambda: None
        self.backlog: list[int] = []  # after each slice since the warm-up
        self._settings = model.run
        self._demand = demand = self.server.demand
        crowd = is_staggered(model) and model.load.is_a_crowd and not model.sheds
        self._like_a_rate = crowd and demand.throughput < 0.9 * demand.capacity
        self._slice = math.ceil(_REQUESTS_PER_SLICE * 1e9 / max(demand.throughput, model.load.rate))
        self._events = self._events_to_settle = self._memory = 0
        self._meter = Meter(self.server)
        self._batches: Batches | None = None
        fewest = _FEWEST_IF_SATURATED if model.load.saturated else _FEWEST_MEASURED
        self._fewest = max(_FEWEST_FOR_A_P99, demand.lightness * fewest)
        window = model.run.requests or (model.run.duration or 0) * demand.throughput / 1e9
        #: A short window starts with shorter slices, so that it too has its batches.
        self._brevity = min(
            1,
            max(
                0.2 * demand.lightness,
                (0.9 * window or self._fewest) / BATCHES / _REQUESTS_PER_SLICE,
            ),
        )
        self._cold = ColdStart(self.server) if any(s.patience for s in self.server.stages) else None
        self._cold_columns: dict[Metric, float] = {}
        rarest = min((model.kinds[kind].share for kind in demand.weighty_kinds), default=1)
        self._to_see_each_kind = _SIGHTINGS * max(1 / rarest, demand.requests_in_a_cycle)
        is_rare = self._to_see_each_kind > _SIGHTINGS / _RARE
        self._budget = model.run.budget or AUTO_BUDGET * (5 if is_rare else 1)

    def run(self, enough: Callable[[Progress], bool] | None = None) -> Reading:
        """Warm up, then measure: as the scenario says, or until `enough` or the budget."""
        server, settings = self.server, self._settings
        if settings.warmup is None:
            self._warm_up()
            self.settled = True
        else:
            self._run_until(settings.warmup)
        self._start_measuring()
        self._batches = batches = Batches(server, self._meter, settings.warmup is None)
        if settings.duration:
            self._run_until(server.machine.now + settings.duration)
        elif settings.requests:
            self._run_to_count(server.served + settings.requests)
        else:
            self._run_until_enough(batches, enough or self._precise)
        reading = self._read()
        batches.adjust(reading.columns)
        return reading

    @property
    def catching_up(self) -> bool:
        return bool(self._cold and self._cold.held_back)

    def last_look(self) -> Reading:
        """What a server that is falling behind gets done, as things stand."""
        self.after_slice, self._batches = lambda: None, None
        self._start_measuring()
        fewest = _FEWEST_MEASURED * 1e9 / self._demand.throughput
        self._run_behind(0, max(self.server.machine.now / 10, fewest), _MOST_PILED_UP)
        return self._read()

    def behind_for_good(self) -> Reading:
        """What it gets done under a rate that it cannot meet, once its queue has a steady mix."""
        self._cold = None
        self._run_behind(2 * _FEWEST_WARMUP, 10 * self._span, _MOST_PILED_UP / 3)
        self._start_measuring()
        self._run_behind(2 * _FEWEST_MEASURED, 10 * self._span, _MOST_PILED_UP)
        return self._read()

    def _run_behind(self, requests: int, time: float, most_piled_up: float) -> None:
        """For so many requests and so long, unless that many more are waiting by then."""
        server = self.server
        count, end = server.served + requests, server.machine.now + time
        most_waiting = server.waiting + most_piled_up
        while server.waiting < most_waiting and (server.served < count or server.machine.now < end):
            self._advance()

    def _start_measuring(self) -> None:
        if self._cold and self._settings.warmup is None:
            self._cold_columns = self._cold.columns(self._meter.read().columns[metrics.LONGEST])
        self._memory = self._cold.memory if self._cold else 0
        self._cold, self._meter = None, Meter(self.server)
        self.backlog = [self.server.waiting]

    def _read(self) -> Reading:
        reading = self._meter.read()
        reading.columns |= self._cold_columns
        return reading

    @property
    def _part_of_a_slice(self) -> float:
        if self._batches is None:
            return self._brevity if self.server.model.load.saturated else 1
        return self._brevity if len(self._batches) < 5 * BATCHES else 1

    @property
    def _span(self) -> float:
        """Thinking is no part of it while a large crowd sends as steadily as a rate does."""
        load = self.server.model.load
        if self._like_a_rate and self.server.waiting > 50 + load.clients / 1000:
            self._like_a_rate = False  # a backlog that holds clients back takes as long to settle
        return self._demand.usual_span - load.think.moments.long * self._like_a_rate

    def _advance(
        self, latest: float = math.inf, or_until: Callable[[], bool] | None = None
    ) -> None:
        server = self.server
        length = math.ceil(self._slice * self._part_of_a_slice)
        self._meter.run(int(min(server.machine.now + length, latest)), or_until)
        if self._batches is not None:
            self._batches.mark()
        before, self._events = self._events, events_scheduled(server.machine.env)
        if self._events - before < _REQUESTS_PER_SLICE // 5 and not or_until:
            self._slice *= 2  # the server is far slower than its demands alone suggest
        elif self._events - before > 50 * _REQUESTS_PER_SLICE:
            self._slice = math.ceil(self._slice / 2)  # and has now sped up
        if self._cold:
            self._cold.look()
        self.backlog.append(server.waiting)
        self.after_slice()

    def _run_until(self, end: int) -> None:
        while self.server.machine.now < end:
            self._advance(end)

    def _run_to_count(self, count: int) -> None:
        server = self.server
        while (left := count - server.served) > 0:
            near = left < 1.3 * _REQUESTS_PER_SLICE * self._part_of_a_slice
            self._advance(or_until=(lambda: server.served >= count) if near else None)
            if near and count - server.served == left:
                self._slice *= 2

    def _warm_up(self) -> None:
        """Until the slowest requests are under way, and the queues have forgotten being empty."""
        server = self.server
        waiting: list[int] = []
        stride = round(_FEWEST_WARMUP * self._demand.lightness) // (
            4 if server.model.load.saturated else 1
        )
        while True:
            # Round numbers, so that the points of a sweep go on to measure the same requests.
            self._run_to_count((server.served // stride + 1) * stride)
            if self._let_the_pool_settle():
                waiting.clear()
            waiting.append(server.waiting)
            spent = self._events - self._events_to_settle > self._budget / 4
            # An open queue of mean length L relaxes in about 4 L^2 requests; allow five times that.
            is_open = server.model.load.rate or self._like_a_rate
            needed = 20 * fmean(waiting) ** 2 / self._demand.queues
            relaxed = spent or not is_open or server.served >= needed
            under_way = server.machine.now >= 1.5 * self._span
            if relaxed and under_way and server.served >= 4 * server.in_flight:
                return

    def _let_the_pool_settle(self) -> bool:
        """Whether that took any time. It has its own budget, or more while behind or growing."""
        cold, before = self._cold, self._events
        while cold and (cold.behind or cold.growing or cold.creeping or cold.shrinking):
            if self._events > self._budget * (10 if cold.growing else 1) and not cold.behind:
                self.still_growing = cold.growing or cold.creeping
                break
            if cold.behind and self._events > (10 if cold.draining else 5) * self._budget:
                raise FallsBehind
            self._advance()
        self._events_to_settle += self._events - before
        return self._events > before

    def _run_until_enough(self, batches: Batches, enough: Callable[[Progress], bool]) -> None:
        server, meter, demand = self.server, self._meter, self._demand
        # Batch means cannot know of a rare long request before one has come; the inputs do.
        variability = max(demand.variability(), demand.variability(computing))
        wanted = variability / (2 * _ERROR_PER_PRECISION * self._settings.precision) ** 2
        if batches.has_controls:  # then it need only have met the tail
            wanted = min(wanted, self._fewest * variability)
        wanted = max(wanted, self._to_see_each_kind)
        next_look = 0.0
        while True:
            self._advance()
            if (
                len(batches) < BATCHES
                or server.machine.now - meter.start < 4 * self._span
                or meter.served < max(self._fewest, 6 * server.in_flight)
            ):
                continue
            spent = self._events - self._events_to_settle >= self._budget
            # Lower minimums may end a run that is precise, and never one that is not.
            spent = spent and meter.served >= self._fewest / demand.lightness
            outlasted = server.machine.now - meter.start >= self._memory
            if spent or (outlasted and meter.served >= max(next_look, wanted)):
                next_look = 1.25 * meter.served  # few looks: each may stop a run by luck
                self.progress = batches.progress()
                if meter.served < wanted:  # the batches have yet to show all their spread
                    error = max(
                        self.progress.throughput_error, math.sqrt(variability / meter.served)
                    )
                    self.progress = self.progress._replace(throughput_error=error)
                if spent or (meter.served >= wanted and enough(self.progress)):
                    return

    def _precise(self, progress: Progress) -> bool:
        allowed = _ERROR_PER_PRECISION * self._settings.precision
        # A thread that outnumbers the CPUs may wait many quanta; each should have had a turn.
        stalled = max(self.server.ready_waits(), default=0)
        latency_is_precise = (
            progress.latency_error <= 4 * allowed
            if self.server.model.load.saturated
            else max(progress.latency_error / 2, progress.plain_latency_error / _TAIL_SLACK)
            <= allowed
        )
        return (
            progress.throughput_error <= allowed
            and latency_is_precise
            and stalled < self.server.machine.now - self._meter.start
        )
