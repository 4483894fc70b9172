"""The search for the highest load, or the least of anything else, that meets the goals."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from iocpsim.errors import InputError
from iocpsim.experiment.execute.runner import Runner
from iocpsim.experiment.targets import FEW_FAILURES, targets_of
from iocpsim.measure.outcome import OK
from iocpsim.scenario import Demand, Knob, Model, ScenarioError, trial
from iocpsim.scenario.read.knob import with_load_for

from .bounds import at_best, over_capacity
from .goals import Goal, KeepUp, Stated
from .trials import REPLICATIONS, Trials, boundary

_STRIDES = (2, 4, 16, 256, 65_536)
_RESOLUTION = 1.007
_MOST_REPLICATIONS = 48
_REQUESTS_AT_A_VALUE = 800_000
_MOST_QUANTA = 20  # for a request, past which trials crawl
_KEEPING_UP = "keeping up"


@dataclass
class Reach:
    """`value` is None if nothing meets the goals, and `beyond` if nothing tried misses them."""

    label: str
    search: KeySearch
    value: float | None
    beyond: float | None  # the nearest value that misses

    @property
    def key(self) -> str:
        return self.search.knob.key


class KeySearch(Trials[float]):
    _margin = 2

    def __init__(self, model: Model, key: str, runner: Runner) -> None:
        model = with_load_for(model, key)
        self.knob, self.targets = Knob(model, key), targets_of(model)
        if not self.targets and not (model.load.rate and not model.load.timed):
            raise InputError(f"vary: {key} needs a goal with this load, as in --goal p99=50ms")
        goal: Goal = Stated(self.targets, model.kinds) if self.targets else KeepUp()
        goal.cautious = False  # the answer is an estimate, and is given with its doubt
        super().__init__(model, goal, runner)
        self.missed: dict[float, set[object]] = {}  # at each value tried; empty if all are met
        self.trial = cache(self.trial)  # type: ignore[method-assign]

    def trial(self, setting: float) -> Model:
        return trial(self.model, {self.knob.key: self.knob.written(setting), **self._window})

    def find(self, label: str) -> Reach:
        start = self._start()
        harder = 1 if self._more_is_harder(start) else -1
        passes = start if self._passes(start) else self._first_to_pass(start, -harder)
        if passes is None:
            return Reach(label, self, None, None)
        easiest = passes
        for direction in (harder, -harder):
            last = easiest
            for value in self._walk(easiest, direction):
                if not self._passes(value):
                    found = boundary(value, last, self._passes, self._between)
                    misses = (
                        x for x, miss in self.missed.items() if miss and (x - found) * direction > 0
                    )
                    return Reach(label, self, found, min(misses, key=lambda x: abs(x - found)))
                last = value
            if direction == harder:
                passes = last
                if self.knob.whole and passes == 1:  # there is no less
                    self._passes([1, *self._walk(easiest, 1)][:4][-1])  # does more matter?
                    break
        return Reach(label, self, passes, None)

    def _start(self) -> float:
        """For a load, half of what the demands allow."""
        demand = Demand(self.model)
        round_s = (demand.total + self.model.load.think.moments.mean) / 1e9
        most = {"load.rate": demand.capacity, "load.clients": demand.capacity * round_s}
        half = most.get(self.knob.key, math.inf) / 2
        start = self._rounded(half if half < math.inf else self.knob.value)
        return start if self._is_valid(start) else self._rounded(self.knob.value)

    def _is_valid(self, value: float) -> bool:
        with suppress(ScenarioError):
            return bool(self.trial(value))
        return False

    def _more_is_harder(self, value: float) -> bool:
        """A guess, which only says where to look first."""

        def asked(model: Model) -> float:
            demand = Demand(model)
            return (model.load.clients or 1) * (
                demand.total + demand.cpu + demand.on_a_thread(model.front)
            )

        more = next(self._walk(value, 1), value)
        return bool(self.knob.unit) or asked(self.trial(more)) > asked(self.trial(value))

    def _walk(self, start: float, direction: int) -> Iterator[float]:
        """In ever longer strides, as far as the scenario's limits allow."""
        last, crawls = (
            start,
            max(Demand(self.trial(start)).cpu, _MOST_QUANTA * self.model.machine.quantum),
        )
        for stride in _STRIDES[: -1 if self.knob.whole and direction > 0 else None]:
            value = self._rounded(start * float(stride) ** direction)
            if not (valid := self._is_valid(value)) and self.knob.whole and direction < 0:
                value = boundary(value, last, self._is_valid, self._between)
            elif not valid or Demand(self.trial(value)).cpu > crawls:
                return
            if value != last:
                yield (last := value)

    def _first_to_pass(self, start: float, easier: int) -> float | None:
        for direction in (easier, -easier):
            last = start
            for value in self._walk(start, direction):
                if self._passes(value):
                    return value
                if not self.missed[last] & self.missed[value]:  # so the stride may have gone past
                    if (inside := self._inside(last, value)) is not None:
                        return inside
                elif direction != easier and self._more_load_cannot_help(value):
                    break
                last = value
        return None

    def _more_load_cannot_help(self, value: float) -> bool:
        is_load = (
            self.knob.unit == "/s" or self.trial(value).load.clients != self.model.load.clients
        )
        return is_load and bool(self.missed[value] & self._at_overload())

    def _inside(self, one: float, other: float) -> float | None:
        """A value that passes, between two that miss different goals."""

        def mended(value: float) -> bool:
            return self._passes(value) or not self.missed[value] & self.missed[one]

        edge = boundary(one, other, mended, self._between)
        return edge if self._passes(edge) else None

    def _passes(self, value: float) -> bool:
        if value not in self.missed:
            self.missed[value] = self._ruled_out(value) or self._missed(value)
        return not self.missed[value]

    def _ruled_out(self, value: float) -> set[object]:
        demand = Demand(self.trial(value))
        if over_capacity(demand) and not demand.model.sheds:
            return self._at_overload()
        return {target for target in self.targets if at_best(demand, target) is not None}

    def _missed(self, value: float) -> set[object]:
        meets, point = self.meets(value), self.result(value)
        if point.status != OK:
            return self._at_overload()
        if meets:
            return set()
        if point.failed > FEW_FAILURES:  # a limit can be too low for that, and too high for latency
            return {_KEEPING_UP}
        return {t for t in self.targets if not t.lead(point).mean > 0} or {_KEEPING_UP}

    def _at_overload(self) -> set[object]:
        return {_KEEPING_UP, *(target for target in self.targets if not target.at_least)}

    def _stages(self, setting: float) -> tuple[int, ...]:
        self.sample([setting])
        each = max(outcome.simulated for outcome in self.trials[setting]) or 1
        affordable = (
            n for n in (*REPLICATIONS, _MOST_REPLICATIONS) if n * each < _REQUESTS_AT_A_VALUE
        )
        return tuple(affordable) or REPLICATIONS[:1]

    def _between(self, one: float, other: float) -> float:
        close = max(one, other) < _RESOLUTION * min(one, other)
        return one if close else self._rounded(math.sqrt(one * other))

    def _rounded(self, value: float) -> float:
        return max(1, round(value)) if self.knob.whole else float(f"{value:.3g}")
