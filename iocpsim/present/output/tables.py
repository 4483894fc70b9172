"""The rows of summary.csv, the other CSVs, and their DataFrames."""

import csv
import math
from collections.abc import Sequence
from io import StringIO
from itertools import zip_longest

from iocpsim.experiment.findings.parts import Row
from iocpsim.experiment.measured import Check
from iocpsim.experiment.points import PointResult
from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.metrics import Metric
from iocpsim.present.words import wording

Rows = list[list[object]]  # the first is the header
_ESTIMATE = ("", "_ci95", "_low", "_high")


def measured_columns(points: Sequence[PointResult]) -> list[Metric]:
    found = (name for result in points for outcome in result.outcomes for name in outcome.columns)
    return [
        name
        for name in dict.fromkeys((*metrics.ALWAYS, *found))
        if name not in metrics.ABOUT_THE_RUN
    ]


def summary(points: Sequence[PointResult], facts: Sequence[Row]) -> Rows:
    columns = measured_columns(points)
    estimates = [name + suffix for name in columns for suffix in _ESTIMATE]
    goals = any(point.model.goals for point in points)
    rows: Rows = [
        [*points[0].point.values, "status", *estimates, *["goals"] * goals, "limited_by", "detail"]
    ]
    for result, row in zip(points, facts, strict=True):
        cells = [number for name in columns for number in _cells(result[name])]
        why = result.limited_by, wording.deadlock(result.typical[0].waits)
        rows.append(_row(result, result.reported_status, *cells, *[row.ruling] * goals, *why))
    return rows


def replications(points: Sequence[PointResult]) -> Rows:
    columns = [*measured_columns(points), *metrics.ABOUT_THE_RUN]
    rows: Rows = [[*points[0].point.values, "replication", "status", *map(str, columns)]]
    for result in points:
        for number, outcome in enumerate(result.outcomes, start=1):
            cells = [outcome.columns.get(name, math.nan) for name in columns]
            rows.append(_row(result, number, outcome.status, *cells))
    return rows


def over_time(points: Sequence[PointResult]) -> Rows:
    columns = list(dict.fromkeys(str(name) for result in points for name in result.course))
    rows: Rows = [[*points[0].point.values, *columns]]
    for result in points:
        series = [list(result.course.get(name, ())) for name in columns]
        rows += [_row(result, *cells) for cells in zip_longest(*series, fillvalue=math.nan)]
    return rows


def measured(checks: Sequence[Check]) -> Rows:
    names = list(dict.fromkeys(name for check in checks for name in check.real))
    columns = [name + end for name in names for end in (*_ESTIMATE, "_measured", "_error")]
    rows: Rows = [["load.clients", "load.rate", "fitted", "status", *columns, "limited_by"]]
    for check in checks:
        model, load, cells = check.simulated, check.simulated.model.load, list[float]()
        for name in names:
            real = (check.real[name], check.error(name)) if name in check.real else (math.nan,) * 2
            cells += [*_cells(check.figure(name)), *real]
        given = (load.clients or math.nan, load.rate or math.nan, check.measurement.fitted)
        rows.append(_row(model, *given, model.reported_status, *cells, model.limited_by))
    return rows


def _cells(estimate: Estimate) -> tuple[float, ...]:
    return estimate.mean, estimate.ci95, estimate.low, estimate.high


def _row(result: PointResult, *cells: object) -> list[object]:
    whole = (*result.point.values.values(), *cells)
    return [float(f"{cell:.9g}") if isinstance(cell, float) else cell for cell in whole]


def as_csv(rows: Rows) -> str:
    stream = StringIO()
    csv.writer(stream).writerows(map(_cell, row) for row in rows)
    text = stream.getvalue()
    return text if text.isascii() else f"\ufeff{text}"  # Excel needs the mark to see UTF-8


def _cell(value: object) -> object:
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"  # or a spreadsheet would run it as a formula
    return "" if isinstance(value, float) and math.isnan(value) else value
