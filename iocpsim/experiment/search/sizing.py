"""Answering "how many threads?" for one point."""

from dataclasses import dataclass

from iocpsim.experiment.execute.runner import Runner
from iocpsim.experiment.targets import Target, helped_by_threads, targets_of
from iocpsim.scenario import CONCURRENCY, THREADS, Demand, Model, Pool, trial

from .bounds import at_best, over_capacity
from .goals import Goal, KeepUp, NearBest, NearBestLatency, Stated
from .pool_search import PoolSearch, Setting, ample_size, largest_size


@dataclass
class Answer:
    """For one variant or point. `setting` is None if nothing meets the goal."""

    label: str
    search: PoolSearch
    setting: Setting | None
    rules: dict[str, Setting]  # what each rule of thumb would choose
    also: list[Target]  # goals that more threads only harm, checked once the rest are met
    falls_short: Setting | None = None  # the setting that meets the rest, if it misses one of those
    short_of: str = ""  # what the demands alone show to be too small for the load
    hopeless: tuple[Target, float] | None = None  # a goal that they rule out, and the best figure

    @property
    def key(self) -> str:
        return self.search.pool.key(THREADS)

    @property
    def value(self) -> int | None:
        return self.setting.threads if self.setting else None


def answers(label: str, model: Model, runner: Runner) -> list[Answer]:
    """One for each pool, sized in turn: with those before it as found, and those after it ample."""
    names = [pool.name for pool in model.pools if pool.policy.reuses_threads]
    for pool in model.pools:  # the search chooses each gate, so the scenario's rules nothing out
        if pool.name in names and pool.policy.gated:
            model = trial(model, {pool.key(CONCURRENCY): model.machine.cpus})
    for name in names[1:]:
        pool = model.pool(name)
        model = trial(model, {pool.key(THREADS): min(ample_size(model, pool), largest_size(pool))})
    found: list[Answer] = []
    for name in names:
        found.append(last := answer(label, model, model.pool(name), runner, len(names)))
        if last.setting is None:
            break
        threads, limit = (last.search.pool.key(key) for key in (THREADS, CONCURRENCY))
        model = trial(model, {threads: last.setting.threads, limit: last.setting.concurrency})
    return found


def answer(
    label: str, model: Model, pool: Pool, runner: Runner, pools: int = 1, keeps_gate: bool = False
) -> Answer:
    load, targets = model.load, targets_of(model)
    main = helped_by_threads(model)
    also = [target for target in targets if target not in main]
    goal: Goal = NearBest(pools)
    if main:
        goal = Stated(main, model.kinds)
    elif not (load.saturated or load.clients):
        cold = load.timed or pool.grows_slowly
        goal = NearBestLatency(pools) if cold else KeepUp(load.rate)
    search = PoolSearch(model, pool, goal, runner, keeps_gate)
    demand = search.demand
    if over_capacity(demand):
        return Answer(label, search, None, {}, also, short_of=demand.scarcest)
    for target in targets:
        if (best := at_best(demand, target)) is not None:
            return Answer(label, search, None, {}, also, hopeless=(target, best))
    found = search.find()
    if found and isinstance(search.goal, NearBest) and search.result(search.best).failed > 0.5:
        found = None  # to be near the best is then nothing
    if found and any(target.lead(search.result(found)).mean < 0 for target in also):
        return Answer(label, search, None, {}, also, found)
    rules = _rules(search)
    fewer = (
        [found._replace(threads=found.threads - 1)]
        if found and found.threads > search.fewest and not search.brink
        else []
    )
    search.sample([*fewer, *rules.values()])
    return Answer(label, search, found, rules, also)


def _rules(search: PoolSearch) -> dict[str, Setting]:
    cpus, demand = search.model.machine.cpus, Demand(search.model)
    sizes = {"The 2x rule": 2 * cpus}
    if search.pool.name:  # the rules are about a server's only pool
        return {}
    if demand.cpu:
        sizes["cpus x (1 + wait / compute)"] = round(
            cpus * demand.on_a_thread(search.pool) / demand.cpu
        )
    return {rule: Setting(n, search.usual) for rule, n in sizes.items() if n <= search.most}
