"""Default answers to random scenarios, against evidence that takes none of their shortcuts.

Usage: python benchmarks/audit.py [FIRST_SEED] [COUNT] [runs | advice]
It exits with 1 if too few agree. `audit.py SEED 1` also prints that scenario.

For runs, the evidence is plain runs: a fixed length, no probe, no stagger, no stopping rule, other
random numbers, and percentiles from every latency. Sizing takes most of that time. For advice, it
is the recommended change on other random numbers, beside a whole grid of changes.
"""

import math
import os
import statistics
import sys
import tempfile
from collections import Counter
from itertools import chain
from typing import NamedTuple

import advice_audit
import joblib
import numpy as np
import random_scenarios

import iocpsim
from iocpsim.experiment.dangers import foreseen
from iocpsim.experiment.execute.runner import running
from iocpsim.experiment.search import questions
from iocpsim.experiment.search.criteria import near_factor
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.metrics import DEADLOCK_AT, DURATION, FAILED, MEAN, P99, THROUGHPUT, WARMUP
from iocpsim.scenario import limits, trial
from iocpsim.scenario.model.demand import (
    Demand,
)
from iocpsim.server import Deadlock, Server

NEEDED = {"estimates": 0.9, "statuses": 0.95, "sizes": 0.95}
NEEDED |= {
    "effects": 0.95,
    "harmless": 1,
    "near the best": 0.9,
    "nothing missed": 0.9,
    "headroom": 0.9,
}
BATCHES = 5
OTHER_NUMBERS = 100  # replications that a default run never reaches


class Plain(NamedTuple):
    status: str
    throughput: float = 0
    latencies: np.ndarray = np.array([math.inf])
    failed: float = 0  # of requests, where clients or the server give up
    rates: tuple = ()  # in each of its batches


def plain(model, number, seconds=0, discard=0.2):
    """One run. A steady one lasts `seconds`, of which the first part is discarded."""
    server, load = Server(model, OTHER_NUMBERS + number), model.load
    start, end = (
        (0, load.on_until) if load.timed else (int(discard * seconds * 1e9), int(seconds * 1e9))
    )
    marks, latencies = [], []

    def ends():
        if retrier := server.retrier:
            return np.array([retrier.failed, retrier.answered])
        return np.array([server.ledger.rejected + server.ledger.aborted, server.finished])

    def take():
        return np.concatenate([server.ledger.take_latencies(kind) for kind in model.kinds]) / 1e9

    try:
        server.run(start)
        take()
        before = ends()
        for time in np.linspace(start, end, 61).astype(int).tolist():
            server.run(time)
            latencies.append(take())
            marks.append((time, server.finished, server.attempts, server.waiting))
            if server.waiting > 1_000_000:
                break
        while load.timed and not server.is_done():
            server.run(2 * server.machine.now, server.is_done)
    except Deadlock:
        return Plain("deadlocked")
    times, finished, sent, waiting = np.array(marks, dtype=float).T
    late = len(marks) * 5 // 6 if load.timed else len(marks) // 2
    slope = np.polyfit(sent[late:], waiting[late:], 1)[0] if np.ptp(sent[late:]) else 1
    grows = slope > (0.03 if load.timed else 0.003) and waiting[late:].min() > 30 + (
        model.admission.max_queue or load.clients
    )
    status = (
        "overloaded"
        if grows and not (load.saturated or (load.clients and not load.gives_up))
        else "ok"
    )
    rate = 1e9 * (finished[-1] - finished[0]) / (times[-1] - times[0] or 1)
    edges = np.linspace(0, len(marks) - 1, BATCHES + 1).astype(int)
    rates = 1e9 * np.diff(finished[edges]) / np.diff(times[edges]).clip(1)
    latencies, (lost, ended) = np.concatenate([*latencies, take()]), ends() - before
    late = np.sum(latencies > load.timeout / 1e9) if load.timeout and not server.retrier else 0
    return Plain(status, rate, latencies, model.sheds * (lost + late) / (lost + ended or 1), rates)


def check_estimates(point, seconds):
    """Ten times as long: each replication, or else ten times as many of a timed load."""
    timed = point.model.load.timed
    count = 50 if timed else 2
    runs = [plain(point.model, number, 10 * seconds) for number in range(count)]
    statuses = Counter(run.status for run in runs)
    status = "deadlocked" if statuses["deadlocked"] else statuses.most_common(1)[0][0]
    yield "statuses", status == point.status, f"{point.status}, against {dict(statuses)}"
    if status != point.status or status == "deadlocked":
        return
    rates = [run.throughput for run in runs] if timed else [x for run in runs for x in run.rates]
    references = {THROUGHPUT: Estimate.of(rates)}
    if point.model.sheds and status == "ok":
        references[FAILED] = Estimate.of([run.failed for run in runs])
    if status == "ok" or timed:
        groups = [np.concatenate([run.latencies for run in runs[n::10]]) for n in range(10 * timed)]
        if not timed:  # batches, each of which is longer than a default replication
            groups = [group for run in runs for group in np.array_split(run.latencies, BATCHES)]
        references[MEAN] = Estimate.of([group.mean() for group in groups])
        spread = Estimate.of([np.percentile(group, 99) for group in groups]).ci95
        references[P99] = Estimate.around(np.percentile(np.concatenate(groups), 99), spread)
    for name, theirs in references.items():
        if (ours := point[name]).known:
            bin_width = 0.004 * ours.mean * (name == P99)
            agrees = max(ours.low - theirs.high, theirs.low - ours.high) <= bin_width + 1e-9
            yield "estimates", agrees, f"{name} {shown(ours)}, against {shown(theirs)}"


def shown(estimate):
    return f"{estimate.mean:.5g} ({estimate.low:.5g} to {estimate.high:.5g})"


def check_sizes(scenario, point):
    load = point.model.load
    if any(pool.policy.reuses_threads for pool in point.model.pools):
        p99 = 1.5 * point[P99].mean if load.steady_rate and point[P99].known else None
        scenario = scenario.set({"goals.p99": f"{p99:.9f}s"} if p99 else {})
        with running(1, False, None, None) as runner:
            answers = questions.answered(scenario, None, runner)
        for answer in answers:
            yield from check_size(answer, point, p99)


def check_size(answer, point, p99):
    """The answer must meet its goal, and a clearly smaller pool must not clearly meet it."""
    model, load, pool = answer.trials.model, point.model.load, answer.pool
    most = pool.most if pool.policy.grows else limits.THREADS
    steady_rate = load.rate and not load.timed
    rate = min(answer.demand.throughput, 10**6)
    seconds = answer.trials.requests / rate * (1 if answer.from_cold else 3)
    seconds = seconds if answer.from_cold else max(seconds, 10 * Demand(point.model).span / 1e9)

    def sized(threads):
        keys = ["pool.threads", *["pool.io_threads"] * pool.policy.has_io_threads]
        return dict.fromkeys(map(pool.key, keys), threads)

    def score(threads, limit, effort=1):
        """Higher is better; for an absolute goal, 1 is just enough."""
        changed = trial(model, sized(threads) | {pool.key("port.concurrency"): limit})
        discard = 0 if answer.from_cold else 0.1
        runs = [
            plain(changed, n, seconds, discard)
            for n in range(effort * (8 if answer.from_cold or load.timed else 3))
        ]
        if any(run.status == "deadlocked" for run in runs):
            return 0
        failed = np.mean([run.failed for run in runs])
        if p99:
            return 0.01 / (np.mean([np.mean(run.latencies > p99) for run in runs]) + failed + 1e-6)
        if answer.trials.column == MEAN:
            return math.exp(-10 * failed) / np.mean([run.latencies.mean() for run in runs])
        served = np.mean([run.throughput for run in runs])
        return served / load.rate if steady_rate else served * math.exp(-2 * failed)

    busy = math.ceil(answer.demand.busy_threads(pool))
    ample = min(max(3 * busy, answer.fewest), most)
    if answer.setting is None:
        if foreseen(trial(model, sized(ample))):
            return  # no run is long enough to refute a deadlock that comes once a week
        run = plain(trial(model, sized(ample)), 0, 3 * seconds)
        fails = (
            run.status != "ok" or run.failed > 0.008 or (p99 and score(ample, answer.usual) < 1.3)
        )
        yield "sizes", fails, f"none, against {run.status} at {ample} threads"
        return
    threads, limit = answer.setting
    fewer = min(threads - 2, int(0.9 * threads))
    sizes = {
        threads,
        ample,
        min(math.ceil(1.3 * threads), most),
        *[fewer] * (fewer >= answer.fewest),
    }
    relative = not (p99 or (steady_rate and answer.trials.column == THROUGHPUT))
    scores = {n: score(n, limit) for n in sorted(sizes) if relative or n <= threads}
    goal, slack = 1, 0.3 if p99 else 0.012
    if relative:
        by_latency = answer.trials.column == MEAN
        goal, slack = (
            max(scores.values()) * near_factor(answer.trials.column) ** (-1 if by_latency else 1),
            0.05 if by_latency else 0.02,
        )
    ample_score = goal * (1 + slack * (3 if p99 else 1))
    if scores.get(fewer, 0) > ample_score:  # it takes many runs to meet one collapse in fifty
        same_luck = scores[threads] / (score(threads, limit, 20) or math.inf) if relative else 1
        scores[fewer] = score(fewer, limit, 20) * same_luck
    too_many = scores.get(fewer, 0) > ample_score
    said = ", ".join(f"{n}: {score / goal:.3f}" for n, score in scores.items())
    agrees = scores[threads] >= goal * (1 - slack) and not too_many
    yield "sizes", agrees, f"{threads} threads, against shares of the goal of {said}"


def audit_runs(seed):
    scenario = random_scenarios.scenario(seed)
    result = iocpsim.run(scenario, advice=False, jobs=1, cache=False)
    [point] = result.points
    seconds = point[WARMUP].mean + point[DURATION].mean
    if point.status == "deadlocked":
        seconds = max(point[DEADLOCK_AT].mean, 1)
    checks = [
        *check_estimates(point, seconds),
        *check_sizes(scenario, point),
    ]
    return seed, checks, result.verdict


def main(first=5501, count=100, part=""):
    agreed, checked, seeds = Counter(), Counter(), range(int(first), int(first) + int(count))
    if len(seeds) == 1:
        print(random_scenarios.scenario(seeds[0]).to_yaml())
    audits, seconds = [], []
    if part != "advice":
        calls = map(joblib.delayed(audit_runs), seeds)
        audits.append(joblib.Parallel(-1, return_as="generator_unordered", batch_size=1)(calls))
    if part != "runs":  # one at a time, since each is timed on all the cores
        audits.append(advice_audit.audit(seed, seconds) for seed in seeds)
    for seed, checks, verdict in chain.from_iterable(audits):
        for topic, agrees, evidence in checks:
            checked[topic] += 1
            agreed[topic] += bool(agrees)
            if not agrees:
                print(f"Seed {seed}, {topic}: {evidence}\n  It said: {verdict[:3]}", flush=True)
    print("\n| Answers | Agree | Needed |\n|---|---|---|")
    for topic in filter(checked.get, NEEDED):
        count = f"{agreed[topic]} of {checked[topic]}"
        print(f"| {topic.capitalize()} | {count} | {NEEDED[topic]:.0%} |")
    if seconds:
        print(
            f"\nAdvice took {statistics.median(seconds):.1f} s, and {max(seconds):.1f} s at most."
        )
        print(*(f"{seed}: {x:.1f}" for seed, x in zip(seeds, seconds, strict=True) if x > 10))
    return int(any(agreed[topic] < needed * checked[topic] for topic, needed in NEEDED.items()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["IOCPSIM_CACHE"]:  # so that it starts empty
        sys.exit(main(*sys.argv[1:]))
