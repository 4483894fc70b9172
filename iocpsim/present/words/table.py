"""The summary as a person reads it, in the terminal and in the report."""

from iocpsim.measure import metrics
from iocpsim.measure.outcome import OK
from iocpsim.present.charts.layout import short
from iocpsim.present.results import Result

from . import wording


def summary_table(result: Result, wide: bool = False) -> tuple[list[str], list[list[str]]]:
    """Headings and rows. `wide` adds every column of the kinds and resources."""
    points, axes = result.points, result.scenario.axes
    main = [metrics.THROUGHPUT, metrics.MEAN, metrics.P99, metrics.CPU, metrics.SWITCHES]
    owned = list(dict.fromkeys(n for p in points for n in p.typical[0].columns if n.owner))
    if wide:
        shown = (*main, metrics.THREADS_USED, *owned)
        columns = {name: wording.name_of(name) for name in shown if name.base != metrics.P50}
    else:
        tails = [name for name in owned if name.base == metrics.P99][:3]
        main += [name for name in tails if any(point[name].known for point in points)]
        columns = {name: f"{name.owner} {name.short}".strip() for name in main}
    if any(point.setup.load.timeout for point in points):
        columns[metrics.TIMEOUT_SHARE] = metrics.TIMEOUT_SHARE.label
    rows = []
    for point in points:
        cells = [axis.labels[level] for axis, level in zip(axes, point.point.levels, strict=True)]
        for name in columns:
            text = wording.quantity(name, point[name].mean)
            if name == metrics.THROUGHPUT or name.base in (metrics.MEAN, metrics.P99):
                text = f"{text} {wording.margin(point[name])}".strip()
            cells.append(point.status if name == metrics.MEAN and point.status != OK else text)
        rows.append([*cells, point.limited_by])
    return [*(short(axis.key) or axis.key for axis in axes), *columns.values(), "limited by"], rows
