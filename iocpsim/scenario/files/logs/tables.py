"""Any table with a column of arrival times: CSV, TSV or JSON lines."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

import pandas as pd

from iocpsim.scenario.files.table import Table
from iocpsim.scenario.problems import shown, suggest

from .entries import Columns, Entries, resolution_of
from .lines import cells
from .values import Clock, elapsed_times, unit_in

#: Names by which a column is known without being named.
_USUAL = {
    "time": r"@?(time ?stamp|ts|(date_?)?time|(start|started|arrival|arrived)(_?(at|time))?)",
    "path": r"(\w+\.)*(request_?)?(path|ur[li])|route|endpoint|cs-uri-stem",
    "elapsed": r"(elapsed|duration|latency|time.?taken|response.?time)([ _(]*[mun]?s\)?)?|ms",
    "client": r"(client|remote|c).?(ip|addr(ess)?)|ip",
    "user": r"(cs-|remote_)?user.?(name|id)?",
}

type Read = Iterator[tuple[pd.DataFrame, int]]


def entries(start: str, blocks: Iterable[str], columns: Columns) -> Iterator[Entries]:
    """Raises LookupError if it is no such table."""
    of_json = re.search(r"(?m)^ *\{.*\} *$", start)
    if not of_json and re.match(r"\s*[\[{]", start):
        raise LookupError
    names, tables = (_of_json if of_json else _of_csv)(start, blocks, columns)
    unit, clock = columns.unit or unit_in(names.get("elapsed", "")), Clock()
    for table, damaged in tables:
        times, elapsed = clock.read(table["time"]), elapsed_times(table, unit)
        text = table.filter(["path", "client", "user"])
        yield Entries(
            times, elapsed, text, resolution_of(times), damaged, clock.offset or 0
        ).sound()


def _of_csv(start: str, blocks: Iterable[str], columns: Columns) -> tuple[dict[str, str], Read]:
    table = Table(start, lambda row: bool(_called("time", row, columns)))
    if not table.header:
        table = Table(start, any)
    names = _chosen(table.header, columns)
    places = {key: table.header.index(name) for key, name in names.items()}
    *above, header = start.split("\n")[: table.header_line]
    first = next(blocks := iter(blocks)).split("\n", len(above))[-1]
    quoted = table.delimiter != "\t" or header.startswith('"')
    # Logs that were joined repeat their header, and spreadsheets leave rows of empty cells.
    no_request = re.compile(rf"\n({re.escape(header)}|[ \t,;]+)(?=\n)")
    bodies = (no_request.sub("", f"\n{block}") for block in chain([first], blocks))
    return names, (cells(x, table.delimiter, len(table.header), places, quoted) for x in bodies)


def _of_json(start: str, blocks: Iterable[str], columns: Columns) -> tuple[dict[str, str], Read]:
    first = list(filter(None, map(_record, start.split("\n"))))
    names = _chosen(list(pd.json_normalize(first).columns), columns)

    def read(block: str) -> tuple[pd.DataFrame, int]:
        records = [_record(line) for line in block.split("\n") if line.strip()]
        table = {key: [_cell(each, name) for each in records] for key, name in names.items()}
        return pd.DataFrame(table, dtype=object), 0  # a damaged line has no time

    return names, map(read, blocks)


def _record(line: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(line), dict):
            return record
    return {}


def _cell(record: object, name: str) -> str:
    if not isinstance(record, Mapping):
        return ""
    head, dot, rest = name.partition(".")
    return (
        _cell(record.get(head), rest) if dot and name not in record else str(record.get(name, ""))
    )


def _called(key: str, header: list[str], columns: Columns) -> list[str]:
    given = getattr(columns, key, None)
    pattern = re.escape(given.strip()) if given else _USUAL[key]
    return [name for name in header if re.fullmatch(pattern, name, re.I)]


def _chosen(header: list[str], columns: Columns) -> dict[str, str]:
    names = {}
    # A file with no header starts with a request, whose cells are not for showing.
    is_a_header = header and all(re.fullmatch(r"[^\d/][^/]{0,60}|", name) for name in header)
    for key in _USUAL if columns.senders else ("time", "path", "elapsed"):
        found, given = _called(key, header, columns), getattr(columns, key, None)
        if len(found) > 1 and key in Columns._fields:
            choices = " and ".join(map(shown, found))
            raise ValueError(f"has the columns {choices}; say which one is meant with `{key}`")
        if found:
            names[key] = found[0]
        elif key == "time" and not is_a_header:
            raise LookupError
        elif given or key == "time":
            problem = f"has no column {shown(given)}" if given else "needs `time`, a column's name"
            known = suggest(given or "", filter(str.isprintable, header[:30]))
            raise (ValueError if given else LookupError)(f"{problem}; {known}")
    return names
