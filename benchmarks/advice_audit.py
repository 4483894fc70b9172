"""The part of audit.py that checks advice. Its grid of changes shares no code with the levers."""

import math
import time

import random_scenarios

import iocpsim
from iocpsim.experiment.advice.aim import Health, health
from iocpsim.experiment.advice.levers import price
from iocpsim.experiment.findings.of_advice import Advice
from iocpsim.measure import metrics
from iocpsim.scenario.model.demand import Demand
from iocpsim.scenario.read.edits import heavier, scaled

TIMED = ("cpu", "block", "sleep", "async", "sync_over_async")


def settings(model, _):
    for pool in model.pools:
        busy = min(Demand(model, {pool.name: 10**5}).busy_threads(pool), 10**4)
        sizes = {math.ceil(x * pool.threads) for x in (0.25, 0.5, 0.75, 1.25, 1.5, 2, 4, 8)}
        for size in sorted(sizes | {math.ceil(3 * busy) + 1}):
            most = {pool.key("pool.max_threads"): max(size, pool.most)} if pool.policy.grows else {}
            yield {pool.key("pool.threads"): size} | most
        if pool.policy.has_io_threads:
            yield from ({pool.key("pool.io_threads"): n * pool.io_threads} for n in (2, 8, 32))
        if pool.policy.grows:
            yield {pool.key("pool.max_threads"): min(4 * pool.most, 10**5)}
        if pool.policy.gated:
            for limit in ("0.5x", "1x", "2x", "4x", "unlimited"):
                yield {pool.key("port.concurrency"): limit}
            yield {pool.key("port.batch"): 1 if pool.port.batch > 1 else 8}
    for name, spec in model.resources.items():
        if spec.slots > 1:  # to share a lock is no setting
            yield from ({f"resources.{name}.slots": n * spec.slots} for n in (2, 4))
    if model.load.connections:
        yield {"load.connections": 2 * model.load.connections}
    if model.admission:
        yield {"admission": {}}
    if model.load.retries:
        yield from ({"load.retries": 0}, {"load.retry_budget": "10%"})


def code(model, data):
    def edits(steps, key):
        for index, step in enumerate(steps):
            here = f"{key}.{index}"
            if form := next((form for form in TIMED if form in step), None):
                if step[form] != "$first":
                    yield {f"{here}.{form}": scaled(step[form], 0.5)}
                if form not in ("cpu", "async"):
                    yield {here: {"async" if k == form else k: x for k, x in step.items()}}
            if "chance" in step:
                yield {f"{here}.chance": f"{float(step['chance'][:-1]) / 2}%"}
            for inner, path in ((step.get("steps"), "steps"), (step.get("parallel"), "parallel.0")):
                if inner:
                    yield {f"{here}.waiting": "async"}
                    yield from edits(inner if path == "steps" else inner[0], f"{here}.{path}")

    for name, kind in data["handler"].items():
        yield from edits(kind["steps"], f"handler.{name}.steps")
    for name, job in data.get("background", {}).items():
        yield from edits(job["steps"], f"background.{name}.steps")
    if pauses := data["machine"].get("pauses"):
        yield {"machine.pauses.for": scaled(pauses["for"], 0.5)}
    for pool in model.pools:
        if pool.policy.has_io_threads:
            yield {pool.key("pool.policy"): "dotnet"}
        if pool.copies > 1:
            yield {pool.key("pool.copies"): 1, pool.key("pool.threads"): pool.copies * pool.threads}
    first = {"params.first": data["params"]["first"]}
    for index, phase in enumerate(data["load"].get("phases", ()) if model.load.timed else ()):
        first |= {f"load.phases.{index}.params.first": x for x in phase.get("params", {}).values()}
    yield {key: scaled(time, 0.5) for key, time in first.items()}
    for name, spec in model.resources.items():
        yield from [{f"resources.{name}.slots": 2}] if spec.slots == 1 else ()


def machine(model, _):
    yield {"machine.cpus": 2 * model.machine.cpus}
    if quota := model.machine.quota:
        yield {"machine.quota.cpus": 2 * quota.cpus}


def grid_of(change):
    return (settings, code, machine)[price(change.actions)]


def failed(point):
    return point[metrics.FAILED].mean if point[metrics.FAILED].known else 0


def trouble(point):
    """How badly it fails, apart from its figures."""
    if point.status == "deadlocked" or (point.status != "ok" and not point.model.load.timed):
        return 2
    return int(health(point) == Health.AT_RISK)


class Evidence:
    def __init__(self, scenario, metric, jobs):
        self.scenario, self.metric, self.jobs = scenario, metrics.named(metric), jobs
        self.model = scenario.points[0].model
        self.today = self.run({})
        self.allowed = min(1, trouble(self.today))

    def run(self, changes, brief=False):
        """Both lengths have random numbers of their own, which advice never saw."""
        run = {"run.seed": self.model.run.seed + 1 + brief}
        if brief:
            run |= self.model.measuring(4000) | {"run.replications": 2, "run.budget": 30_000}
        else:
            run |= {"run.precision": "2%"}
        changed = self.scenario.set(dict(changes) | run)
        return iocpsim.run(changed, advice=False, jobs=self.jobs, cache=False).points[0]

    def cost(self, point):
        figure = point.figure(self.metric)
        spoilt = trouble(point) > self.allowed or not figure.known
        if spoilt or failed(point) > max(0.01, 1.1 * failed(self.today)):
            return math.inf
        return -figure.mean if self.metric.unit == "/s" else figure.mean

    def best_of(self, grid):
        """Chosen on some random numbers, and then measured on others."""
        costs = []
        for changes in grid(self.model, self.model.written.data):
            try:
                costs.append((self.cost(self.run(changes, brief=True)), changes))
            except iocpsim.InputError:
                continue
        _, changes = min(costs, key=lambda pair: pair[0])
        return self.cost(self.run(changes)), changes


def check(advice, evidence):
    before, metric = evidence.cost(evidence.today), evidence.metric
    if advice.is_sound:
        best, changes = evidence.best_of(settings)
        yield "nothing missed", best > before - 0.15 * abs(before), f"{changes} gives {best:.4g}"
    if (room := advice.headroom) and room.factor > 1:
        point = evidence.run(heavier(evidence.model, room.factor))
        figures = [(point.figure(metrics.named(each.column)), each.limit) for each in room.goals]
        holds = not trouble(point) and all(x.low <= limit for x, limit in figures)
        yield "headroom", holds, f"{room.factor} times the load gives {point.status}, {figures}"
    if not advice.changes:
        return
    change = advice.changes[0]
    point, promised = evidence.run(change.set), change.after
    got, was = point.figure(metric), evidence.today.figure(metric)
    said = f"{dict(change.set)} gives {point.status}, {metric} {got}"
    bin_width = 0.004 * promised.value if metric.base in metrics.PERCENTILES else 1e-12
    kept = promised.low - bin_width <= got.high and got.low <= promised.high + bin_width
    yield "effects", kept, f"{said}, against {promised}"
    after = evidence.cost(point)
    worse = trouble(point) > trouble(evidence.today) or (after > before and got.differs_from(was))
    yield "harmless", not worse, f"{said}, against {was.mean:.4g} today"
    if len(change.actions) == 1 or grid_of(change) is settings:
        # A rival must do away with a risk, if the change does.
        evidence.allowed = min(evidence.allowed, trouble(point))
        best, changes = evidence.best_of(grid_of(change))
        # A server that did not work has no gain to take a tenth of, so the figure itself is used.
        slack = abs(best) if before == math.inf else max(0, before - best)
        near = after <= best + slack / 10 + 1e-12 or best == math.inf
        yield "near the best", near, f"{said}, against {best:.4g} by {changes}, from {before:.4g}"


def audit(seed, seconds, jobs=None):
    """Every third scenario gets a goal for p99 that it misses. Adds the time taken to `seconds`."""
    # A pool that hill climbing moves can otherwise take minutes to settle.
    scenario = random_scenarios.scenario(seed).set({"run.budget": 200_000})
    if seed % 3 == 0:
        p99 = iocpsim.run(scenario, advice=False, jobs=jobs).points[0][metrics.P99]
        if p99.known and not scenario.points[0].model.load.saturated:
            scenario = scenario.set({"goals.p99": f"{0.75 * p99.mean:.9f}s"})
    iocpsim.run(scenario, advice=False, jobs=jobs)  # which is then in the cache
    started = time.perf_counter()
    result = iocpsim.run(scenario, jobs=jobs)
    seconds.append(time.perf_counter() - started)
    advice = result.found(Advice)
    checks = list(check(advice, Evidence(scenario, advice.metric, jobs))) if advice else []
    return seed, checks, result.verdict
