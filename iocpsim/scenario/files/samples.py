"""Times from a column of a CSV."""

import math
from collections import defaultdict
from statistics import fmean

from iocpsim.scenario.problems import shown, suggest
from iocpsim.scenario.units import parse_time, write_time

from .table import Table

_MOST_LISTED = 1_000
_BIN_WIDTH = math.log(1.004)  # as for latencies
_DIGITS = "0123456789.,"


def samples(text: str, column: object = None, unit: object = None) -> dict[str, list[object]]:
    """What stands in a scenario for the file. A long one becomes the means of narrow bins."""
    table, index = _column(text, column)
    lines, [cells] = table.columns(index)
    try:
        scale = unit and parse_time(f"1{unit}")
    except ValueError:
        raise ValueError(f"has the unknown unit {shown(unit)}; use ns, us, ms, s or min") from None

    def time(cell: str) -> float:
        if cell[-1] not in _DIGITS and cell[0] in _DIGITS:
            return _with_its_unit(cell)
        if (number := float(cell)) and not scale:
            raise ValueError("has no unit; give `unit`, such as ms")
        return number * scale if isinstance(scale, int) else 0

    if not (times := table.numbers(lines, cells, time)):
        raise ValueError("has no times in that column")
    if len(times) <= _MOST_LISTED:
        return {"samples": [write_time(time, 12) for time in times]}
    bins = defaultdict(list)
    for each in times:
        bins[int(math.log1p(each) / _BIN_WIDTH)].append(each)
    groups = [bins[index] for index in sorted(bins)]
    return {
        "samples": [write_time(fmean(g), 6) for g in groups],
        "weights": [len(g) for g in groups],
    }


def _with_its_unit(cell: str) -> int:
    try:
        return parse_time(cell)
    except ValueError:
        raise ValueError("is not a time") from None


def _column(text: str, column: object) -> tuple[Table, int]:
    wanted = str(column).strip().casefold()
    if column is not None and (table := Table(text, lambda row: wanted in row)).header:
        places = [i for i, name in enumerate(table.header) if name.casefold() == wanted]
        if len(places) > 1:
            raise ValueError(f"has {len(places)} columns called {shown(column)}; rename one")
        return table, places[0]
    header = Table(text, any).header or [""]
    if (
        column is None
        and header[0][:1] in _DIGITS
        and all(cell.isdecimal() for cell in header[1:2])
        and len(header) < 3
    ):
        return Table(f"time\n{text}", any), 0  # a bare list
    if column is None and len(header) == 1:
        return Table(text, any), 0
    problem = "needs `column`" if column is None else f"has no column {shown(column)}"
    raise ValueError(f"{problem}; {suggest(column or '', filter(None, header[:30]))}")
