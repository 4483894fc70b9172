"""The search for the smallest setting that meets a goal."""

import math
from collections.abc import Callable
from typing import NamedTuple

from iocpsim.errors import InputError
from iocpsim.experiment.execute.runner import Runner
from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import DEADLOCKED, OK, Outcome
from iocpsim.scenario import CONCURRENCY, THREADS, UNLIMITED, Demand, Setup, limits, trial

from .goals import Goal, NearBest, P99Within

#: A setting gets more replications only while it is too close to the goal to call.
REPLICATIONS = (4, 8, 16)
# A gain smaller than these is not worth doubling a pool for.
_SAME_THROUGHPUT = 0.003
_SAME_LATENCY = 0.02


class Setting(NamedTuple):
    threads: int
    concurrency: int


class Search:
    """Replication n has the same requests at every setting, so comparisons are made in pairs."""

    def __init__(self, setup: Setup, goal: Goal, runner: Runner) -> None:
        self.setup = setup
        self.goal = goal
        self.trials: dict[Setting, list[Outcome]] = {}
        self.most = limits.THREADS if not setup.pool.can.grows else setup.pool.most
        self._runner = runner
        self._cpus = setup.machine.cpus
        self._gated = setup.pool.can.gated
        self.usual = self._cpus if self._gated else setup.port.concurrency
        self._relative = isinstance(goal, NearBest)
        self._by_latency = goal.column.unit == "s"
        self._fewer_can_do_more = bool(setup.resources or setup.machine.cache_refill)
        self._demand = Demand(setup, self.most)
        busy = self._busy_threads()
        if busy >= self.most and setup.load.saturated and not setup.pool.can.grows:
            raise InputError(
                "nothing but the pool limits this saturated load, so no size is enough; "
                "add a cpu step or a resource, or give a rate"
            )
        variability = min(max(1, self._demand.variability()), 10)
        self.requests = round(
            max((15_000 if isinstance(goal, P99Within) else 6_000) * variability, 20 * busy)
        )
        self._ample = min(max(1, 2 * busy), self.most)
        self.best = Setting(self._ample, self.usual)

    def _busy_threads(self) -> int:
        """By Little's law, at the highest throughput that the load can reach."""
        load = self.setup.load
        if load.arrivals:
            return len(load.arrivals)
        rates = [max(s.first_rate, s.last_rate) for s in load.stretches()] or [math.inf]
        rate = min(self._demand.throughput, max(rates))
        return math.ceil(rate * self._demand.thread / 1e9) + sum(s.burst for s in load.stretches())

    def find(self) -> Setting | None:
        """The smallest pool, and then the concurrency value nearest the CPU count."""
        gates = [self._cpus, UNLIMITED] if self._gated else [self.usual]
        if self._gated and self._fewer_can_do_more:
            gates += [max(1, self._cpus // 2), 1]
        for limit in gates if self._relative else ():
            self._climb(limit)
        found = None
        for limit in dict.fromkeys(gates):
            if found is None:
                top = self._climb(limit)
                enough = self.meets(top)
            else:  # to be worth leaving the CPU count for, it must surely save a thread
                top = Setting(found.threads - 1, limit)
                runnable = top.threads if not self.setup.pool.can.grows else self.most
                gate_matters = top.threads > 0 and runnable > min(limit, found.concurrency)
                enough = gate_matters and self.meets(top, surely=True)
            if enough:
                found = self._smallest_pool(top)
        return found and self._nearest_concurrency(found)

    def _climb(self, limit: int) -> Setting:
        """Double the pool, or else halve it, while that helps and the goal is not yet met."""
        start = here = Setting(self._ample, limit)
        for factor in (2, 0.5) if self._fewer_can_do_more else (2,):
            while self._relative or not self.meets(here):
                if self._relative and factor > 1 and self._fills_the_cpus(here):
                    break
                there = Setting(min(max(1, round(here.threads * factor)), self.most), limit)
                if not (self._beats(there, here) or self._may_cure_a_deadlock(there, here)):
                    break
                here = there
            if here != start:
                break
        if self._beats(here, self.best):
            self.best = here
        return here

    def _may_cure_a_deadlock(self, there: Setting, here: Setting) -> bool:
        """Pools that deadlock all look alike, but one thread for each request is surely enough."""
        requests_at_once = self.setup.load.clients or 64 * self._ample
        larger = here.threads < there.threads and here.threads <= requests_at_once
        return larger and self.failure(here) == DEADLOCKED

    def _fills_the_cpus(self, setting: Setting) -> bool:
        return (
            not self.failure(setting)
            and min(self.values(setting, metrics.CPU)) > 1 - _SAME_THROUGHPUT
        )

    def _beats(self, one: Setting, other: Setting) -> bool:
        self.sample([one, other])
        by_latency = self._by_latency and not (self.failure(one) and self.failure(other))
        column = self.goal.column if by_latency else metrics.THROUGHPUT
        ours, theirs = (sum(self.values(each, column)[: REPLICATIONS[0]]) for each in (one, other))
        if by_latency:
            return ours < (1 - _SAME_LATENCY) * theirs
        return ours > (1 + _SAME_THROUGHPUT) * theirs

    def _smallest_pool(self, enough: Setting) -> Setting:
        load, too_few = self.setup.load, 0
        if not self.setup.pool.can.grows and not load.timed:
            # No pool finishes more requests than its threads have time for, give or take noise.
            needed = load.rate or (0.97 * self.threshold if self._relative else 0)
            too_few = min(int(needed * self._demand.thread / 1e9), enough.threads - 1)
        threads = _boundary(
            too_few, enough.threads, lambda n: self.meets(enough._replace(threads=n))
        )
        return enough._replace(threads=threads)

    def _nearest_concurrency(self, found: Setting) -> Setting:
        usual = found._replace(concurrency=self.usual)
        if found == usual or self.meets(usual):
            return usual
        # A limit that the active threads never passed is as good as none.
        peak = round(max(self.values(found, metrics.ACTIVE_MAX)))
        concurrency = _boundary(
            self._cpus,
            min(found.concurrency, peak),
            lambda limit: self.meets(found._replace(concurrency=limit)),
        )
        nearest = found._replace(concurrency=concurrency)
        return nearest if self.meets(nearest) else found

    @property
    def threshold(self) -> float:
        return self.goal.threshold(self.estimate(self.best).mean)

    def meets(self, setting: Setting, surely: bool = False) -> bool:
        surely = surely or self.goal.cautious
        against = self.best if self._relative else setting
        for replications in REPLICATIONS:
            self.sample([setting, against], replications)
            if self.failure(setting):
                return False
            pairs = zip(self.trials[setting], self.trials[against], strict=False)
            lead = Estimate.of([self.goal.lead(*pair) for pair in pairs])
            # Too small a lead to clear the interval, even once the last replications narrow it.
            hopeless = surely and lead.mean < lead.ci95 * replications / REPLICATIONS[-1]
            # Near saturation a few replications tend to miss the rare long backlogs.
            clear = lead.mean >= lead.ci95 * (3 if surely else 1)
            if clear or hopeless or lead.mean < -lead.ci95:
                return clear
        return lead.mean >= (lead.ci95 if surely else 0)

    def failure(self, setting: Setting) -> str | None:
        """`overloaded` or `deadlocked`, if any replication was."""
        self.sample([setting])
        return next((o.status for o in self.trials[setting] if o.status != OK), None)

    def values(self, setting: Setting, column: Metric) -> list[float]:
        """One for each replication. A server that does not keep up has an infinite latency."""
        values = [outcome.columns.get(column, math.inf) for outcome in self.trials[setting]]
        if any(map(math.isnan, values)):
            raise InputError("this load sends too few requests to measure; a p99 needs 1,000")
        return values

    def estimate(self, setting: Setting) -> Estimate:
        self.sample([setting])
        values = self.values(setting, self.goal.column)
        return Estimate(math.inf) if math.inf in values else Estimate.of(values)

    def sample(self, settings: list[Setting], replications: int = REPLICATIONS[0]) -> None:
        wanted = [
            (setting, index)
            for setting in dict.fromkeys(settings)
            for index in range(len(self.trials.setdefault(setting, [])), replications)
        ]
        if wanted:
            outcomes = self._runner.run([(self._trial(each), index) for each, index in wanted])
            for (setting, _), outcome in zip(wanted, outcomes, strict=True):
                self.trials[setting].append(outcome)

    def _trial(self, setting: Setting) -> Setup:
        changes = {THREADS: setting.threads, CONCURRENCY: setting.concurrency, **self.goal.changes}
        if not self.setup.load.timed:
            changes |= {"run.duration": "auto", "run.requests": self.requests}
        return trial(self.setup, changes)


def _boundary(fails: int, passes: int, test: Callable[[int], bool]) -> int:
    """The passing value nearest to the failing one, on whichever side that lies."""
    while abs(passes - fails) > 1:
        middle = (fails + passes) // 2
        fails, passes = (fails, middle) if test(middle) else (middle, passes)
    return passes
