"""The search for the smallest setting that meets a goal."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from iocpsim.errors import InputError
from iocpsim.scenario import UNLIMITED, Demand, Setup, limits

from .estimate import Estimate
from .outcome import OK, Outcome
from .overload import MARGIN, stressed
from .pool_verdict import ENOUGH
from .runner import Runner

#: A setting gets more replications only while it is too close to the goal to call.
REPLICATIONS = (4, 8, 16)


class Setting(NamedTuple):
    threads: int
    concurrency: int


class Search:
    """The goal is `p99_s` if given; else to keep up with an arrival rate, or 95% of the best.

    Replication n has the same requests at every setting, so comparisons are made in pairs.
    """

    def __init__(self, setup: Setup, runner: Runner, p99_s: float | None) -> None:
        self.setup = setup
        self.p99_s = p99_s
        self.column = "latency_p99_s" if p99_s else "throughput_per_s"
        self.rate = None if p99_s or setup.load.timed else setup.load.rate
        self.trials: dict[Setting, list[Outcome]] = {}
        self._runner = runner
        self._cpus = setup.machine.cpus
        self._most = limits.THREADS if setup.pool.policy == "fixed" else setup.pool.most
        demand = Demand(setup.with_pool(self._most))
        peak = max((max(s.first_rate, s.last_rate) for s in setup.load.stretches()), default=0)
        self._busy_threads = math.ceil(
            min(demand.throughput, peak or math.inf) * demand.thread / 1e9
        )
        if setup.load.timed and not peak and not setup.load.clients:
            self._busy_threads = self._cpus
        if self._busy_threads >= self._most and setup.load.saturated:
            raise InputError(
                "nothing but the pool limits this saturated load, so no size is enough; "
                "add a cpu step or a resource, or give a rate"
            )
        requests = (20_000 if p99_s else 6_000) * min(max(1, demand.variability()), 10)
        self.requests = round(max(requests, 20 * self._busy_threads))
        self.best = Setting(min(max(1, self._busy_threads), self._most), self._cpus)

    def find(self) -> Setting | None:
        """The smallest pool, and then the concurrency value nearest the CPU count."""
        cpus = self._cpus
        limits_to_try = [cpus, UNLIMITED]
        if self.setup.resources or self.setup.machine.cache_refill:  # only then can fewer do more
            limits_to_try += [max(1, cpus // 2), 1]
        relative = not (self.p99_s or self.rate)
        if relative:
            for limit in limits_to_try:
                self._climb(limit, lambda _: False)
        found = None
        for limit in dict.fromkeys(limits_to_try):
            if found is None:
                top = self._climb(limit, (lambda _: False) if relative else self.meets)
                enough = self.meets(top)
            else:  # to be worth leaving the CPU count for, it must surely save a thread
                top = Setting(found.threads - 1, limit)
                enough = top.threads > min(limit, found.concurrency) and self.meets(
                    top, surely=True
                )
            if enough:
                found = self._smallest_pool(top)
        return found and self._nearest_concurrency(found)

    def _climb(self, limit: int, far_enough: Callable[[Setting], bool]) -> Setting:
        """Double the pool, or else halve it, for as long as that helps."""
        start = here = Setting(min(max(1, 2 * self._busy_threads), self._most), limit)
        for factor in (2, 0.5):
            while not far_enough(here):
                there = Setting(min(max(1, round(here.threads * factor)), self._most), limit)
                self.sample([here, there])
                if not self._beats(there, here):
                    break
                here = there
            if here != start:
                break
        if self._beats(here, self.best):
            self.best = here
        return here

    def _beats(self, one: Setting, other: Setting) -> bool:
        self.sample([one, other])
        first = REPLICATIONS[0]
        ours, theirs = (sum(self.values(each)[:first]) for each in (one, other))
        if not self.p99_s:
            return ours > 1.003 * theirs
        if math.isinf(ours) and math.isinf(theirs):  # neither keeps up: which comes closer?
            ours, theirs = (sum(self.values(s, "throughput_per_s")[:first]) for s in (one, other))
            return ours > 1.02 * theirs
        return ours < 0.98 * theirs

    def _smallest_pool(self, enough: Setting) -> Setting:
        # No pool finishes more requests than its threads have time for.
        demand, load = Demand(self.setup), self.setup.load
        needed = 0.0 if load.timed else load.rate or (0 if self.p99_s else self.threshold * 0.97)
        too_few = int(needed * demand.thread / 1e9) if self.setup.pool.policy == "fixed" else 0
        threads = _boundary(
            min(too_few, enough.threads - 1),
            enough.threads,
            lambda threads: self.meets(enough._replace(threads=threads)),
        )
        return enough._replace(threads=threads)

    def _nearest_concurrency(self, found: Setting) -> Setting:
        usual = found._replace(concurrency=self._cpus)
        if found == usual or self.meets(usual):
            return usual
        concurrency = _boundary(
            self._cpus,
            min(found.concurrency, found.threads),
            lambda limit: self.meets(found._replace(concurrency=limit)),
        )
        return found._replace(concurrency=concurrency)

    @property
    def threshold(self) -> float:
        if self.rate:
            return self.rate * (1 + MARGIN)
        return self.p99_s or ENOUGH * self.estimate(self.best).mean

    def meets(self, setting: Setting, surely: bool = False) -> bool:
        for replications in REPLICATIONS:
            relative = not (self.p99_s or self.rate)
            self.sample([setting, self.best] if relative else [setting], replications)
            values = self.values(setting)[:replications]
            if self.failure(setting):
                return False
            bars = [self.threshold] * replications
            if relative:
                bars = [ENOUGH * best for best in self.values(self.best)[:replications]]
            sign = -1 if self.p99_s else 1
            lead = Estimate.of(
                [sign * (value - bar) for value, bar in zip(values, bars, strict=True)]
            )
            if abs(lead.mean) >= lead.ci95 or (surely and lead.mean < 0):
                return lead.mean >= 0
        return lead.mean >= 0 and not surely

    def failure(self, setting: Setting) -> str | None:
        """`overloaded` or `deadlocked`, if any replication was."""
        return next((o.status for o in self.trials[setting] if o.status != OK), None)

    def values(self, setting: Setting, column: str = "") -> list[float]:
        """One for each replication. A server that does not keep up has an infinite latency."""
        column = column or self.column
        values = [
            outcome.columns[column] if outcome.status == OK or "latency" not in column else math.inf
            for outcome in self.trials[setting]
        ]
        if any(map(math.isnan, values)):
            raise InputError("this load sends too few requests to measure; a p99 needs 1,000")
        return values

    def estimate(self, setting: Setting) -> Estimate:
        self.sample([setting])
        values = self.values(setting)
        return Estimate(math.inf) if math.inf in values else Estimate.of(values)

    def sample(self, settings: list[Setting], replications: int = REPLICATIONS[0]) -> None:
        wanted = [
            (setting, index)
            for setting in dict.fromkeys(settings)
            for index in range(len(self.trials.setdefault(setting, [])), replications)
        ]
        outcomes = self._runner.run([(self.setup_for(setting), index) for setting, index in wanted])
        for (setting, _), outcome in zip(wanted, outcomes, strict=True):
            self.trials[setting].append(outcome)

    def setup_for(self, setting: Setting) -> Setup:
        setup = self.setup.with_pool(*setting)
        if setup.load.timed:
            return setup
        run = setup.run.model_copy(update={"duration": None, "requests": self.requests})
        return (stressed(setup) if self.rate else setup).model_copy(update={"run": run})


def _boundary(fails: int, passes: int, test: Callable[[int], bool]) -> int:
    """The passing value nearest to the failing one, on whichever side that lies."""
    while abs(passes - fails) > 1:
        middle = (fails + passes) // 2
        fails, passes = (fails, middle) if test(middle) else (middle, passes)
    return passes
