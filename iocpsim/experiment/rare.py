"""What runs may have missed: the times that the scenario has, and that seldom come.

Replications that all lack a rare stall agree very well, and are all wrong. The scenario gives its
chance and its length, and from those follows how many requests it would hold up, and for how long.
"""

import math
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from iocpsim.measure.histogram import Pooled
from iocpsim.scenario import Model, Time
from iocpsim.scenario.model.capacities import CPUS, GATE, POOL, of_pool, resource
from iocpsim.scenario.model.demand import Demand
from iocpsim.scenario.model.interruptions import QUOTA
from iocpsim.scenario.model.steps import Leg, Timed

#: With this many of something, the spread of the replications shows its part in the doubt.
ENOUGH_SIGHTINGS = 30
_UNUSUAL = 0.1  # a chance, above which even a few requests will have met it
_LONG = 20  # times a usual request: what adds less is foreshadowed by the times that do come
_MOST_AT_ONCE = 4
_ROUGHNESS = 1.25  # a margin, since the effects come from average rates alone
_NO_SPARE = 0.8  # of the other units in use, past which losing one builds a queue
_BUSIEST = 0.95  # of a unit: a backlog is taken to clear at least as fast as it would then


class Rarity(NamedTuple):
    """A kind of request, or one time that a step can take. Times are in seconds."""

    kind: str
    time: float
    chance: float  # for each request of any kind
    chance_in_its_kind: float  # 0 for a kind as a whole
    caught: float  # the other requests that it holds up
    delay: float  # the longest of their waits, which spread evenly from there down to nothing
    together: int = 1  # how many of them come at once
    interrupts: bool = False  # so that it is a pause or a background job, and no request


class Rarities:
    """Those of which `requests` are too few to have had a fair share."""

    def __init__(self, model: Model, requests: float, runs: int) -> None:
        self._requests = max(1, requests)
        rare = min(_UNUSUAL, ENOUGH_SIGHTINGS / self._requests)
        phases = [] if model.load.script else Demand(model).in_each_phase
        self._all = [*_rarities(demand, rare, len(phases)) for demand in phases]
        if not model.load.timed:  # which has just the interruptions that its length allows
            self._all += _interruptions(phases[0], rare, runs / self._requests)
        columns = np.array([each[1:6] for each in self._all]).reshape(-1, 5).T
        self._time, self._chance, self._in_its_kind, self._caught, self._delay = columns

    def worst(self) -> Rarity:
        return self._all[int(np.argmax(self._chance * self._added_time("")))]

    def missing_from_the_mean(self, kind: str = "") -> float:
        return self._missing(self._added_time(kind))

    def highest_percentile(self, seen: Pooled, slower: float, at_least: float, kind: str) -> float:
        """The least time that this share exceeds, even with all that may be missing."""

        def is_too_low(time: float) -> bool:
            held_up = self._caught * (1 - time / np.maximum(self._delay, time))
            missing = self._missing(self._own(kind) * (self._time > time) + held_up)
            return missing > 0 and seen.share_slower(time) + missing > slower

        low = high = max(at_least, 1e-9)
        while is_too_low(high):
            low, high = high, 2 * high
        while high > 1.002 * low:
            middle = math.sqrt(low * high)
            low, high = (middle, high) if is_too_low(middle) else (low, middle)
        return high if high > 1e-9 else at_least

    def _added_time(self, kind: str) -> NDArray[np.float64]:
        return np.asarray(self._own(kind) * self._time + self._caught * self._delay / 2)

    def _own(self, kind: str) -> NDArray[np.float64]:
        """For how much its own request counts, among those of that kind."""
        if not kind:
            return np.array([not each.interrupts for each in self._all], float)
        is_its_own = np.array([each.kind == kind for each in self._all])
        return np.asarray(is_its_own * self._in_its_kind / self._chance)

    def _missing(self, effects: NDArray[np.float64]) -> float:
        """For each request. No more can be missing than all of it, or than chance would leave."""
        deviation = math.sqrt(self._chance @ effects**2 / self._requests)
        return _ROUGHNESS * min(float(self._chance @ effects), 1.96 * deviation)


def _rarities(demand: Demand, rare: float, phases: int) -> Iterator[Rarity]:
    kinds = () if demand.model.load.log else _kinds(demand)  # a log's come as it says
    for single, with_longer in (*kinds, *_times(demand)):
        added = single.time + single.caught * single.delay / 2
        if single.chance and added > _LONG * demand.total / 1e9:
            for each in _pile_ups(single):
                if with_longer * each.chance / single.chance < rare:
                    chances = each.chance / phases, each.chance_in_its_kind / phases
                    yield each._replace(chance=chances[0], chance_in_its_kind=chances[1])


def _most_caught(model: Model) -> float:
    load = model.load
    others = math.inf if not load.closed or load.gives_up else load.clients
    others = model.front.most if load.saturated else others
    return min(others, model.admission.max_in_flight or math.inf)


def _interruptions(demand: Demand, rare: float, one_a_run: float) -> Iterator[Rarity]:
    """If they come by a steady clock, one in every run is enough to show their usual effect."""
    model, rate = demand.model, demand.throughput
    found: list[tuple[str, Time, float, float, float, float]] = []
    for name, legs in demand.background.items():
        time = sum(leg.time.mean for leg in legs if not leg.in_branch) / 1e9
        found.append((name, model.background[name].every, 1, time, *_effect(demand, legs)))
    if pauses := model.machine.pauses:
        arrive = rate / (1 - min(rate / demand.capacity, _BUSIEST))  # before its queue has gone
        times = [(pauses.length.moments.mean, 1.0)]
        times += [(ns, x) for ns, x in pauses.length.outcomes() if ns > 2 * times[0][0]]
        found += [("", pauses.every, x, ns / 1e9, arrive * ns / 1e9, ns / 1e9) for ns, x in times]
    for name, every, share, time, caught, delay in found:
        chance = share * 1e9 / every.moments.mean / rate
        if chance < (one_a_run if share == 1 and not every.moments.variance else rare) and caught:
            caught = min(caught, _most_caught(model))
            yield Rarity(name, time, chance, 0, caught, delay, interrupts=True)


def _effect(demand: Demand, legs: list[Leg]) -> tuple[float, float]:
    """The requests that these legs hold up with their usual times, and the longest wait."""
    effects = [(0.0, 0.0)]
    for name in {name for leg in legs for name in _taken(leg)} & demand.needs.keys():
        taking = [leg for leg in legs if name in _taken(leg)]
        width = min(demand.needs[name].units, max(leg.place.copies for leg in taking))
        work = sum(leg.place.copies * leg.time.mean for leg in taking) / 1e9
        effects.append(_holding_up(demand, name, width, work / width))
    return max(effects, key=math.prod)


def _kinds(demand: Demand) -> Iterator[tuple[Rarity, float]]:
    """Each as a whole, with its usual times, and with its chance."""
    for (kind, share), found in groupby(demand.legs(), lambda each: each[:2]):
        legs = [leg for *_, leg in found]
        time = sum(leg.time.mean for leg in legs if not leg.in_branch) / 1e9
        yield Rarity(kind, time, share, 0, *_effect(demand, legs)), share


def _times(demand: Demand) -> Iterator[tuple[Rarity, float]]:
    """The unusual ones of each step, each with the chance of it or a longer one."""
    for kind, share, leg in demand.legs():
        if not isinstance(leg.step, Timed):
            continue
        names = demand.needs.keys() & {*_taken(leg), *map(resource, leg.place.held_above)}
        longer = 0.0
        for ns, chance in leg.step.time.during(leg.place.phase).outcomes():
            chance *= leg.place.chance
            if (longer := longer + chance) >= _UNUSUAL:
                break
            time, own = min(ns, leg.step.timeout or ns) / 1e9, chance * leg.place.copies
            effects = [(0.0, 0.0), *(_holding_up(demand, name, 1, time) for name in names)]
            rarity = Rarity(kind, time, share * own, own, *max(effects, key=math.prod))
            yield rarity, share * longer * leg.place.copies


def _pile_ups(single: Rarity) -> Iterator[Rarity]:
    """It alone; and, ever more rarely, more of them, each before the last one's queue has gone."""
    overlap = single.chance * single.caught
    for count in range(1, _MOST_AT_ONCE + 1 if 0 < overlap < 0.5 else 2):
        odds = overlap ** (count - 1)
        yield single._replace(
            chance=single.chance * odds,
            chance_in_its_kind=single.chance_in_its_kind * odds,
            caught=single.caught * count,
            delay=single.delay * count,
            together=count,
        )


def _taken(leg: Leg) -> list[str]:
    names = [*map(resource, leg.place.held), *[CPUS, QUOTA] * leg.step.computes]
    if leg.step.keeps_thread and leg.place.pool is not None:
        names += of_pool(POOL, leg.place.pool), of_pool(GATE, leg.place.pool)
    return names


def _holding_up(demand: Demand, name: str, units: float, time: float) -> tuple[float, float]:
    """While so many are taken for so long: the requests that queue, and their longest wait."""
    need, rate = demand.needs[name], demand.peak_rate
    if log := demand.model.load.log:  # few of its requests come in its busiest second
        rate = min(rate, log.rate_met)
    if name == QUOTA and (quota := demand.model.machine.quota):  # a period has time to spare
        spare = quota.cpus * quota.period / 1e9 * (1 - min(need.use(rate), 1))
        time = max(0, time - spare / units)
    use, rest = min(need.use(rate), _BUSIEST), max(0, 1 - units * need.queues / need.units)
    shortfall = use - _NO_SPARE * rest
    # Clients that await their answers slow down, and so queue only if nothing is left.
    if math.isinf(rate) or shortfall <= 0 or (rest and demand.model.load.closed):
        return 0, 0
    caught = min(time * rate * (1 + shortfall / (1 - use)), _most_caught(demand.model))
    return caught / need.queues, time * (min(1, shortfall / rest) if rest else 1)
