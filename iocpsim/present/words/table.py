"""The summary as a person reads it, in the terminal and in the report."""

from __future__ import annotations

from iocpsim.experiment import wording
from iocpsim.experiment.sweep import Result
from iocpsim.measure.outcome import OK
from iocpsim.present.charts.layout import short


def summary_table(result: Result, wide: bool = False) -> tuple[list[str], list[list[str]]]:
    """Headings and rows. `wide` adds every column of the kinds and resources."""
    points, axes = result.points, result.scenario.axes
    columns = {
        "throughput_per_s": "throughput",
        "latency_mean_s": "mean",
        "latency_p99_s": "p99",
        "cpu_busy": "CPU",
        "switches_per_request": "switches",
    }
    extras = [name for point in points for name in point.typical[0].columns if "." in name]
    if wide:
        columns = {
            name: wording.name_of(name)
            for name in (*columns, "threads_used", *extras)
            if "p50" not in name
        }
    else:
        kinds = list(dict.fromkeys(name for name in extras if name.endswith(".latency_p99_s")))
        columns |= {
            name: name.removesuffix(".latency_p99_s") + " p99"
            for name in kinds[:3]
            if any(p[name].known for p in points)
        }
    if any(point.setup.load.timeout for point in points):
        columns["timeout_share"] = "timeouts"
    rows = []
    for point in points:
        cells = [axis.labels[level] for axis, level in zip(axes, point.point.levels, strict=True)]
        for name in columns:
            text = wording.quantity(name, point[name].mean)
            if name == "throughput_per_s" or "latency" in name:
                text = f"{text} {wording.margin(point[name])}".strip()
            cells.append(point.status if name == "latency_mean_s" and point.status != OK else text)
        rows.append([*cells, point.limited_by])
    return [*(short(axis.key) or axis.key for axis in axes), *columns.values(), "limited by"], rows
