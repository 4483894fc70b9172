"""How two points differ, and which is better. Nothing rests on what noise could do."""

import math
from collections.abc import Iterator

from iocpsim.experiment.points import PointResult, differs
from iocpsim.experiment.targets import FEW_FAILURES
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import DEADLOCKED, OK, OVERLOADED

WORSE_STATUS = {OK: 0, OVERLOADED: 1, DEADLOCKED: 2}
_FIRST = (metrics.THROUGHPUT, metrics.FAILED)
_MINOR = (
    metrics.SWITCHES,
    metrics.THREADS_USED,
    metrics.THREADS_MAX,
)  # causes, not what users feel


def _differ(this: PointResult, that: PointResult, name: Metric) -> bool:
    """By more than noise, and by enough to care."""
    ours, theirs = this[name], that[name]
    least = 0.015 if name == metrics.THROUGHPUT else 0.05 if name.unit == "s" else 0.1
    gap = abs(ours.mean - theirs.mean)
    tiny = gap < {"%": 0.002, "": 0.05}.get(name.unit, 0)
    matters = gap > least * min(ours.mean, theirs.mean) and not tiny
    return matters and bool(differs(this, that, name))


def changes(this: PointResult, that: PointResult) -> list[Metric]:
    """What differs, the largest change first."""

    def size(name: Metric) -> float:
        floor = 0.05 * (name.unit in ("%", "")) + 1e-12
        change = abs(math.log((this[name].mean + floor) / (that[name].mean + floor)))
        return change * (0.05 if name in _MINOR else 1e6 if name in _FIRST else 1)

    found = [name for name in _comparable(this, that) if _differ(this, that, name)]
    return sorted(found, key=size, reverse=True)


def _comparable(this: PointResult, that: PointResult) -> Iterator[Metric]:
    if this.model.sheds or that.model.sheds:  # then not all that is finished is any use
        retry = this.model.load.gives_up or that.model.load.gives_up
        yield from (metrics.FAILED, metrics.GOODPUT if retry else metrics.THROUGHPUT)
    else:
        yield from (metrics.THROUGHPUT, metrics.TIMEOUT_SHARE)
    yield from (metrics.MEAN, metrics.CPU)
    yield from (metrics.OVERHEAD, metrics.SPINNING, metrics.SWITCHES, metrics.THROTTLED)
    grow = this.model.front.policy.grows and that.model.front.policy.grows
    if this.model.front.policy.reuses_threads and that.model.front.policy.reuses_threads:
        yield metrics.THREADS_MAX if grow else metrics.THREADS_USED
    if not (this.model.load.saturated or that.model.load.saturated):
        yield metrics.P99
        kinds = filter(None, this.model.kinds) if len(this.model.kinds) > 1 else ()
        yield from (name.of(kind) for kind in kinds for name in (metrics.MEAN, metrics.P99))


def rank(this: PointResult, that: PointResult) -> int:
    """1 if this serves its clients better, -1 if worse, 0 if alike or in some ways each."""
    if this.status != that.status:
        return 1 if WORSE_STATUS[this.status] < WORSE_STATUS[that.status] else -1
    changed = changes(this, that)
    # One that never gives up has no share of failures to set beside the other's.
    if (
        not (this[metrics.FAILED].known and that[metrics.FAILED].known)
        and abs(this.failed - that.failed) > FEW_FAILURES
    ):
        return 1 if this.failed < that.failed else -1
    if metrics.FAILED in changed:
        return 1 if this[metrics.FAILED].mean < that[metrics.FAILED].mean else -1
    if metrics.THROUGHPUT in changed:
        return 1 if this[metrics.THROUGHPUT].mean > that[metrics.THROUGHPUT].mean else -1
    # A saturated load's latency leaves out the queue, so a lower one serves nobody sooner.
    felt = (metrics.TIMEOUT_SHARE, metrics.MEAN, metrics.P99) * (not this.model.load.saturated)
    decisive = [name for name in changed if name in felt] or [n for n in changed if n.base in felt]
    signs = {1 if this[name].mean < that[name].mean else -1 for name in decisive}
    return sum(signs)


def best_of(points: list[PointResult], preferred: PointResult) -> PointResult:
    """`preferred`, unless others are clearly better; then the first that none is better than."""
    better = [point for point in points if rank(point, preferred) > 0] or [preferred]
    unbeaten = (p for p in better if not any(rank(other, p) > 0 for other in better))
    return next(unbeaten, better[0])
