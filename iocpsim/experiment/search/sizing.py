"""Answering "how many threads?": the smallest pool, and then its concurrency value."""

import math
from bisect import bisect_left
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from iocpsim.errors import InputError
from iocpsim.experiment.dangers import can_collapse, foreseen
from iocpsim.experiment.execute.runner import Runner
from iocpsim.experiment.replicate.risk import Risk
from iocpsim.experiment.targets import Target, helped_by_threads, main_target, targets_of
from iocpsim.measure import metrics
from iocpsim.scenario import CONCURRENCY, THREADS, UNLIMITED, Model, Pool, limits, trial
from iocpsim.scenario.model.demand import Demand
from iocpsim.scenario.model.hold_order import Cycle, deadlocking_cycle
from iocpsim.scenario.model.pools import IO_THREADS

from . import collapse
from .bounds import at_best, over_capacity
from .criteria import Criterion, FewFailures, Goal, NearBest, Safe
from .judge import PAIRED, SURE, Judge
from .search import Axis, Edge, Search
from .trials import Trials, requests_for


class Setting(NamedTuple):
    threads: int
    concurrency: int


@dataclass(frozen=True)
class Sized:
    """For one pool of one variant or point. `setting` is None if nothing meets the goal."""

    label: str
    pool: Pool
    trials: Trials[Setting]
    demand: Demand  # with as many threads as the pool can have
    risk: Risk
    goals: list[Target]  # that the search met
    also: list[Target]  # goals that more threads only harm, checked once the rest are met
    relative: bool  # whether it aimed near the best, for want of goals
    from_cold: bool
    usual: int  # the concurrency value to keep, unless another is surely better
    fewest: int  # threads, for the pool to last a year
    most: int  # threads that it can have, and not deadlock over its slots
    cycle: Cycle | None  # of holds, that would deadlock a pool with more
    stall_free: int  # the same, if the pool grows slowly
    best: Setting
    threshold: float = 0  # the aim, in the column of `trials`
    setting: Setting | None = None
    rules: dict[str, Setting] = field(default_factory=dict)  # what each rule of thumb would choose
    brink: Setting | None = None  # the largest pool that collapsed, if the answer has a margin
    bare: Setting | None = None  # the pool that the goals alone need, if a stall sets the answer
    falls_short: Setting | None = None  # it meets the rest, but misses `also` or a full run

    @property
    def key(self) -> str:
        return self.pool.key(THREADS)

    @property
    def value(self) -> int | None:
        return self.setting.threads if self.setting else None


def answers(label: str, model: Model, runner: Runner) -> list[Sized]:
    """One for each pool, sized in turn: with those before it as found, and those after it ample."""
    pools = [pool for pool in model.pools if pool.policy.reuses_threads]
    # The search chooses each concurrency value, so the scenario's rules nothing out.
    changes = {pool.key(CONCURRENCY): model.machine.cpus for pool in pools if pool.policy.gated}
    model = trial(model, changes)
    for pool in pools[1:]:
        model = trial(model, {pool.key(THREADS): min(ample_size(model, pool), _largest(pool))})
    found: list[Sized] = []
    for pool in pools:
        found.append(last := answer(label, model, model.pool(pool.name), runner, len(pools)))
        if last.setting is None:
            break
        model = trial(model, _changes(pool, last.setting))
    return found


def answer(
    label: str, model: Model, pool: Pool, runner: Runner, pools: int = 1, keeps_gate: bool = False
) -> Sized:
    """`keeps_gate` leaves the scenario's concurrency value alone."""
    gated = pool.policy.gated and not keeps_gate
    question = _question(label, model, pool, runner, gated)
    demand, trials = question.demand, question.trials
    if over_capacity(demand) or any(at_best(demand, t) is not None for t in targets_of(model)):
        return question
    if question.fewest > question.most or foreseen(trials.model_at(question.best)):
        return question
    found = (sizer := _Sizer(question, gated, pools)).sized()
    if (setting := found.setting) and found.relative and trials.result(found.best).failed > 0.5:
        setting = None  # to be near the best is then nothing
    if setting and any(target.lead(trials.result(setting)).mean < 0 for target in found.also):
        return replace(found, setting=None, falls_short=setting)
    if setting and (model.goals or model.load.steady_rate):
        if not (confirmed := sizer.confirmed(setting)):
            return replace(found, setting=None, falls_short=setting)
        setting = confirmed
    rules = _rules(found)
    trials.glance_at([*rules.values()])
    if setting and setting.threads > found.fewest and not found.brink:
        trials.sample([setting._replace(threads=setting.threads - 1)])
    return replace(found, setting=setting, rules=rules)


def ample_size(model: Model, pool: Pool) -> int:
    """Twice what the load can keep busy, and unlikely to deadlock."""
    busy = min(Demand(model, {pool.name: limits.THREADS}).busy_threads(pool), 1e9)
    return max(math.ceil(2 * busy) + model.machine.cpus, Risk(model, pool).safe_size)


def _question(label: str, model: Model, pool: Pool, runner: Runner, gated: bool) -> Sized:
    """All that is known before any trial."""
    load, cpus, most = model.load, model.machine.cpus, _most_safe(model, pool)
    demand, risk, goals = (
        Demand(model, {pool.name: most}),
        Risk(model, pool),
        helped_by_threads(model),
    )
    from_cold = pool.grows_slowly and not load.timed and not model.run.warmup
    relative = not goals and (load.closed or load.timed or pool.grows_slowly)
    column = metrics.MEAN if relative and not load.closed else metrics.THROUGHPUT
    requests = requests_for(model, goals)
    if relative and load.closed and not (model.sheds or from_cold):
        requests //= 2  # control variates do the rest
    busy = _busy(demand, pool, goals)
    trials = Trials[Setting](
        model,
        partial(_changes, pool),
        main_target(goals).metric if goals else column,
        max(requests, 20 * busy),
        runner,
        from_cold=from_cold,
    )
    stall_free = risk.stall_free_minimum
    fewest = risk.safe_size
    if pool.policy.grows:
        fewest = min(max(stall_free, _least(pool)), most)
    usual = cpus if gated else pool.port.concurrency
    return Sized(
        label,
        pool,
        trials,
        demand,
        risk,
        goals,
        also=[target for target in targets_of(model) if target not in goals],
        relative=relative,
        from_cold=from_cold,
        usual=usual,
        fewest=fewest,
        most=most,
        cycle=_cycle(model, pool, _largest(pool)),
        stall_free=stall_free,
        best=Setting(min(max(fewest, 2 * busy), most), usual),
        threshold=main_target(goals).value if goals else load.rate,
    )


class _Sizer:
    """Searches the pool size at each concurrency value that is worth trying."""

    def __init__(self, question: Sized, gated: bool, pools: int) -> None:
        self._question, self._pool, self._trials = question, question.pool, question.trials
        model, self._ample = question.trials.model, question.best.threads
        self._axis = Axis(
            harder=-1,
            lowest=question.fewest,
            highest=question.most,
            is_a_supply=True,
            may_peak=bool(model.resources or model.machine.has_caches),
            cures_a_deadlock_by=model.load.clients or 64 * self._ample,  # a thread for each request
        )
        self._limits = [question.usual]
        if gated:
            lower = [max(1, question.usual // 2), 1] if self._axis.may_peak else []
            self._limits = list(dict.fromkeys([question.usual, UNLIMITED, *lower]))
        self._criteria: list[Criterion] = [*map(Goal, question.goals)] or [FewFailures()]
        self._judge = Judge(self._trials, self._criteria, SURE)
        self._peaks: dict[int, int] = {}
        if question.relative:
            self._peaks = {
                limit: round(self._along(limit).peak(self._ample)) for limit in self._limits
            }
            best = self._trials.best_of(*(Setting(n, limit) for limit, n in self._peaks.items()))
            self._criteria = [near := NearBest(self._trials, best, pools)]
            self._question = replace(question, best=best, threshold=near.threshold)
        proof = PAIRED if question.relative and model.load.closed else SURE
        self._judge = Judge(self._trials, [*self._criteria, Safe()], proof)

    def sized(self) -> Sized:
        question, found = self._question, None
        for limit in self._limits:
            if found is None:
                found = self._smallest(limit, self._start(limit))
            elif self._saves_a_thread(found, limit):
                found = self._smallest(limit, found.threads - 1) or found
        if found is None:
            best = self._trials.best_of(question.best, *self._trials.outcomes)
            return question if question.relative else replace(question, best=best)
        found, brink = self._clear_of_collapse(found)
        setting = self._nearest_concurrency(found)
        return replace(question, setting=setting, brink=brink, bare=self._bare(found))

    def confirmed(self, setting: Setting) -> Setting | None:
        question = self._question
        # A full run knows nothing of a cold start, of the best throughput or of a margin.
        has_other_needs = question.from_cold or question.relative or self._can_collapse()
        edge = Edge(setting.threads, None if has_other_needs else setting.threads - 1)
        threads, _ = self._along(setting.concurrency).confirmed(edge, 1)
        return setting._replace(threads=round(threads)) if threads else None

    def _along(self, limit: int, judge: Judge[Setting] | None = None) -> Search[Setting]:
        return Search(judge or self._judge, self._axis, lambda n: Setting(round(n), limit))

    def _start(self, limit: int) -> int:
        question = self._question
        if question.relative:
            return self._peaks[limit]
        if limit == question.usual and self._trials.model.load.steady_rate:
            # By the square-root rule of staffing, this is often enough.
            busy = _busy(question.demand, self._pool, question.goals)
            modest = min(max(question.fewest, round(busy + math.sqrt(busy))), self._ample)
            if not self._pool.policy.grows and self._judge.passes(Setting(modest, limit)):
                return modest
        return self._ample

    def _smallest(self, limit: int, start: int) -> Setting | None:
        if self._question.relative and not self._judge.passes(Setting(start, limit)):
            return None  # that is its peak
        if (threads := self._along(limit).find(start).value) is None:
            return None
        if self._question.from_cold or self._can_collapse():
            careful = self._along(limit, self._thorough())
            if not careful.passes(threads):
                enough = careful.first_to_pass(max(start, threads)) or max(start, threads)
                _, threads = careful.bisect(threads, enough, careful.passes)
        return Setting(round(threads), limit)

    def _thorough(self) -> Judge[Setting]:
        return self._judge.asking(self._judge.proof._replace(thorough=True))

    def _saves_a_thread(self, found: Setting, limit: int) -> bool:
        """To be worth leaving the CPU count for, another concurrency value must surely do that."""
        fewer = found._replace(threads=found.threads - 1)
        runnable = self._axis.highest if self._pool.policy.grows else fewer.threads
        if fewer.threads < self._question.fewest or runnable <= min(limit, found.concurrency):
            return False
        if max(self._trials.values(fewer, metrics.ACTIVE_MAX)) < min(limit, found.concurrency):
            return False  # neither value was ever reached
        sure = self._judge.asking(SURE._replace(thorough=self._can_collapse()))
        return sure.passes(fewer._replace(concurrency=limit))

    def _can_collapse(self) -> bool:
        """Whether luck can tip it into a deadlock, stall or storm that `risk` cannot foresee."""
        load = self._trials.model.load
        failed = any(map(self._trials.failure, self._trials.outcomes))
        if load.timed:
            return failed or can_collapse(self._trials.model)
        return failed and load.saturated

    def _clear_of_collapse(self, found: Setting) -> tuple[Setting, Setting | None]:
        def at(threads: float) -> Setting:
            return found._replace(threads=round(min(threads, self._axis.highest)))

        search, fewest = self._along(found.concurrency), self._question.fewest
        if self._can_collapse():
            margin = collapse.margin(self._trials, search, at, fewest, found.threads)
            if margin and at(margin.clear) > found and self._judge.passes(at(margin.clear)):
                return at(margin.clear), at(margin.brink)
        return found, None

    def _bare(self, found: Setting) -> Setting | None:
        least = _least(self._pool)
        if not (self._question.goals and least < self._question.stall_free == found.threads):
            return None
        judge = Judge(self._trials, self._criteria, SURE._replace(thorough=True))
        search = self._along(found.concurrency, judge)
        _, threads = search.bisect(least - 1, found.threads, search.passes)
        return found._replace(threads=round(threads)) if threads < found.threads else None

    def _nearest_concurrency(self, found: Setting) -> Setting:
        def at(limit: float) -> Setting:
            return found._replace(concurrency=round(limit))

        search, usual = Search(self._judge, Axis(harder=-1), at), self._question.usual
        if found == at(usual) or search.passes(usual):
            return at(usual)
        # A limit that the active threads never passed is as good as none.
        peak = round(max(self._trials.values(found, metrics.ACTIVE_MAX)))
        _, limit = search.bisect(usual, min(found.concurrency, peak), search.passes)
        return at(limit) if search.passes(limit) else found


def _changes(pool: Pool, setting: Setting) -> dict[str, object]:
    """Both of .NET Framework's minimums are set alike."""
    sizes = [THREADS, IO_THREADS] if pool.policy.has_io_threads else [THREADS]
    changes: dict[str, object] = dict.fromkeys(map(pool.key, sizes), setting.threads)
    return changes | {pool.key(CONCURRENCY): setting.concurrency}


def _least(pool: Pool) -> int:
    return pool.processors if pool.policy.keeps_one_per_cpu else 1


def _largest(pool: Pool) -> int:
    return min(pool.most if pool.policy.grows else limits.THREADS, limits.THREADS // pool.copies)


def _most_safe(model: Model, pool: Pool) -> int:
    """A fixed pool cannot deadlock over slots if it has fewer threads than that takes."""
    sizes = range(1, _largest(pool) + 1)
    return bisect_left(sizes, True, key=lambda n: bool(_cycle(model, pool, n))) or sizes[-1]


def _cycle(model: Model, pool: Pool, threads: int) -> Cycle | None:
    pools = tuple(replace(each, threads=threads) if each is pool else each for each in model.pools)
    return deadlocking_cycle(replace(model, pools=pools))


def _busy(demand: Demand, pool: Pool, goals: list[Target]) -> int:
    """The threads that the load keeps busy or, if nothing else limits it, that the goal takes."""
    busy = math.ceil(min(demand.busy_threads(pool), 1e9))
    if busy < limits.THREADS or not demand.model.load.saturated or pool.policy.grows:
        return busy
    if not goals:
        raise InputError(
            "nothing but the pool limits this saturated load, so no size is enough; "
            "add a cpu step or a resource, or give a rate"
        )
    return math.ceil(main_target(goals).value * demand.on_a_thread_at_most(pool) / 1e9)


def _rules(found: Sized) -> dict[str, Setting]:
    demand, pool = found.demand, found.pool
    cpus = demand.model.machine.cpus
    if demand.model.pools[1:] or pool.copies > 1:  # the rules are about a server's only pool
        return {}
    sizes = {"The 2x rule": 2 * cpus}
    if demand.cpu:
        sizes["cpus x (1 + wait / compute)"] = round(cpus * demand.on_a_thread(pool) / demand.cpu)
    return {rule: Setting(n, found.usual) for rule, n in sizes.items() if n <= found.most}
