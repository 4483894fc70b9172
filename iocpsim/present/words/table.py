"""The summary as a person reads it, in the terminal and in the report."""

from collections.abc import Sequence

from iocpsim.experiment.findings.parts import Row
from iocpsim.experiment.points import PointResult
from iocpsim.measure import metrics
from iocpsim.measure.outcome import OK
from iocpsim.scenario import Scenario

from . import wording
from .points import OBSTACLES, recovery

_FEW_KINDS = 3
_HEADINGS = {
    metrics.MEAN: "mean latency",
    metrics.CPU: "CPU use",
    metrics.SWITCHES: "switches per request",
    metrics.THROTTLED: "stopped by quota",
}
_OF_OWNERS = (metrics.MEAN, metrics.P99, metrics.USE, metrics.SLOT_WAIT, metrics.QUEUE)


def summary_table(
    scenario: Scenario, points: list[PointResult], facts: Sequence[Row], wide: bool = False
) -> tuple[list[str], list[list[str]]]:
    """Headings and rows. `wide` adds every column of the kinds and resources."""
    axes = scenario.axes
    main = [metrics.THROUGHPUT, metrics.MEAN, metrics.P99, metrics.CPU, metrics.SWITCHES]
    owned = list(dict.fromkeys(n for p in points for n in p.typical[0].columns if n.owner))
    if wide:
        shown = (*main, metrics.THREADS_USED, *owned)
        columns = {
            name: wording.name_of(name)
            for name in shown
            if not name.owner or name.base in _OF_OWNERS
        }
    else:
        tails = [name for name in owned if name.base == metrics.P99]
        tails = tails if len(tails) <= _FEW_KINDS else []
        main += [name for name in tails if any(point[name].known for point in points)]
        columns = {name: _heading(name) for name in main}
    for goal in map(metrics.by_short_name, {**point.model.goals for point in points}):
        if any(point[goal].known for point in points):
            columns.setdefault(goal, _heading(goal))
    sheds = any(point.model.sheds for point in points)
    extras = (
        [metrics.GOODPUT, metrics.FAILED, metrics.REJECTED, metrics.WASTED]
        if sheds
        else [metrics.TIMEOUT_SHARE]
    )
    extras += [metrics.PAUSED, metrics.THROTTLED]
    columns |= {
        name: _heading(name) for name in extras if any(point[name].known for point in points)
    }
    if sheds and not wide:
        del columns[metrics.SWITCHES]
    if any(point.model.load.saturated for point in points):
        columns |= {name: f"{columns[name]} (no queue)" for name in columns if name.backlog}
    incidents = any(row.recovery for row in facts)
    goals = any(point.model.goals for point in points)
    cautions = any(map(_caution, facts))
    rows = []
    for point, row in zip(points, facts, strict=True):
        cells = [axis.labels[level] for axis, level in zip(axes, point.point.levels, strict=True)]
        status = point.reported_status
        for name in columns:
            text = wording.quantity(name, point[name].mean)
            if name == metrics.THROUGHPUT or name.base in (metrics.MEAN, metrics.P99):
                text = text and f"{text} {wording.margin(name, point[name])}".strip()
            if not text and name == metrics.MEAN and status != OK:
                text = status
            elif not text and name == metrics.P99 and status == OK:
                text = "too few requests"
            cells.append(text)
        cells += [recovery(row.recovery) if row.recovery else ""] * incidents
        cells += [row.ruling] * goals + [_caution(row)] * cautions
        share = point.fullness.get(point.limited_by)
        rows.append([*cells, f"{point.limited_by} ({wording.percent(share)})" if share else ""])
    return [
        *(wording.short(axis.key) or axis.key for axis in axes),
        *columns.values(),
        *["last phase"] * incidents,
        *["goals"] * goals,
        *["caution"] * cautions,
        "nearest its limit",
    ], rows


def _heading(column: metrics.Metric) -> str:
    return f"{column.owner} {_HEADINGS.get(column.base, column.short)}".strip()


def _caution(row: Row) -> str:
    return OBSTACLES.get(row.obstacle, "") if row.status == OK else ""
