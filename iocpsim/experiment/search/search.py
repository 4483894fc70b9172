"""The one search: along any key, for the last value that meets some criteria."""

import math
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from statistics import fmean
from typing import NamedTuple

from iocpsim.experiment.findings.parts import MET, UNDECIDED
from iocpsim.experiment.targets import ruling
from iocpsim.measure import metrics
from iocpsim.measure.outcome import DEADLOCKED
from iocpsim.scenario import ScenarioError, Shortcut
from iocpsim.scenario.model.demand import Demand

from .criteria import Criterion
from .judge import Judge
from .trials import SAME_THROUGHPUT

_STRIDES = (2, 4, 16, 256, 65_536)
_RETREATS = (0, 0.01, 0.03, 0.1, 0.3)
_MOST_QUANTA = 20  # for a request, past which trials crawl


class Axis(NamedTuple):
    """What is known of a key before any trial."""

    harder: int  # 1 if criteria get harder as it rises, or else -1; a guess, unless `is_a_supply`
    whole: bool = True
    resolution: float = 1  # the ratio at which two values count as the same
    lowest: float = 0
    highest: float = math.inf
    is_a_load: bool = False  # so that more never cures an overload
    is_a_supply: bool = False  # so that, from plenty, more is tried only while it helps
    may_peak: bool = False  # whether too much of that supply can do harm
    cures_a_deadlock_by: float = 0


class Edge(NamedTuple):
    """`value` is None if nothing meets the criteria, and `beyond` if nothing tried misses them."""

    value: float | None
    beyond: float | None = None  # the nearest value that misses


class Search[Setting: Hashable]:
    """`at` gives the setting that has a value of the key."""

    def __init__(self, judge: Judge[Setting], axis: Axis, at: Callable[[float], Setting]) -> None:
        self._judge, self._trials, self._axis, self._at = judge, judge.trials, axis, at

    def passes(self, value: float) -> bool:
        return self._judge.passes(self._at(value))

    def find(self, start: float) -> Edge:
        if (passing := self.first_to_pass(start)) is None:
            return Edge(None)
        edge = self.edge(passing, self._axis.harder)
        if edge.beyond is not None or self._axis.is_a_supply:
            return edge
        if edge.value == 1 and self._axis.whole:  # there is no less, but does more matter?
            self.passes([1, *self._walk(passing, 1)][:4][-1])
            return edge
        other = self.edge(passing, -self._axis.harder)
        return edge if other.beyond is None else other

    def first_to_pass(self, start: float) -> float | None:
        if self.passes(start):
            return start
        easier = -self._axis.harder
        for direction in (easier,) if self._axis.is_a_supply else (easier, -easier):
            last = start
            for value in self._walk(start, direction):
                if self.passes(value):
                    return value
                if not self._missed(last) & self._missed(value):  # the stride may have gone past
                    if (inside := self._inside(last, value)) is not None:
                        return inside
                elif self._leads_nowhere(last, value):
                    break
                last = value
        return best if self._axis.may_peak and self.passes(best := self.peak(start)) else None

    def peak(self, start: float) -> float:
        """The supply that does best: doubled while that helps, then scanned from there down."""
        while not self._is_plenty(start):
            more = min(2 * start, self._axis.highest)
            if more == start or not self._gains(start, more):
                break
            start = more
        return self._scan_below(start) if self._axis.may_peak else start

    def edge(self, passing: float, direction: int, must_stop: Callable[[], bool] = bool) -> Edge:
        """The last value to pass in that direction."""
        for value in self._walk(passing, direction):
            if must_stop():
                break
            if self._is_ruled_out(value):  # so the demands can narrow the gap, for nothing
                _, value = self.bisect(passing, value, self._is_ruled_out)
            if not self.passes(value):
                beyond, found = self.bisect(value, passing, self.passes, must_stop)
                return Edge(found, beyond)
            passing = value
        return Edge(passing)

    def confirmed(self, edge: Edge, direction: int) -> Edge:
        """The edge as full runs have it, since trials are shorter. `direction` is the safe one."""
        if (start := edge.value) is None:
            return edge
        beyond, least = edge.beyond, int(self._axis.whole)
        for strides, share in enumerate(_RETREATS):
            value = self.rounded(start + direction * max(least * strides, share * start))
            if not (self.is_valid(value) and value <= self._axis.highest):
                break
            if not self._passes_in_full(value):
                beyond = value
            elif not (beyond and self._axis.whole):
                return Edge(value, beyond)
            elif strides:
                beyond, value = self.bisect(beyond, value, self._passes_in_full)
                return Edge(value, beyond)
            else:
                return self._pressed_on(value, beyond)
        return Edge(None)

    def _pressed_on(self, value: float, beyond: float) -> Edge:
        """Past counts that trials left too close to call, while full runs pass them."""
        while beyond >= max(1, self._axis.lowest) and self.is_valid(beyond):
            self.passes(beyond)
            if self._is_ruled_out(beyond) or self._trials.failure(self._at(beyond)):
                return Edge(value, beyond)
            is_close = ruling(self._trials.result(self._at(beyond))) in (MET, UNDECIDED)
            if not (is_close and self._passes_in_full(beyond)):
                return Edge(value, beyond)
            value, beyond = beyond, 2 * beyond - value
        return Edge(value)

    def _passes_in_full(self, value: float) -> bool:
        return self._trials.passes_in_full(self._at(value))

    def bisect(
        self,
        failing: float,
        passing: float,
        test: Callable[[float], bool],
        must_stop: Callable[[], bool] = bool,
    ) -> tuple[float, float]:
        """The two, brought as near to each other as they can be."""
        while (middle := self._between(failing, passing)) not in (failing, passing):
            if must_stop():
                break
            failing, passing = (failing, middle) if test(middle) else (middle, passing)
        return failing, passing

    def is_valid(self, value: float) -> bool:
        try:
            return bool(self._trials.model_at(self._at(value)))
        except ScenarioError:
            return False

    def rounded(self, value: float) -> float:
        return max(1, round(value)) if self._axis.whole else float(f"{value:.3g}")

    def _walk(self, start: float, direction: int) -> Iterator[float]:
        """In ever longer strides, as far as the scenario's limits allow."""
        axis, last = self._axis, start
        crawls = max(self._demand(start).cpu, _MOST_QUANTA * self._trials.model.machine.quantum)
        strides: tuple[float, ...] = _STRIDES
        if axis.whole:
            strides = _STRIDES[:-1] if direction > 0 else (*_STRIDES[:-1], math.inf)
        for stride in strides:
            value = self.rounded(start * float(stride) ** direction)
            value = min(max(value, axis.lowest), axis.highest)
            if not (valid := self.is_valid(value)) and axis.whole and direction < 0:
                _, value = self.bisect(value, last, self.is_valid)
            elif not valid or self._demand(value).cpu > crawls:
                return
            if value != last:
                yield (last := value)

    def _leads_nowhere(self, last: float, value: float) -> bool:
        if self._axis.is_a_supply:
            return not (self._is_ruled_out(last) or self._gains(last, value))
        return (
            self._axis.is_a_load
            and value > last
            and any(each.lost_to_overload for each in self._missed(value))
        )

    def _gains(self, less: float, more: float) -> bool:
        if self._trials.beats(self._at(more), self._at(less)):
            return True
        # Settings that deadlock all look alike.
        stuck = self._trials.failure(self._at(less)) == DEADLOCKED
        return stuck and less <= self._axis.cures_a_deadlock_by

    def _is_plenty(self, threads: float) -> bool:
        """Whether they fill the CPUs, or some of them took no work."""
        values = partial(self._trials.values, setting := self._at(threads))
        return not self._trials.failure(setting) and (
            min(values(metrics.CPU)) > 1 - SAME_THROUGHPUT
            or max(values(metrics.THREADS_USED)) < threads
        )

    def _scan_below(self, top: float) -> float:
        """Step down through every value that could do more, then close in on the best."""
        best, values = top, [top]

        def consider(value: float) -> float:
            values.append(value)
            return value if self._trials.beats(self._at(value), self._at(best)) else best

        while values[-1] > self._axis.lowest and self._could_do_more(values[-1] - 1):
            best = consider(max(self._axis.lowest, int(0.8 * values[-1])))
        while best != top:
            below = max((value for value in values if value < best), default=best)
            above = min(value for value in values if value > best)
            far = below if best - below >= above - best else above
            if abs(far - best) <= max(1, best / 30):
                break
            best = consider((far + best) // 2)
        return best

    def _could_do_more(self, value: float) -> bool:
        trials, demand = self._trials, self._demand(value)
        rates = (fmean(trials.values(each, metrics.THROUGHPUT)) for each in trials.outcomes)
        return not demand.model.allows(Shortcut.BOUNDS) or demand.capacity > max(rates, default=0)

    def _inside(self, one: float, other: float) -> float | None:
        """A value that passes, between two that miss different criteria."""

        def mended(value: float) -> bool:
            return not self._missed(value) & self._missed(one)

        _, edge = self.bisect(one, other, mended)
        return edge if self.passes(edge) else None

    def _missed(self, value: float) -> set[Criterion]:
        self.passes(value)
        return self._judge.missed[self._at(value)]

    def _is_ruled_out(self, value: float) -> bool:
        return bool(self._judge.ruled_out(self._at(value)))

    def _demand(self, value: float) -> Demand:
        return Demand(self._trials.model_at(self._at(value)))

    def _between(self, one: float, other: float) -> float:
        low, high = sorted((one, other))
        if high < self._axis.resolution * low:
            return one
        return self.rounded(math.sqrt(low * high) if low else high // 2)
