"""Answering "how many threads?" for a scenario, with the evidence in words."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from iocpsim.errors import InputError
from iocpsim.experiment import wording
from iocpsim.experiment.execute.runner import OnProgress, Runner, running
from iocpsim.experiment.replicate import bottleneck
from iocpsim.experiment.sweep import as_html
from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.scenario import (
    CONCURRENCY,
    THREADS,
    UNLIMITED,
    Demand,
    Scenario,
    Setup,
    as_scenario,
    format_time,
    parse_option_time,
)

from .goals import ENOUGH, LATENCY_SLACK, Goal, KeepUp, NearBest, NearBestLatency, P99Within
from .search import Search, Setting


@dataclass
class Answer:
    """For one variant or point. `setting` is None if nothing meets the goal."""

    label: str
    search: Search
    setting: Setting | None
    rules: dict[str, Setting]  # what each rule of thumb would choose
    verdict: list[str]

    @property
    def requests_simulated(self) -> int:
        return sum(
            sum(outcome.simulated for outcome in outcomes) + max(o.probed for o in outcomes)
            for outcomes in self.search.trials.values()
        )

    def to_dict(self) -> dict[str, Any]:
        def setting_dict(setting: Setting | None) -> dict[str, Any]:
            threads, limit = setting or (None, None)
            return {"threads": threads, "concurrency": "unlimited" if limit == UNLIMITED else limit}

        def trial(setting: Setting) -> dict[str, Any]:
            mean, ci95 = (x if math.isfinite(x) else None for x in self.search.estimate(setting))
            column, outcomes = self.search.goal.column, self.search.trials[setting]
            return setting_dict(setting) | {
                column: mean,
                f"{column}_ci95": ci95,
                "replications": len(outcomes),
            }

        return setting_dict(self.setting) | {
            "requests_simulated": self.requests_simulated,
            "point": self.label,
            "verdict": self.verdict,
            "rules": {name: setting.threads for name, setting in self.rules.items()},
            "trials": [trial(setting) for setting in sorted(self.search.trials)],
        }


class Sizing:
    """`threads` and `concurrency` are those of the first answer, or None if there is none."""

    def __init__(self, scenario: Scenario, answers: list[Answer]) -> None:
        self.scenario = scenario
        self.answers = answers
        first = answers[0].setting
        self.threads = first.threads if first else None
        self.concurrency = first.concurrency if first else None
        self.requests_simulated = sum(answer.requests_simulated for answer in answers)
        self.verdict = [
            f"With {answer.label}: {sentence}" if answer.label and not index else sentence
            for answer in answers
            for index, sentence in enumerate(answer.verdict)
        ]

    def to_dict(self) -> dict[str, Any]:
        """size.json."""
        answers = [answer.to_dict() for answer in self.answers]
        return {
            "threads": answers[0]["threads"],
            "concurrency": answers[0]["concurrency"],
            "requests_simulated": self.requests_simulated,
            "answers": answers,
        }

    def __repr__(self) -> str:
        return "\n".join([self.scenario.name, *self.verdict])

    def _repr_html_(self) -> str:
        return as_html(self.scenario.name, self.verdict)


def size(
    scenario: Scenario | str,
    p99: str | None = None,
    *,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
    on_progress: OnProgress | None = None,
) -> Sizing:
    """Find the smallest pool that is enough, for each variant and each point of any other sweep.

    Enough is a latency of at most `p99`, such as "40ms". Without it, enough is to keep up with an
    arrival rate, to reach 95% of the best throughput or, if timed, to near the best latency.
    """
    p99_ns = None if p99 is None else parse_option_time("p99", p99)
    if p99_ns == 0:
        raise InputError("p99: 0 is no time at all; expected a latency, such as 40ms")
    scenario = as_scenario(scenario).without_sweep_of(THREADS, CONCURRENCY)
    points = [point for point in scenario.points if point.setup.pool.can.reuses_threads]
    if not points:
        raise InputError("pool.policy is per_request, which has no pool to size")
    with running(jobs, cache, cluster, on_progress) as runner:
        answers = [_answer(scenario.describe(p), p.setup, runner, p99_ns) for p in points]
    return Sizing(scenario, answers)


def _answer(label: str, setup: Setup, runner: Runner, p99: int | None) -> Answer:
    load = setup.load
    goal: Goal = NearBest()
    if not (load.saturated or load.clients):
        goal = NearBestLatency() if load.timed else KeepUp(load.rate or 0)
    # A saturated load's latency starts at the dequeue, so one idle thread would meet any p99.
    search = Search(setup, P99Within(p99) if p99 and not load.saturated else goal, runner)
    found, aim = search.find(), _aim(search.goal)
    if found and p99 and load.saturated:
        aim += f" and {_aim(P99Within(p99))}"
        if (reached := fmean(search.values(found, metrics.P99))) > p99 / 1e9:
            why = (
                f"that throughput takes {_name(search, found)}, whose p99 is {format_time(reached)}"
            )
            return Answer(label, search, None, {}, [f"No setting {aim}: {why}."])
    if found:
        verdict = [
            f"{_name(search, found)} is the smallest setting that {aim}: {_gives(search, found)}."
        ]
        fewer = found._replace(threads=found.threads - 1)
        if fewer.threads:
            verdict.append(f"One thread fewer: {_gives(search, fewer)}.")
    else:
        best = f"The best found is {_name(search, search.best)}: {_gives(search, search.best)}"
        verdict = [f"No setting {aim}. {best}. The limit is {_limit(search)}."]
    rules = _rules(search)
    search.sample(list(rules.values()))
    for rule, setting in rules.items():
        size = wording.threads(setting.threads)
        verdict.append(f"{rule} gives {size}: {_gives(search, setting)}.")
    return Answer(label, search, found, rules, verdict)


def _rules(search: Search) -> dict[str, Setting]:
    cpus, demand = search.setup.machine.cpus, Demand(search.setup)
    sizes = {"The 2x rule": 2 * cpus}
    if demand.cpu:
        sizes["cpus x (1 + wait / compute)"] = round(cpus * demand.thread / demand.cpu)
    return {rule: Setting(n, search.usual) for rule, n in sizes.items() if n <= search.most}


def _aim(goal: Goal) -> str:
    value = wording.quantity(goal.column, goal.value)
    return {
        NearBest: f"reaches {ENOUGH:.0%} of the best throughput",
        NearBestLatency: f"is within {LATENCY_SLACK - 1:.0%} of the best mean latency",
        KeepUp: f"keeps up with {value}",
        P99Within: f"keeps p99 within {value}",
    }[type(goal)]


def _name(search: Search, setting: Setting) -> str:
    limit = wording.concurrency(setting.concurrency)
    grows = "" if not search.setup.pool.can.grows else " as the minimum"
    return f"{wording.threads(setting.threads)}{grows} at concurrency {limit}"


def _gives(search: Search, setting: Setting) -> str:
    if failure := search.failure(setting):
        return f"the server is {failure}"
    column = search.goal.column
    value = wording.with_margin(column, search.estimate(setting))
    if isinstance(search.goal, P99Within):
        slower = Estimate.of(search.values(setting, metrics.TIMEOUT_SHARE))
        low, high = max(0, slower.mean - slower.ci95), min(1, slower.mean + slower.ci95)
        share = f"{low:.1%} to {high:.1%}" if high - low >= 0.001 else f"{slower.mean:.1%}"
        doubt = ", which is not surely under 1%" if low <= 0.01 < high else ""
        p99 = format_time(search.estimate(setting).mean)
        return f"p99 is about {p99}, and {share} of requests are over the goal{doubt}"
    if isinstance(search.goal, KeepUp):
        queued = fmean(search.values(setting, metrics.TIME_QUEUED))
        return f"it keeps up, and a request queues for about {format_time(queued)}"
    ours, best = search.values(setting, column), search.values(search.best, column)
    return f"{value}, {sum(ours[: len(best)]) / sum(best[: len(ours)]):.1%} of the best"


def _limit(search: Search) -> str:
    first = search.trials[search.best][0]
    if first.limited_by == bottleneck.POOL and search.best.threads == search.most:
        return f"the pool's maximum of {search.most:,}"
    if first.limited_by != bottleneck.LOAD or not isinstance(search.goal, P99Within):
        return first.limited_by
    # It keeps up, so the limit is on latency: the longest wait, unless all of them are short.
    columns = first.columns
    waits = {bottleneck.CPUS: columns[metrics.TIME_READY] + columns[metrics.TIME_QUEUED]}
    for name in search.setup.resources:
        waits[bottleneck.resource(name)] = columns[metrics.SLOT_WAIT.of(name)]
    longest = max(waits, key=waits.__getitem__)
    if waits[longest] > 0.1 * columns[metrics.MEAN]:
        return longest
    return "the handler's own steps, which no pool shortens"
