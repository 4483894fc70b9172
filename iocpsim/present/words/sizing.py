"""A sizing search's answer, and the evidence for it."""

from statistics import fmean

from iocpsim.experiment.replicate import bottleneck
from iocpsim.experiment.search import goals
from iocpsim.experiment.search.search import Search, Setting
from iocpsim.experiment.search.sizing import Answer
from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.scenario import format_time

from . import wording


def sentences(answer: Answer) -> list[str]:
    search, found = answer.search, answer.setting
    aim = " and ".join(_aim(goal) for goal in (search.goal, answer.also) if goal)
    if slow := answer.too_slow:
        p99 = format_time(fmean(search.values(slow, metrics.P99)))
        return [
            f"No setting {aim}: that throughput takes {_name(search, slow)}, whose p99 is {p99}."
        ]
    if found:
        said = [
            f"{_name(search, found)} is the smallest setting that {aim}: {_gives(search, found)}."
        ]
        if (fewer := found._replace(threads=found.threads - 1)).threads:
            said.append(f"One thread fewer: {_gives(search, fewer)}.")
    else:
        best = f"The best found is {_name(search, search.best)}: {_gives(search, search.best)}"
        said = [f"No setting {aim}. {best}. The limit is {_limit(search)}."]
    for rule, setting in answer.rules.items():
        said.append(f"{rule} gives {wording.threads(setting.threads)}: {_gives(search, setting)}.")
    return said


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
    grows = "" if not search.setup.pool.can.grows else " as the minimum"
    return f"{wording.threads(setting.threads)}{grows} at concurrency {limit}"


def _gives(search: Search, setting: Setting) -> str:
    if failure := search.failure(setting):
        return f"the server is {failure}"
    column = search.goal.column
    value = wording.with_margin(column, search.estimate(setting))
    if isinstance(search.goal, goals.P99Within):
        slower = Estimate.of(search.values(setting, metrics.TIMEOUT_SHARE))
        low, high = max(0, slower.mean - slower.ci95), min(1, slower.mean + slower.ci95)
        share = f"{low:.1%} to {high:.1%}" if high - low >= 0.001 else f"{slower.mean:.1%}"
        doubt = ", which is not surely under 1%" if low <= 0.01 < high else ""
        p99 = format_time(search.estimate(setting).mean)
        return f"p99 is about {p99}, and {share} of requests are over the goal{doubt}"
    if isinstance(search.goal, goals.KeepUp):
        queued = fmean(search.values(setting, metrics.TIME_QUEUED))
        return f"it keeps up, and a request queues for about {format_time(queued)}"
    ours, best = search.values(setting, column), search.values(search.best, column)
    return f"{value}, {sum(ours[: len(best)]) / sum(best[: len(ours)]):.1%} of the best"


def _limit(search: Search) -> str:
    first = search.trials[search.best][0]
    if first.limited_by == bottleneck.POOL and search.best.threads == search.most:
        return f"the pool's maximum of {search.most:,}"
    if first.limited_by != bottleneck.LOAD or not isinstance(search.goal, goals.P99Within):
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
