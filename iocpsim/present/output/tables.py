"""summary.csv and replications.csv."""

import csv
import math
from collections.abc import Iterable, Sequence
from io import StringIO

from iocpsim.experiment.points import PointResult
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.present.words import wording


def measured_columns(points: Sequence[PointResult]) -> list[Metric]:
    found = (name for result in points for outcome in result.outcomes for name in outcome.columns)
    return [
        name
        for name in dict.fromkeys((*metrics.ALWAYS, *found))
        if name not in metrics.ABOUT_THE_RUN
    ]


def summary_csv(points: Sequence[PointResult]) -> str:
    columns = measured_columns(points)
    estimates = [name + suffix for name in columns for suffix in ("", "_ci95")]
    header = [*points[0].point.values, "status", *estimates, "limited_by", "detail"]
    rows: list[Sequence[object]] = [header]
    for result in points:
        cells = [number for name in columns for number in result[name]]
        why = result.limited_by, wording.deadlock(result.typical[0].waits)
        rows.append([*result.point.values.values(), result.status, *cells, *why])
    return _csv(rows)


def replications_csv(points: Sequence[PointResult]) -> str:
    columns = [*measured_columns(points), *metrics.ABOUT_THE_RUN]
    rows: list[Sequence[object]] = [[*points[0].point.values, "replication", "status", *columns]]
    for result in points:
        for number, outcome in enumerate(result.outcomes, start=1):
            cells = [outcome.columns.get(name, math.nan) for name in columns]
            rows.append([*result.point.values.values(), number, outcome.status, *cells])
    return _csv(rows)


def _csv(rows: Iterable[Sequence[object]]) -> str:
    text = StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else float(f"{value:.9g}")
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"  # or a spreadsheet would run it as a formula
    return value
