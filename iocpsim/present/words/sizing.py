"""A sizing search's answer, and the evidence for it."""

import math
from collections.abc import Iterator
from statistics import fmean

from iocpsim.experiment.findings.symptoms import trouble
from iocpsim.experiment.replicate.risk import YEAR
from iocpsim.experiment.search.criteria import ENOUGH, LATENCY_SLACK
from iocpsim.experiment.search.sizing import Answer, Setting
from iocpsim.experiment.targets import FEW_FAILURES, Target, main_target, tightest
from iocpsim.measure import metrics
from iocpsim.measure.outcome import OK
from iocpsim.scenario import Demand, format_time
from iocpsim.scenario.model.demand import LOAD

from . import diagnosis, wording
from . import goals as goal_words


def sentences(answer: Answer) -> list[str]:
    search, found = answer, answer.setting
    aim = " and ".join([_aim(search), *map(goal_words.aim, answer.also)])
    aim += " from cold" * search.from_cold
    if answer.short_of:
        why = diagnosis.shortage(search.demand, answer.short_of)
        return [f"No setting keeps up with this load. {wording.capitalized(why)}."]
    if answer.hopeless:
        return [f"No setting {aim}. {out_of_reach(search.demand, *answer.hopeless)}"]
    if setting := answer.falls_short:
        point = search.trials.result(setting)
        missed = goal_words.standing(tightest(answer.also, point), point)
        return [f"No setting {aim}: the first takes {_name(search, setting)}, and then {missed}."]
    said = list(_found(search, found, aim) if found else _not_found(search, aim))
    for rule, setting in answer.rules.items():
        said.append(f"{rule} gives {wording.threads(setting.threads)}: {_gives(search, setting)}.")
    return said


def out_of_reach(demand: Demand, target: Target, best: float) -> str:
    """Why the demands alone rule a goal out."""
    figure = wording.quantity(target.metric, best)
    if target.metric.unit == "s":
        own = f"their {target.metric.short} is {figure} with no waiting at all"
        return f"The limit is the handler's own steps: {own}."
    if target.at_least:
        limit = demand.scarcest if best == demand.capacity else LOAD
        return f"The limit is {limit}, with which it can do no more than {figure}."
    return f"The load alone keeps the CPUs {figure} busy."


def _found(search: Answer, found: Setting, aim: str) -> Iterator[str]:
    load, pool = search.trials.model.load, search.pool
    size = pool.most if pool.policy.grows else found.threads
    chance = bool(search.risk) and not pool.policy.grows and search.risk.is_possible(size)
    aim += " and should last a year" * chance
    stalls = 1 < search.stall_free == found.threads
    aim += " and should go a year without a stall" * stalls
    aim += " and is clear of a collapse" * bool(search.brink)
    name = wording.capitalized(_name(search, found))
    default = pool.policy.keeps_one_per_cpu and found.threads == search.trials.model.machine.cpus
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
    if stalls:
        yield (
            "That risk sets the size. In a stall, every thread waits for work that needs one of "
            "them, until the pool grows; and the year is one at the worst of this load."
        )
    if bare := search.bare:
        yield f"The goals alone need {wording.threads(bare.threads)}: {_gives(search, bare)}."
    if brink := search.brink:
        yield (
            f"With {wording.threads(brink.threads)}, some runs collapse: {_gives(search, brink)}. "
            "The rest are a margin, for a run that is unluckier than those tried."
        )
    elif (fewer := found._replace(threads=found.threads - 1)) in search.trials.outcomes:
        yield f"One thread fewer: {_gives(search, fewer)}."
    if (point := search.trials.result(found)).status != OK:
        yield f"Even so, {diagnosis.outcome(point)}. {' '.join(diagnosis.explanation(point))}"


def _not_found(search: Answer, aim: str) -> Iterator[str]:
    best = search.trials.result(search.best)
    name = _name(search, search.best)
    yield f"No setting {aim}. The best found is {name}: {_gives(search, search.best)}."
    if trouble(best) == LOAD and not best.failed:
        yield "The limit is the handler's own steps, which no pool shortens."
    else:
        yield from diagnosis.explanation(best)


def _aim(answer: Answer) -> str:
    if answer.goals:
        return " and ".join(map(goal_words.aim, answer.goals))
    if not answer.relative:
        return f"keeps up with {wording.quantity(metrics.THROUGHPUT, answer.threshold)}"
    if answer.trials.column == metrics.MEAN:
        return f"is within {LATENCY_SLACK - 1:.0%} of the best mean latency"
    return f"reaches {ENOUGH:.0%} of the best throughput"


def _name(search: Answer, setting: Setting) -> str:
    limit = wording.concurrency(setting.concurrency)
    gate = f" at concurrency {limit}" * search.pool.policy.gated
    return wording.pool_size(search.pool, setting.threads, gate)


def _gives(search: Answer, setting: Setting) -> str:
    if failure := search.trials.failure(setting):
        return f"the server is {failure}"
    if not search.pool.policy.grows and (time := search.risk.mean_time(setting.threads)) < YEAR:
        return f"chance deadlocks it after roughly {wording.time(time)}"
    if (failed := search.trials.result(setting).failed) > FEW_FAILURES:
        return f"{wording.percent(failed)} of requests fail"
    column = search.trials.column
    value = wording.with_margin(column, search.trials.estimate(setting))
    if search.goals:
        point, target = search.trials.result(setting), main_target(search.goals)
        if len(search.trials.model.goals) > 1 or not target.slower:
            return goal_words.standings(point)
        slower = target.share_over(point)
        low, high = max(0, slower.mean - slower.ci95), min(1, slower.mean + slower.ci95)
        share = f"{low:.1%} to {high:.1%}" if high - low >= 0.001 else f"{slower.mean:.1%}"
        doubt = f", which is not surely under {100 * target.slower:g}%" * (
            low <= target.slower < high
        )
        about = format_time(search.trials.estimate(setting).mean)
        return f"{column.short} is about {about}, and {share} of requests are over the goal{doubt}"
    if not search.relative:
        queued = fmean(search.trials.values(setting, metrics.TIME_QUEUED))
        return f"it keeps up, and a request queues for about {format_time(queued)}"
    ours, best = search.trials.values(setting, column), search.trials.values(search.best, column)
    ratio = sum(ours[: len(best)]) / (sum(best[: len(ours)]) or math.inf)
    if column == metrics.MEAN:
        times = f"{ratio:.2f}" if ratio < 10 else wording.number(ratio)
        return f"mean latency is {value}, {times} times the best"
    return f"{value}, {ratio:.1%} of the best"
