"""Answering "how many threads?" for one point."""

from dataclasses import dataclass
from statistics import fmean

from iocpsim.experiment.execute.runner import Runner
from iocpsim.measure import metrics
from iocpsim.scenario import Demand, Setup

from .goals import Goal, KeepUp, NearBest, NearBestLatency, P99Within
from .search import Search, Setting


@dataclass
class Answer:
    """For one variant or point. `setting` is None if nothing meets the goal."""

    label: str
    search: Search
    setting: Setting | None
    rules: dict[str, Setting]  # what each rule of thumb would choose
    also: Goal | None  # a second goal, checked only at the setting that meets the first
    too_slow: Setting | None = None  # that setting, if it fails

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
        goal = NearBestLatency() if load.timed else KeepUp(load.rate or 0)
    # A saturated load's latency starts at the dequeue, so one idle thread would meet any p99.
    search = Search(setup, P99Within(p99) if p99 and not load.saturated else goal, runner)
    found, also = search.find(), P99Within(p99) if p99 and load.saturated else None
    if found and also and fmean(search.values(found, metrics.P99)) > also.value:
        return Answer(label, search, None, {}, also, found)
    rules = _rules(search)
    fewer = [found._replace(threads=found.threads - 1)] if found and found.threads > 1 else []
    search.sample([*fewer, *rules.values()])
    return Answer(label, search, found, rules, also)


def _rules(search: Search) -> dict[str, Setting]:
    cpus, demand = search.setup.machine.cpus, Demand(search.setup)
    sizes = {"The 2x rule": 2 * cpus}
    if demand.cpu:
        sizes["cpus x (1 + wait / compute)"] = round(cpus * demand.thread / demand.cpu)
    return {rule: Setting(n, search.usual) for rule, n in sizes.items() if n <= search.most}
