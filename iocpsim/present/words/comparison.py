"""The verdict on a sweep of anything but the pool size."""

from collections.abc import Iterator
from functools import partial

from iocpsim.experiment.findings import comparing, symptoms
from iocpsim.experiment.points import PointResult, grouped, spread
from iocpsim.measure import metrics
from iocpsim.measure.outcome import OK
from iocpsim.scenario import CONCURRENCY, THREADS, VARIANT, Scenario
from iocpsim.scenario.model.demand import LOAD

from . import diagnosis, wording
from .wording import capitalized, in_case, listed

_MOST_COMPARISONS = 6
_MOST_CHANGES = 3
_PLURAL = (metrics.SWITCHES, metrics.THREADS_USED, metrics.TIMEOUT_SHARE, metrics.FAILED)


def sentences(scenario: Scenario, points: list[PointResult]) -> Iterator[str]:
    """Along the axis that the sweep is about, for a few values of the others."""
    if any(len(point.outcomes) == 1 for point in points):
        return  # a caveat says why
    swept = scenario.swept
    named = [key for key in swept if isinstance(points[0].point.values[key], str)]
    key = next(each for each in (CONCURRENCY, VARIANT, *named, *reversed(swept)) if each in swept)
    if THREADS in swept:  # only a large pool lets the concurrency value matter
        points = [
            max(g, key=lambda p: p.model.front.threads) for g in grouped(points, swept[THREADS])
        ]
    every = grouped(points, swept[key])
    groups = spread(every, max(2, _MOST_COMPARISONS // len(every[0])))
    explained: set[str] = set()
    for group in groups:
        row = _Row(scenario, key, group, _MOST_COMPARISONS // len(groups))
        first, *rest = row.concurrency() if key == CONCURRENCY else row.anything()
        yield in_case(wording.case(scenario, group[0].point, key), first) + "."
        yield from (f"{capitalized(said)}." for said in rest)
        for point in row.troubled():
            if (limit := symptoms.trouble(point)) not in explained:
                explained.add(limit)
                cause = in_case(wording.case(scenario, point.point), diagnosis.cause(point))
                yield f"{cause}. {capitalized(diagnosis.remedy(point))}."
        for point in filter(symptoms.starts_badly, group):
            if "cold" not in explained:
                explained.add("cold")
                [story] = diagnosis.cold_start(point)
                yield in_case(wording.case(scenario, point.point), story) + "."
    if len(groups) < len(every):
        yield f"Those are {len(groups)} of {len(every)} cases; the table has every point."


class _Row:
    """Points that differ in one key."""

    def __init__(self, scenario: Scenario, key: str, points: list[PointResult], room: int) -> None:
        self._scenario, self._key, self._points, self._room = scenario, key, points, max(2, room)
        self._best = comparing.best_of(spread(points, 30), points[0])

    def _name(self, point: PointResult) -> str:
        return wording.setting(self._scenario, point.point, self._key)

    def concurrency(self) -> Iterator[str]:
        points = sorted(self._points, key=lambda p: p.model.front.port.concurrency)
        cpus = points[0].model.machine.cpus
        usual = min(
            points,
            key=lambda p: (
                p.model.front.port.concurrency < cpus,
                abs(p.model.front.port.concurrency - cpus),
            ),
        )
        self._best = best = comparing.best_of(spread(points, 30), usual)
        place = points.index(best)
        lower, higher = points[:place], points[place + 1 :]
        if best.status != OK and not any(comparing.rank(best, p) for p in points):
            yield f"no concurrency value helps: {diagnosis.outcome(best)}"
        elif not any(comparing.rank(best, p) or comparing.changes(best, p) for p in points):
            yield f"the concurrency value makes no clear difference; {self._name(best)} will do"
            if (active := points[-1][metrics.ACTIVE].mean) < 0.7 * points[
                0
            ].model.front.port.concurrency:
                yield f"even at the highest, a mean of {wording.number(active)} threads are active"
            return
        elif THREADS in self._scenario.swept:  # another sentence chooses the pair
            yield (
                f"no other value does better than {self._name(best)}"
                if best is usual
                else self._against(best, usual)
            )
        elif best is usual:
            yield f"choose {self._name(best)}" + ", the CPU count" * (
                best.model.front.port.concurrency == cpus
            )
        else:
            yield f"choose {self._name(best)} over {self._name(usual)}: {_changes(best, usual)}"
        most_changed = max(higher, key=lambda p: _harm(p, best), default=None)
        for other in dict.fromkeys(filter(None, [*lower[-1:], most_changed, *higher[-1:]])):
            if other is not usual:
                yield self._against(other, best)

    def anything(self) -> Iterator[str]:
        points, first = self._points, self._points[0]
        if self._key == "load.rate" and not first.model.load.timed:
            yield from self._rates()
            return
        baseline = first if isinstance(first.point.values[self._key], str) else self._best
        baseline = first if baseline.status != OK or len(points) == 2 else baseline
        others = [point for point in points if point is not baseline]
        if not any(p.status != first.status or comparing.changes(p, baseline) for p in others):
            names = listed([self._name(point) for point in spread(points, 6)])
            yield f"there is no clear difference between {names}: {diagnosis.outcome(first)}"
            return
        if len(points) > 2 and all(
            comparing.rank(self._best, p) > 0 for p in points if p is not self._best
        ):
            baseline, others = self._best, [p for p in points if p is not self._best]
            yield f"{self._name(baseline)} does best: {diagnosis.outcome(baseline)}"
        yield from (self._against(point, baseline) for point in spread(others, self._room))

    def _rates(self) -> Iterator[str]:
        points = sorted(self._points, key=lambda p: p.model.load.rate)
        fine = [point for point in points if point.status == OK]
        failing = [point for point in points if point.status != OK]
        for point in dict.fromkeys([*fine[-1:], *fine[:1], *failing[:1]]):
            yield diagnosis.outcome(point)
        self._best = points[0]

    def _against(self, this: PointResult, that: PointResult) -> str:
        ours, theirs = self._name(this), self._name(that)
        if this.status != OK and not this.model.load.timed:
            return f"{ours} fails: {diagnosis.outcome(this)}"
        if that.status != OK and not that.model.load.timed:
            return f"{ours} works where {theirs} fails: {diagnosis.outcome(this)}"
        if not comparing.changes(this, that):
            return f"{ours} is not clearly different from {theirs}"
        rank = comparing.rank(this, that)
        if _demand(this) != _demand(that):  # so that neither is the better server
            return f"{ours} differs from {theirs}: {_changes(this, that)}"
        verb = {1: "does better than", -1: "does worse than", 0: "serves as many requests as"}[rank]
        return f"{ours} {verb} {theirs}{':' if rank else ', but'} {_changes(this, that)}"

    def troubled(self) -> list[PointResult]:
        """The points whose limit explains why they are behind, the worst first."""
        best = self._best
        behind = [p for p in self._points if p.status != OK or comparing.rank(p, best) < 0]
        behind.sort(key=lambda point: _harm(point, best), reverse=True)
        return [point for point in behind if symptoms.trouble(point) != LOAD][:2]


def _demand(point: PointResult) -> object:
    load = point.model.load
    return (
        load.saturated,
        load.rate,
        load.clients,
        load.think,
        load.script,
        list(load.stretches),
    )


def _harm(point: PointResult, best: PointResult) -> tuple[bool, float]:
    ratios = [point[name].mean / (best[name].mean or 1) for name in (metrics.MEAN, metrics.P99)]
    return point.status != OK, max((ratio for ratio in ratios if ratio > 0), default=0)


def _changes(this: PointResult, that: PointResult) -> str:
    changed, clauses = comparing.changes(this, that), []
    # Where some gain, who pays is worth saying even if it is not among the largest changes.
    latencies = [name for name in changed if name.unit == "s"]
    lower = [this[name].mean < that[name].mean for name in latencies]
    contrary = [name for name, each in zip(latencies, lower, strict=True) if each != lower[0]]
    for name in dict.fromkeys([*changed[:_MOST_CHANGES], *contrary[:1]]):
        ours, theirs = (point[name].mean for point in (this, that))
        show = wording.percent if name.unit == "%" else partial(wording.quantity, name)
        verb = "rises" if ours > theirs else "falls"
        verb = verb.removesuffix("s") if name in _PLURAL else verb
        clause = f"{diagnosis.label(this, name)} {verb} from {show(theirs)} to {show(ours)}"
        if name == metrics.THROUGHPUT and theirs:
            clause += f" ({ours / theirs - 1:+.0%})"
        elif name.unit == "s" and ours > 3 * theirs > 0:
            clause += f" ({ours / theirs:,.0f} times)"
        clauses.append(clause)
    return "; ".join(clauses) or diagnosis.outcome(this)
