"""A sizing search's answer, and the evidence for it."""

import math
from collections.abc import Iterator
from statistics import fmean

from iocpsim.experiment.findings.symptoms import trouble
from iocpsim.experiment.replicate.risk import YEAR
from iocpsim.experiment.search import goals
from iocpsim.experiment.search.search import Search, Setting
from iocpsim.experiment.search.sizing import Answer
from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.outcome import OK
from iocpsim.scenario import Demand, format_time
from iocpsim.scenario.spec.demand import LOAD

from . import diagnosis, wording


def sentences(answer: Answer) -> list[str]:
    search, found = answer.search, answer.setting
    aim = " and ".join(_aim(goal) for goal in (search.goal, answer.also) if goal)
    aim += " from cold" * search.from_cold
    if answer.short_of:
        why = diagnosis.shortage(Demand(search.setup, search.most), answer.short_of)
        return [f"No setting keeps up with this load. {wording.capitalized(why)}."]
    if answer.own_p99:
        own = f"their p99 is {format_time(answer.own_p99)} with no waiting at all"
        return [f"No setting {aim}. The limit is the handler's own steps: {own}."]
    if slow := answer.too_slow:
        p99 = format_time(search.result(slow)[metrics.P99].mean)
        takes = f"that throughput takes {_name(search, slow)}, whose p99 is {p99}"
        return [f"No setting {aim}: {takes}."]
    said = list(_found(search, found, aim) if found else _not_found(search, aim))
    for rule, setting in answer.rules.items():
        said.append(f"{rule} gives {wording.threads(setting.threads)}: {_gives(search, setting)}.")
    return said


def _found(search: Search, found: Setting, aim: str) -> Iterator[str]:
    load, pool = search.setup.load, search.setup.pool
    size = pool.most if pool.can.grows else found.threads
    chance = bool(search.risk) and not pool.can.grows and search.risk.is_possible(size)
    aim += " and should last a year" * chance
    aim += " and should go a year without a stall" * (1 < search.stall_free == found.threads)
    name = wording.capitalized(_name(search, found))
    default = pool.can.keeps_one_per_cpu and found.threads == search.setup.machine.cpus
    which = ", the default," if default else " is the smallest setting that"
    yield f"{name}{which} {aim}: {_gives(search, found)}."
    if chance or search.risk.mean_time(size) < YEAR:
        time = search.risk.mean_time(size)
        after = "over 100 years" if time > 100 * YEAR else f"roughly {wording.time(time)}"
        which = f"A pool of {size:,}" if load.clients else "Any fixed pool"
        yield (
            f"{which} can deadlock here, since its threads wait for work that needs one of them. "
            f"Chance alone does that to {wording.threads(size)} after {after}, but a burst or a "
            "slow dependency does it at once. Only awaiting in place of blocking removes the risk."
        )
    if (fewer := found._replace(threads=found.threads - 1)) in search.trials:
        yield f"One thread fewer: {_gives(search, fewer)}."
    if (point := search.result(found)).status != OK:
        yield f"Even so, {diagnosis.outcome(point)}. {' '.join(diagnosis.explanation(point))}"


def _not_found(search: Search, aim: str) -> Iterator[str]:
    best = search.result(search.best)
    name = _name(search, search.best)
    yield f"No setting {aim}. The best found is {name}: {_gives(search, search.best)}."
    if trouble(best) == LOAD and not best.failed:
        yield "The limit is the handler's own steps, which no pool shortens."
    else:
        yield from diagnosis.explanation(best)


def _aim(goal: goals.Goal) -> str:
    value = wording.quantity(goal.column, goal.value)
    return {
        goals.NearBest: f"reaches {goals.ENOUGH:.0%} of the best throughput",
        goals.NearBestLatency: f"is within {goals.LATENCY_SLACK - 1:.0%} of the best mean latency",
        goals.KeepUp: f"keeps up with {value}",
        goals.P99Within: f"keeps p99 within {value}",
    }[type(goal)]


def _name(search: Search, setting: Setting) -> str:
    limit = wording.concurrency(setting.concurrency)
    grows = "a minimum of " * search.setup.pool.can.grows
    return (
        grows
        + wording.threads(setting.threads)
        + f" at concurrency {limit}" * search.setup.pool.can.gated
        + f" in {search.setup.focus}" * bool(search.setup.pools)
    )


def _gives(search: Search, setting: Setting) -> str:
    if failure := search.failure(setting):
        return f"the server is {failure}"
    if not search.setup.pool.can.grows and (time := search.risk.mean_time(setting.threads)) < YEAR:
        return f"chance deadlocks it after roughly {wording.time(time)}"
    if (failed := search.result(setting).failed) > goals.FEW_FAILURES:
        return f"{wording.percent(failed)} of requests fail"
    column = search.goal.column
    value = wording.with_margin(column, search.estimate(setting))
    if isinstance(search.goal, goals.P99Within):
        slower = Estimate.of(list(map(search.goal.share_over, search.trials[setting])))
        low, high = max(0, slower.mean - slower.ci95), min(1, slower.mean + slower.ci95)
        share = f"{low:.1%} to {high:.1%}" if high - low >= 0.001 else f"{slower.mean:.1%}"
        doubt = ", which is not surely under 1%" if low <= 0.01 < high else ""
        p99 = format_time(search.estimate(setting).mean)
        return f"p99 is about {p99}, and {share} of requests are over the goal{doubt}"
    if isinstance(search.goal, goals.KeepUp):
        queued = fmean(search.values(setting, metrics.TIME_QUEUED))
        return f"it keeps up, and a request queues for about {format_time(queued)}"
    ours, best = search.values(setting, column), search.values(search.best, column)
    ratio = sum(ours[: len(best)]) / (sum(best[: len(ours)]) or math.inf)
    if column == metrics.MEAN:
        return f"mean latency is {value}, {wording.number(ratio)} times the best"
    return f"{value}, {ratio:.1%} of the best"
