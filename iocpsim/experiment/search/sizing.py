"""Answering "how many threads?" for one point."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from iocpsim.experiment.execute.runner import Runner
from iocpsim.measure import metrics
from iocpsim.scenario import Demand, Setup
from iocpsim.scenario.spec.steps import timed
from iocpsim.server.streams import Streams

from .goals import Goal, KeepUp, NearBest, NearBestLatency, P99Within
from .search import Search, Setting, grows_slowly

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


def answer(label: str, setup: Setup, runner: Runner, p99: int | None) -> Answer:
    load = setup.load
    goal: Goal = NearBest()
    if not (load.saturated or load.clients):
        goal = NearBestLatency() if load.timed or grows_slowly(setup) else KeepUp(load.rate or 0)
    # A saturated load's latency starts at the dequeue, so one idle thread would meet any p99.
    search = Search(setup, P99Within(p99) if p99 and not load.saturated else goal, runner)
    also, demand = P99Within(p99) if p99 and load.saturated else None, Demand(setup, search.most)
    if load.rate and not load.timed and load.rate >= demand.capacity:
        return Answer(label, search, None, {}, also, short_of=demand.scarcest)
    if p99 and not load.arrivals and _own_percentile(setup, 98.8) > p99:  # surely over 1%
        return Answer(label, search, None, {}, also, own_p99=_own_percentile(setup, 99) / 1e9)
    found = search.find()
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
    streams, totals = Streams(setup.run.seed, 0), []
    for index, (name, kind) in enumerate(setup.handler.items()):
        count, steps = round(_DRAWS * setup.shares[name]), enumerate(timed(kind.steps))
        draws = (np.fromiter(streams.times(s.time, index, n), float, count) for n, s in steps)
        totals.append(sum(draws, np.zeros(count)))
    return float(np.percentile(np.concatenate(totals), percent))


def _rules(search: Search) -> dict[str, Setting]:
    cpus, demand = search.setup.machine.cpus, Demand(search.setup)
    sizes = {"The 2x rule": 2 * cpus}
    if demand.cpu:
        sizes["cpus x (1 + wait / compute)"] = round(cpus * demand.thread / demand.cpu)
    return {rule: Setting(n, search.usual) for rule, n in sizes.items() if n <= search.most}
