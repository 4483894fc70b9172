"""Answering "how many threads?" for a scenario, with the evidence in words."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import mode
from typing import Any

from iocpsim.errors import InputError
from iocpsim.scenario import UNLIMITED, Demand, Scenario, Setup, format_time, limits, parse_time

from . import wording
from .runner import OnProgress, Runner, running
from .search import Search, Setting
from .sweep import as_html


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
        return sum(o.simulated for outcomes in self.search.trials.values() for o in outcomes)

    def to_dict(self) -> dict[str, Any]:
        def setting_dict(setting: Setting | None) -> dict[str, Any]:
            threads, limit = setting or (None, None)
            return {"threads": threads, "concurrency": "unlimited" if limit == UNLIMITED else limit}

        def trial(setting: Setting) -> dict[str, Any]:
            mean, ci95 = (x if math.isfinite(x) else None for x in self.search.estimate(setting))
            column, outcomes = self.search.column, self.search.trials[setting]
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
        self.threads, self.concurrency = answers[0].setting or (None, None)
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
    scenario: Scenario,
    p99: str | None = None,
    *,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
    on_progress: OnProgress | None = None,
) -> Sizing:
    """Find the smallest pool that is enough, for each variant and each point of any other sweep.

    Enough is a latency of at most `p99`, such as "40ms". Without it, enough is to keep up with an
    arrival rate, or to reach 95% of the best throughput.
    """
    try:
        p99_s = None if p99 is None else parse_time(p99) / 1e9
    except ValueError as error:
        raise InputError(f"p99: {error}") from None
    if p99_s == 0:
        raise InputError("p99: 0 is no time at all; expected a latency, such as 40ms")
    scenario = scenario.without_sweep_of("pool.threads", "port.concurrency")
    points = [point for point in scenario.points if point.setup.pool.policy != "per_request"]
    if not points:
        raise InputError("pool.policy is per_request, which has no pool to size")
    with running(jobs, cache, cluster, on_progress) as runner:
        answers = [_answer(scenario.describe(p), p.setup, runner, p99_s) for p in points]
    return Sizing(scenario, answers)


def _answer(label: str, setup: Setup, runner: Runner, p99_s: float | None) -> Answer:
    # A saturated load's latency starts at the dequeue, so one idle thread would meet any p99.
    search = Search(setup, runner, None if setup.load.saturated else p99_s)
    found = search.find()
    goal = _goal(search)
    if found and p99_s and setup.load.saturated:
        goal += f" with a p99 within {format_time(p99_s)}"
        p99s = search.values(found, "latency_p99_s")
        if (p99 := sum(p99s) / len(p99s)) > p99_s:
            why = f"{_name(found)} is the least for that throughput, and its p99 is {format_time(p99)}"
            return Answer(label, search, None, {}, [f"No setting {goal}: {why}."])
    if found:
        verdict = [f"{_name(found)} is the smallest setting that {goal}: {_gives(search, found)}."]
        fewer = found._replace(threads=found.threads - 1)
        if fewer in search.trials:
            verdict.append(f"One thread fewer: {_gives(search, fewer)}.")
    else:
        verdict = [
            f"No setting {goal}. The best found is {_name(search.best)}: "
            f"{_gives(search, search.best)}. The limit is {_limit(search)}."
        ]
    rules = _rules(setup)
    search.sample(list(rules.values()))
    for rule, setting in rules.items():
        verdict.append(
            f"{rule} gives {wording.threads(setting.threads)}: {_gives(search, setting)}."
        )
    return Answer(label, search, found, rules, verdict)


def _rules(setup: Setup) -> dict[str, Setting]:
    cpus, demand = setup.machine.cpus, Demand(setup)
    sizes = {"The 2x rule": 2 * cpus}
    if demand.cpu:
        sizes["cpus x (1 + wait / compute)"] = round(cpus * demand.thread / demand.cpu)
    most = limits.THREADS if setup.pool.policy == "fixed" else setup.pool.most
    return {rule: Setting(min(threads, most), cpus) for rule, threads in sizes.items()}


def _name(setting: Setting) -> str:
    return f"{wording.threads(setting.threads)} at concurrency {wording.concurrency(setting.concurrency)}"


def _goal(search: Search) -> str:
    if search.p99_s:
        return f"keeps p99 within {format_time(search.p99_s)}"
    if search.rate:
        return f"keeps up with {wording.quantity('throughput_per_s', search.rate)}"
    return "reaches 95% of the best throughput"


def _gives(search: Search, setting: Setting) -> str:
    estimate = search.estimate(setting)
    if failure := search.failure(setting):
        return f"the server is {failure}"
    value = wording.with_margin(search.column, estimate)
    if search.p99_s or search.rate:
        return f"{'p99' if search.p99_s else 'a capacity of'} {value}"
    pairs = list(zip(search.values(setting), search.values(search.best), strict=False))
    share = sum(ours for ours, _ in pairs) / sum(best for _, best in pairs)
    return f"{value}, {share:.1%} of the best"


def _limit(search: Search) -> str:
    outcomes = search.trials[search.best]
    if not search.p99_s or search.failure(search.best):
        return mode(outcome.limited_by for outcome in outcomes)
    # It keeps up, so the limit is on latency: the longest wait, unless all of them are short.
    columns = outcomes[0].columns
    waits = {"waiting for the CPUs": columns["time_ready_s"] + columns["time_queue_s"]}
    for name in search.setup.resources:
        waits[f"waiting for the resource {name}"] = columns[f"{name}.wait_mean_s"]
    longest = max(waits, key=waits.__getitem__)
    if waits[longest] > 0.1 * columns["latency_mean_s"]:
        return longest
    return "the handler's own steps, which no pool shortens"
