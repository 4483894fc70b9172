"""The search for the smallest pool that meets a goal, and for its concurrency value."""

import math
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import NamedTuple

from iocpsim.errors import InputError
from iocpsim.experiment.execute.runner import Runner
from iocpsim.experiment.replicate.risk import Risk
from iocpsim.experiment.targets import FEW_FAILURES
from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import DEADLOCKED
from iocpsim.scenario import CONCURRENCY, THREADS, UNLIMITED, Demand, Model, Pool, limits, trial
from iocpsim.scenario.model.demand import CPUS, GATE, POOL, of_pool

from .goals import Goal, NearBest, Stated
from .trials import REPLICATIONS, Trials, boundary, halfway

# A gain smaller than these is not worth doubling a pool for.
_SAME_THROUGHPUT = 0.003
_SAME_LATENCY = 0.02
_COLLAPSE = 10  # times the mean latency
_RANGES_IF_STEADY = 4  # each makes a collapse some 80 times rarer, and a trial is not a year


class Setting(NamedTuple):
    threads: int
    concurrency: int


class PoolSearch(Trials[Setting]):
    """`keeps_gate` leaves the scenario's concurrency value alone."""

    def __init__(
        self, model: Model, pool: Pool, goal: Goal, runner: Runner, keeps_gate: bool = False
    ) -> None:
        super().__init__(model, goal, runner)
        self.pool, self.most = pool, largest_size(pool)
        self.from_cold = pool.grows_slowly and not model.load.timed and not model.run.warmup
        self._cpus = model.machine.cpus
        self._gated = pool.policy.gated and not keeps_gate
        self.usual = self._cpus if self._gated else pool.port.concurrency
        self._relative = isinstance(goal, NearBest)
        self._by_latency = goal.column.unit == "s"
        self._fewer_can_do_more = bool(model.resources or model.machine.has_caches)
        self.demand = Demand(model, {pool.name: self.most})
        busy = math.ceil(min(self.demand.busy_threads(pool), 1e9))
        endless = busy >= self.most and model.load.saturated and not pool.policy.grows
        if endless and not self._relative:  # start from what the goal takes
            busy = math.ceil(goal.value * self.demand.on_a_thread_at_most(pool) / 1e9)
        elif endless:
            raise InputError(
                "nothing but the pool limits this saturated load, so no size is enough; "
                "add a cpu step or a resource, or give a rate"
            )
        if self._relative and not (self._by_latency or model.sheds or self.from_cold):
            self.requests //= 2  # control variates do the rest
        self.requests = max(self.requests, 20 * busy)
        self.risk = Risk(model, pool)
        #: What would deadlock a fixed pool stalls one that grows slowly, too seldom to be seen.
        self.stall_free = _stall_free_minimum(model, pool, self.risk)
        self._least = max(1, self._cpus * pool.policy.keeps_one_per_cpu)
        lowest = max(self.stall_free, self._least)
        self.fewest = min(lowest, self.most) if pool.policy.grows else self.risk.safe_size
        #: The largest pool that some replications collapsed with, if the answer has a margin.
        self.brink: Setting | None = None
        #: The smaller pool that would meet the user's own goals, if a stall were no concern.
        self.bare: Setting | None = None
        self._ample = min(max(self.fewest, 2 * busy), self.most)
        self.best = Setting(self._ample, self.usual)
        #: By the square-root rule of staffing, this is often enough for a steady rate.
        self._modest = min(max(self.fewest, round(busy + math.sqrt(busy))), self._ample)

    def find(self) -> Setting | None:
        """The smallest pool, and then the concurrency value nearest the CPU count."""
        gates = [self._cpus, UNLIMITED] if self._gated else [self.usual]
        if self._gated and self._fewer_can_do_more:
            gates += [max(1, self._cpus // 2), 1]
        for limit in gates if self._relative else ():
            self._climb(limit)
        found, load = None, self.model.load
        if load.rate and not (load.timed or self._relative or self.pool.policy.grows):
            modest = Setting(self._modest, self.usual)
            if self.meets(modest):
                self.best, found, gates = modest, self._smallest_pool(modest), gates[1:]
        for limit in dict.fromkeys(gates):
            if found is None:
                top = self._climb(limit)
                enough = self.meets(top)
            else:  # to be worth leaving the CPU count for, it must surely save a thread
                top = Setting(found.threads - 1, limit)
                runnable = top.threads if not self.pool.policy.grows else self.most
                gate_matters = top.threads >= self.fewest and runnable > min(
                    limit, found.concurrency
                )
                meets = self._always_meets if self._can_collapse() else self.meets
                enough = (
                    gate_matters
                    and self._cpus_matter(found._replace(threads=top.threads))
                    and meets(top, surely=True)
                )
            if enough:
                found = self._smallest_pool(top)
        if found and self._can_collapse():
            found = self._clear_of_collapse(found)
        if (
            found
            and isinstance(self.goal, Stated)
            and self._least < self.stall_free == found.threads
        ):
            bare = _lowest(self._least - 1, found, self._always_meets)
            self.bare = bare if bare < found else None
        return found and self._nearest_concurrency(found)

    def _cpus_matter(self, setting: Setting) -> bool:
        """Where nothing waits for a CPU or the gate, no other concurrency value can help."""
        if self._relative or self.model.machine.has_caches:
            return True
        point = self.result(setting)
        if self.failure(setting):
            short_of_threads = point.limited_by == of_pool(POOL, self.pool.name)
            return not short_of_threads or point[metrics.CPU].mean > 0.7
        waits = (point.delays.get(cause, 0) for cause in (CPUS, of_pool(GATE, self.pool.name)))
        return sum(waits) > 0.05 * sum(point.delays.values()) or point[metrics.OVERHEAD].mean > 0.05

    def _climb(self, limit: int) -> Setting:
        """Double the pool while that helps and the goal is not yet met; then look for a peak."""
        here = Setting(self._ample, limit)
        while not (self._fills_the_cpus(here) if self._relative else self.meets(here)):
            there = Setting(min(2 * here.threads, self.most), limit)
            if not (self._beats(there, here) or self._may_cure_a_deadlock(there, here)):
                break
            here = there
        if self._fewer_can_do_more and (self._relative or not self.meets(here)):
            here = self._peak(here)
        if self._beats(here, self.best):
            self.best = here
        return here

    def _peak(self, top: Setting) -> Setting:
        """Step down through every pool with time for more requests, then close in on the best."""
        best, sizes = top, [top.threads]
        while sizes[-1] > self.fewest and self._has_time_for_more(sizes[-1], best):
            sizes.append(max(self.fewest, int(0.8 * sizes[-1])))
            if self._beats(smaller := top._replace(threads=sizes[-1]), best):
                best = smaller
        while best != top:
            below = max((n for n in sizes if n < best.threads), default=best.threads)
            above = min(n for n in sizes if n > best.threads)
            far = max(below, above, key=lambda n: abs(n - best.threads))
            if abs(far - best.threads) <= max(1, best.threads / 30):
                break
            sizes.append((far + best.threads) // 2)
            if self._beats(between := top._replace(threads=sizes[-1]), best):
                best = between
        return best

    def _has_time_for_more(self, threads: int, best: Setting) -> bool:
        self.sample([best, self.best])
        reached = max(fmean(self.values(each, metrics.THROUGHPUT)) for each in (best, self.best))
        return (threads - 1) * 1e9 > reached * self.demand.on_a_thread(self.pool)

    def _may_cure_a_deadlock(self, there: Setting, here: Setting) -> bool:
        """Pools that deadlock all look alike, but one thread for each request is surely enough."""
        requests_at_once = self.model.load.clients or 64 * self._ample
        larger = here.threads < there.threads and here.threads <= requests_at_once
        return larger and self.failure(here) == DEADLOCKED

    def _fills_the_cpus(self, setting: Setting) -> bool:
        return (
            not self.failure(setting)
            and min(self.values(setting, metrics.CPU)) > 1 - _SAME_THROUGHPUT
        )

    def _beats(self, one: Setting, other: Setting) -> bool:
        self.sample([one, other])
        if self.failure(other) == DEADLOCKED and not self.failure(one):
            return True
        if self.model.sheds and not (self.failure(one) or self.failure(other)):
            ours, theirs = (fmean(self.values(each, metrics.FAILED)) for each in (one, other))
            if abs(ours - theirs) > FEW_FAILURES / 4:
                return ours < theirs
        by_latency = self._by_latency and not (self.failure(one) and self.failure(other))
        column = self.goal.column if by_latency else metrics.THROUGHPUT
        ours, theirs = (sum(self.values(each, column)[: REPLICATIONS[0]]) for each in (one, other))
        if by_latency:
            return ours < (1 - _SAME_LATENCY) * theirs
        return ours > (1 + _SAME_THROUGHPUT) * theirs

    def _smallest_pool(self, enough: Setting) -> Setting:
        load, too_few = self.model.load, self.fewest - 1
        if not self.pool.policy.grows and not load.timed:
            # No pool finishes more requests than its threads have time for, give or take noise.
            needed = load.rate * (1 - FEW_FAILURES * self.model.sheds) or (
                0.97 * self.threshold if self._relative else 0
            )
            too_few = min(
                max(too_few, int(needed * self.demand.on_a_thread(self.pool) / 1e9)),
                enough.threads - 1,
            )
        found = _lowest(too_few, enough, self.meets)
        if not (self.from_cold or self._can_collapse()):
            return found
        if self._always_meets(found):
            return found
        while not self._always_meets(enough) and self.failure(enough):
            if (larger := self._climb(enough.concurrency)).threads <= enough.threads:
                return enough
            enough = larger
        return _lowest(found.threads, enough, self._always_meets)

    def _always_meets(self, setting: Setting, surely: bool = False) -> bool:
        """For where a few replications can all miss a stall."""
        if not self.meets(setting, surely):
            return False
        self.sample([setting, self.best], REPLICATIONS[-1])
        return self.meets(setting, surely)

    def _can_collapse(self) -> bool:
        """Whether luck can tip it into a deadlock, stall or storm that `risk` cannot foresee."""
        load, failed = self.model.load, any(map(self.failure, self.trials))
        if load.timed:
            return bool(failed or self.risk or self.risk.waits_for_tasks or load.retries)
        return failed and bool(load.saturated)

    def _clear_of_collapse(self, found: Setting) -> Setting:
        """Each replication has a size below which it collapses, and the next may need more.

        The largest of 16 is passed once in 17 runs. Adding their range makes that five deviations.
        """

        def every_run(collapses: bool, setting: Setting) -> bool:
            return all(self._collapses(setting, found, n) == collapses for n in REPLICATIONS)

        smaller = sorted(s for s in self.trials if s.concurrency == found.concurrency and s < found)
        shares = {s.threads: self._collapses(s, found, len(self.trials[s])) for s in smaller}
        doomed = [threads for threads, share in shares.items() if share == 1]
        ranges = 1 if self.model.load.timed else _RANGES_IF_STEADY
        near = (found.threads + ranges * max(doomed, default=0)) // (ranges + 1)
        midway = found._replace(threads=near)
        harmed = max((threads for threads, share in shares.items() if share), default=0)
        if not harmed or (harmed < midway.threads and every_run(False, midway)):
            return found  # the margin would end below it
        unluckiest = _lowest(harmed, found, partial(every_run, False))
        hopeless = (n for n in reversed(doomed) if every_run(True, found._replace(threads=n)))
        luckiest = _lowest(
            next(hopeless, self.fewest - 1), unluckiest, lambda each: not every_run(True, each)
        )
        margin = ranges * (unluckiest.threads - luckiest.threads)
        clear = found._replace(threads=min(unluckiest.threads + margin, self.most))
        if clear.threads <= found.threads or not self.meets(clear):
            return found
        self.brink = found._replace(threads=unluckiest.threads - 1)
        return clear

    def _collapses(self, setting: Setting, sound: Setting, replications: int) -> float:
        """The share of its first replications that do, judged by those of a setting that works."""
        self.sample([setting, sound], replications)
        ours, theirs = (self.values(each, metrics.MEAN)[:replications] for each in (setting, sound))
        return fmean(one > _COLLAPSE * other for one, other in zip(ours, theirs, strict=True))

    def _nearest_concurrency(self, found: Setting) -> Setting:
        usual = found._replace(concurrency=self.usual)
        if found == usual or self.meets(usual):
            return usual
        # A limit that the active threads never passed is as good as none.
        peak = round(max(self.values(found, metrics.ACTIVE_MAX)))
        concurrency = boundary(
            self._cpus,
            min(found.concurrency, peak),
            lambda limit: self.meets(found._replace(concurrency=limit)),
            halfway,
        )
        nearest = found._replace(concurrency=concurrency)
        return nearest if self.meets(nearest) else found

    @property
    def threshold(self) -> float:
        return self.goal.threshold(self.estimate(self.best).mean)

    def values(self, setting: Setting, column: Metric) -> list[float]:
        """One for each replication. A server that does not keep up has an infinite latency."""
        values = [outcome.columns.get(column, math.inf) for outcome in self.trials[setting]]
        if self.model.admission:  # it may have turned too many away to measure
            return [math.inf if math.isnan(value) else value for value in values]
        if any(map(math.isnan, values)):
            needed = 10 / metrics.PERCENTILES.get(column.base, 10)
            raise InputError(
                f"this load sends too few requests to measure; a {column.short} needs {needed:,.0f}"
            )
        return values

    def estimate(self, setting: Setting) -> Estimate:
        pooled = self.result(setting).figure(self.goal.column)
        if self.goal.column.unit != "s":
            return pooled if pooled.known else Estimate(math.inf)
        values = self.values(setting, self.goal.column)
        return pooled if pooled.known and math.inf not in values else Estimate.of(values)

    def trial(self, setting: Setting) -> Model:
        changes: dict[str, object] = {
            self.pool.key(key): value
            for key, value in zip((THREADS, CONCURRENCY), setting, strict=True)
        }
        if self.from_cold:
            changes["run.warmup"] = 0
        return trial(self.model, changes | self._window)

    def _baseline(self, setting: Setting) -> Setting:
        return self.best if self._relative else setting


def _lowest(too_few: int, enough: Setting, test: Callable[[Setting], bool]) -> Setting:
    threads = boundary(too_few, enough.threads, lambda n: test(enough._replace(threads=n)), halfway)
    return enough._replace(threads=threads)


def largest_size(pool: Pool) -> int:
    return pool.most if pool.policy.grows else limits.THREADS


def ample_size(model: Model, pool: Pool) -> int:
    """Twice what the load can keep busy, and unlikely to deadlock."""
    busy = min(Demand(model, {pool.name: limits.THREADS}).busy_threads(pool), 1e9)
    return max(math.ceil(2 * busy) + model.machine.cpus, Risk(model, pool).safe_size)


def _stall_free_minimum(model: Model, pool: Pool, risk: Risk) -> int:
    if not pool.grows_slowly:
        return 1
    makes_up = pool.policy.name == "dotnet" and pool.cooperative_blocking
    return max(1, risk.safe_size - model.machine.cpus * makes_up)  # it adds that many at once
