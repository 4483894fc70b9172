"""Answering "how many threads?" for one point."""

from dataclasses import dataclass
from functools import reduce
from itertools import count
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from iocpsim.experiment.execute.runner import Runner
from iocpsim.measure import metrics
from iocpsim.scenario import CONCURRENCY, THREADS, Demand, Setup, trial
from iocpsim.scenario.spec.steps import Step
from iocpsim.server.streams import Streams

from .goals import Goal, KeepUp, NearBest, NearBestLatency, P99Within
from .search import Search, Setting, ample_size, grows_slowly, largest_size

_DRAWS = 100_000


@dataclass
class Answer:
    """For one variant or point. `setting` is None if nothing meets the goal."""

    label: str
    search: Search
    setting: Setting | None
    rules: dict[str, Setting]  # what each rule of thumb would choose
    also: Goal | None  # a second goal, checked only at the setting that meets the first
    too_slow: Setting | None = None  # that setting, if it fails
    short_of: str = ""  # what the demands alone show to be too small for the load
    own_p99: float = 0  # of the handler's steps, in seconds, if that alone misses the goal

    @property
    def requests_simulated(self) -> int:
        return sum(
            sum(outcome.simulated for outcome in outcomes) + max(o.probed for o in outcomes)
            for outcomes in self.search.trials.values()
        )


def answers(label: str, setup: Setup, runner: Runner, p99: int | None) -> list[Answer]:
    """One for each pool, sized in turn: with those before it as found, and those after it ample."""
    names = [view.focus for view in setup.by_pool if view.pool.can.reuses_threads]
    for name in names[1:]:
        view = setup.focused(name)
        setup = trial(setup, {view.key(THREADS): min(ample_size(view), largest_size(view))})
    found: list[Answer] = []
    for name in names:
        found.append(last := _answer(label, setup.focused(name), runner, p99, len(names)))
        if last.setting is None:
            break
        threads, limit = (last.search.setup.key(key) for key in (THREADS, CONCURRENCY))
        setup = trial(setup, {threads: last.setting.threads, limit: last.setting.concurrency})
    return found


def _answer(label: str, setup: Setup, runner: Runner, p99: int | None, pools: int) -> Answer:
    load, within = setup.load, P99Within(p99 / 1e9) if p99 else None
    goal: Goal = NearBest(pools)
    if not (load.saturated or load.clients):
        cold = load.timed or grows_slowly(setup)
        goal = NearBestLatency(pools) if cold else KeepUp(load.rate or 0)
    # A saturated load's latency starts at the dequeue, so one idle thread would meet any p99.
    search = Search(setup, within if within and not load.saturated else goal, runner)
    also, demand = within if load.saturated else None, Demand(setup, search.most)
    if load.rate and not load.timed and load.rate >= demand.capacity:
        return Answer(label, search, None, {}, also, short_of=demand.scarcest)
    if (
        p99 and not (load.arrivals or setup.phase_handlers) and _own_percentile(setup, 98.8) > p99
    ):  # surely over 1%
        return Answer(label, search, None, {}, also, own_p99=_own_percentile(setup, 99) / 1e9)
    found = search.find()
    if found and isinstance(search.goal, NearBest) and search.result(search.best).failed > 0.5:
        found = None  # to be near the best is then nothing
    if found and also and fmean(search.values(found, metrics.P99)) > also.value:
        return Answer(label, search, None, {}, also, found)
    rules = _rules(search)
    fewer = (
        [found._replace(threads=found.threads - 1)]
        if found and found.threads > search.fewest
        else []
    )
    search.sample([*fewer, *rules.values()])
    return Answer(label, search, found, rules, also)


def _own_percentile(setup: Setup, percent: float) -> float:
    """Of the sum of a request's steps, which no pool shortens."""
    streams, sources, totals = Streams(setup.run.seed, 0), count(), []

    def total(steps: list[Step], size: int) -> NDArray[np.float64]:
        times = np.zeros(size)
        for step in steps:
            if step.parallel:  # more copies are only slower still
                branches = step.parallel * min(step.copies, 8)
                times += reduce(np.maximum, (total(branch, size) for branch in branches))
            elif step.steps:
                times += total(step.steps, size)
            elif step.post is None:
                times += np.fromiter(streams.times(step.time, next(sources)), float, size)
        return times

    for name, kind in setup.handler.items():
        totals.append(total(kind.steps, round(_DRAWS * setup.shares[name])))
    return float(np.percentile(np.concatenate(totals), percent))


def _rules(search: Search) -> dict[str, Setting]:
    cpus, demand = search.setup.machine.cpus, Demand(search.setup)
    sizes = {"The 2x rule": 2 * cpus}
    if search.setup.pools:  # the rules are about a server's only pool
        return {}
    if demand.cpu:
        sizes["cpus x (1 + wait / compute)"] = round(cpus * demand.thread / demand.cpu)
    return {rule: Setting(n, search.usual) for rule, n in sizes.items() if n <= search.most}
