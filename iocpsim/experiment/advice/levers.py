"""The changes that apply to a server, and the keys that make each."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from iocpsim.experiment.findings.of_advice import Action, Actions, StepName
from iocpsim.experiment.points import PointResult
from iocpsim.experiment.search.sizing import ample_size
from iocpsim.measure import metrics
from iocpsim.scenario import (
    CONCURRENCY,
    THREADS,
    UNLIMITED,
    Model,
    Pool,
    ScenarioError,
    limits,
    trial,
)
from iocpsim.scenario.model.demand import Demand
from iocpsim.scenario.model.pools import BATCH_SIZE, IO_THREADS, MAX_THREADS
from iocpsim.scenario.model.steps import Chance, Hold, Step, Timed
from iocpsim.scenario.read import edits
from iocpsim.scenario.units import write_time

from .redesigns import redesigns

SETTING, CODE, MACHINE = range(3)
_PRICES = dict.fromkeys(("cpus", "quota"), MACHINE) | dict.fromkeys(
    ("lock", "async", "step", "chance", "pauses", "background", "copies", "runtime"), CODE
)
_FEW_POOLS = 3
_MOST_WAITS = 3
_MOST_STEPS = 8
_RETRY_BUDGET = 0.1
_KEYS = {"threads": THREADS, "max_threads": MAX_THREADS, "concurrency": CONCURRENCY}
_KEYS |= {"batch": BATCH_SIZE, "io_threads": IO_THREADS}


def price(actions: Actions) -> int:
    """A setting is free, a change to the code takes work, and CPUs take money."""
    return max(_PRICES.get(action.what, SETTING) for action in actions)


class Levers:
    def __init__(self, point: PointResult) -> None:
        self._point, self._model = point, point.model
        self._sites = {_name(site): site for site in edits.sites(point.model)}
        self._redesigns = dict(redesigns(point.model))

    def singles(self) -> list[Action]:
        """Those that most often help come first, in case there is no time for all."""
        model, cpus = self._model, self._model.machine.cpus
        more = [*self._of_pools(pools, True) for pools in self._alike()]
        fewer = [*self._of_pools(pools, False) for pools in self._alike()]
        slots = [
            Action("slots", "slots" if each.slots > 1 else "lock", each.slots, 2 * each.slots, (n,))
            for n, each in model.resources.items()
        ]
        pairs = zip(model.pools, self._with_more_cpus().pools, strict=True)
        growing = tuple(old.name for old, new in pairs if new.threads > old.threads)
        machine = Action("cpus", "cpus", cpus, 2 * cpus, growing)
        if self._point[metrics.THROTTLED].mean > 0:  # fewer threads spend a quota more slowly
            more, fewer = fewer, more
        supplies = [*more, *self._redesigns, *self._waits(), *slots, *self._timeouts()]
        return [*supplies, *self._of_clients(), machine, *self._steps(), *fewer]

    def supply_pairs(self, singles: list[Action]) -> list[Actions]:
        """More threads can be of no use without more of what they go on to wait for."""
        raised = [a for a in singles if a.before and a.after and a.after > a.before]
        return [
            (threads, other)
            for threads in raised
            for other in raised
            if threads.what == "threads"
            and (
                other.what == "slots"
                or (other.what, other.owners) == ("concurrency", threads.owners)
            )
        ]

    def assignments(self, actions: Actions) -> dict[str, object]:
        merged = {**self._edits(action) for action in actions}
        return edits.assignments(self._model, merged)

    def clash(self, one: Action, other: Action) -> bool:
        return any(a[: len(b)] == b[: len(a)] for a in self._edits(one) for b in self._edits(other))

    def _with_more_cpus(self) -> Model:
        with suppress(ScenarioError):
            return trial(self._model, {"machine.cpus": 2 * self._model.machine.cpus})
        return self._model

    def _alike(self) -> list[list[Pool]]:
        """Many pools are changed together, where they have the same settings."""
        groups: dict[Pool, list[Pool]] = {}
        for pool in self._model.pools:
            key = pool if len(self._model.pools) <= _FEW_POOLS else replace(pool, name="")
            groups.setdefault(key, []).append(pool)
        return list(groups.values())

    def _of_pools(self, pools: list[Pool], more: bool) -> Iterator[Action]:
        pool, cpus = pools[0], self._model.machine.cpus
        port, values = pool.port, list[tuple[str, int, int]]()
        if more:
            ample = max(ample_size(self._model, each) for each in pools)
            threads = max(2 * pool.threads, ample if ample * pool.copies < limits.THREADS else 0)
            limit = cpus if port.concurrency < cpus else 4 * port.concurrency
            largest = self._point[metrics.THREADS_MAX.of(pool.name)].mean / pool.copies
            if pool.policy.has_io_threads and any(x.ends_with_io for x in self._all_steps()):
                values.append(("io_threads", pool.io_threads, max(2 * pool.io_threads, threads)))
            if pool.policy.grows and largest >= pool.most:
                values.append(("max_threads", pool.most, max(2 * pool.most, threads)))
        else:
            threads = max(
                pool.threads // 2, pool.processors if pool.policy.keeps_one_per_cpu else 1
            )
            threads = min(threads, pool.threads)
            usable = pool.processors
            limit = usable if port.concurrency > usable else max(1, port.concurrency // 2)
        if pool.policy.reuses_threads:
            values.append(("threads", pool.threads, threads))
        # A limit that the active threads never reach can make no difference, until there are more.
        active = max(self._point[metrics.ACTIVE_MAX.of(each.name)].mean for each in pools)
        reached = not active < min(limit, port.concurrency) or (more and port.concurrency < cpus)
        if pool.policy.gated and reached:
            values.append(("concurrency", port.concurrency, limit))
        if pool.policy.gated and more and (port.batch > 1 or port.dequeue_cost or port.lock_time):
            values.append(("batch", port.batch, 1 if port.batch > 1 else 16))
        owners = tuple(each.name for each in pools)
        for what, before, after in values:
            if after != before and after < UNLIMITED:
                kind = "threads" if what.endswith("threads") else what
                other = pool.threads if what == "io_threads" else pool.io_threads
                other = other if pool.policy.has_io_threads else 0
                yield Action(
                    kind, what, before, after, owners, pool.policy.name, (), pool.copies > 1, other
                )

    def _all_steps(self) -> list[Step]:
        return [site.step for site in self._sites.values()]

    def _timeouts(self) -> Iterator[Action]:
        for name, site in self._sites.items():
            if site.step.timeout and self._point[metrics.ABORTED].mean > 0:
                timeout = site.step.timeout / 1e9
                yield Action("timeout", "timeout", timeout, 2 * timeout, steps=(name,))

    def _of_clients(self) -> Iterator[Action]:
        load, admission = self._model.load, self._model.admission
        if load.retries and load.retry_budget > _RETRY_BUDGET:
            yield Action("retries", "retry_budget", None, _RETRY_BUDGET)
        if load.retries:
            yield Action("retries", "retries", load.retries, 0)
        if load.timeout and not (admission or load.saturated):
            yield Action("admission", "max_wait", None, load.timeout / 2e9)
        for what, limit in vars(admission).items():
            if limit:
                limit /= 1e9 if what == "max_wait" else 1
                yield Action("admission", what, limit, 2 * limit)
                yield Action(
                    "admission", what, limit, limit / 2 if limit % 1 else math.ceil(limit / 2)
                )

    def _waits(self) -> Iterator[Action]:
        def blocks(name: StepName) -> bool:
            step = self._sites[name].step
            return step.keeps_thread and not step.computes and not isinstance(step, Hold)

        waits, policy = list(filter(blocks, self._by_weight())), self._model.pools[-1].policy.name
        if len(waits) > 1:
            yield Action("async", "async", policy=policy, steps=tuple(waits))
        for name in waits[:_MOST_WAITS]:
            yield Action("async", "async", policy=policy, steps=(name,))

    def _steps(self) -> list[Action]:
        timed = [name for name in self._by_weight() if name.mean]
        rarer = [
            Action("step", "chance", site.step.share, site.step.share / 2, steps=(name,))
            for name, site in self._sites.items()
            if isinstance(site.step, Chance) and site.step.share
        ]
        faster = [Action("step", "step", 1, 2, steps=(name,)) for name in timed[:_MOST_STEPS]]
        return faster + rarer[:_MOST_WAITS]

    def _by_weight(self) -> list[StepName]:
        """Steps by their share of the time, at the worst of the load."""
        phases = Demand(self._model).in_each_phase

        def weight(name: StepName) -> float:
            step = self._sites[name].step
            return max(each.mean_with_background(lambda leg: leg.step is step) for each in phases)

        return sorted(self._sites, key=weight, reverse=True)

    def _edits(self, action: Action) -> edits.Edits:
        model, after = self._model, action.after or 0
        sites = [self._sites[name] for name in action.steps]
        if action in self._redesigns:
            return self._redesigns[action]
        match action.what:
            case "chance":
                return {(*sites[0].path, "chance"): f"{100 * after:g}%"}
            case "timeout":
                return {(*sites[0].path, "timeout"): write_time(1e9 * after)}
            case "async":
                return {**edits.awaited(site) for site in sites}
            case "step":
                return edits.faster(model, sites[0], after)
            case "slots" | "lock":
                return {("resources", action.owners[0], "slots"): round(after)}
            case "cpus":
                # A concurrency value of the CPU count would otherwise leave the new ones idle.
                pools = self._with_more_cpus().pools
                keys = [p.key(CONCURRENCY) for p in pools if p.port.concurrency == action.before]
                return edits.keyed({"machine.cpus": round(after)} | dict.fromkeys(keys, 0))
            case "retry_budget":
                return {("load", "retry_budget"): f"{after:.0%}"}
            case "retries":
                return {("load", "retries"): round(after)}
            case "max_wait":
                return {("admission", "max_wait"): write_time(1e9 * after)}
            case "max_queue" | "max_in_flight":
                return {("admission", action.what): round(after)}
        return {**_of_a_pool(model, name, action.what, round(after)) for name in action.owners}


def _of_a_pool(model: Model, name: str, what: str, value: int) -> edits.Edits:
    pool = model.pool(name)
    changes = {pool.key(_KEYS[what]): value}
    if what == "threads" and pool.policy.grows and value > pool.most:
        changes[pool.key(MAX_THREADS)] = value
    return edits.keyed(changes)


def _name(site: edits.Site) -> StepName:
    if isinstance(site.step, Timed):
        mean = site.step.time.during(None).moments.mean / 1e9
        return StepName(site.kind, site.number, site.form, mean)
    return StepName(site.kind, site.number, type(site.step).__name__.lower())
