"""Answering "how many threads?" for one point."""

from dataclasses import dataclass

from iocpsim.experiment.execute.runner import Runner
from iocpsim.experiment.targets import Target, helped_by_threads, targets_of
from iocpsim.scenario import CONCURRENCY, THREADS, Demand, Setup, trial

from .bounds import at_best, over_capacity
from .goals import Goal, KeepUp, NearBest, NearBestLatency, Stated
from .pool_search import PoolSearch, Setting, ample_size, grows_slowly, largest_size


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
        return self.search.setup.key(THREADS)

    @property
    def value(self) -> int | None:
        return self.setting.threads if self.setting else None


def answers(label: str, setup: Setup, runner: Runner) -> list[Answer]:
    """One for each pool, sized in turn: with those before it as found, and those after it ample."""
    names = [view.focus for view in setup.by_pool if view.pool.can.reuses_threads]
    for view in setup.by_pool:  # the search chooses each gate, so the scenario's rules nothing out
        if view.focus in names and view.pool.can.gated:
            setup = trial(setup, {view.key(CONCURRENCY): setup.machine.cpus})
    for name in names[1:]:
        view = setup.focused(name)
        setup = trial(setup, {view.key(THREADS): min(ample_size(view), largest_size(view))})
    found: list[Answer] = []
    for name in names:
        found.append(last := answer(label, setup.focused(name), runner, len(names)))
        if last.setting is None:
            break
        threads, limit = (last.search.setup.key(key) for key in (THREADS, CONCURRENCY))
        setup = trial(setup, {threads: last.setting.threads, limit: last.setting.concurrency})
    return found


def answer(
    label: str, setup: Setup, runner: Runner, pools: int = 1, keeps_gate: bool = False
) -> Answer:
    """For the pool in focus."""
    load, targets = setup.load, targets_of(setup)
    main = helped_by_threads(setup)
    also = [target for target in targets if target not in main]
    goal: Goal = NearBest(pools)
    if main:
        goal = Stated(main, setup.shares)
    elif not (load.saturated or load.clients):
        cold = load.timed or grows_slowly(setup)
        goal = NearBestLatency(pools) if cold else KeepUp(load.rate or 0)
    search = PoolSearch(setup, goal, runner, keeps_gate)
    demand = Demand(setup, search.most)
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
    cpus, demand = search.setup.machine.cpus, Demand(search.setup)
    sizes = {"The 2x rule": 2 * cpus}
    if search.setup.pools:  # the rules are about a server's only pool
        return {}
    if demand.cpu:
        sizes["cpus x (1 + wait / compute)"] = round(cpus * demand.thread / demand.cpu)
    return {rule: Setting(n, search.usual) for rule, n in sizes.items() if n <= search.most}
