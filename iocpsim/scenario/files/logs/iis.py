"""IIS's W3C logs, whose lines give the second in which each response ended."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .entries import NO_TIME, SECOND, Columns, Entries, durations, nanoseconds, resolution_of
from .lines import by_value, cells

#: A line with the fields that IIS logs by default, so that it needs no `#Fields`.
_DEFAULT_LINE = re.compile(
    r"^([\d-]{10} [\d:]{8} \S+ [A-Z]+ /\S* \S+ \d+ (?:\S+ ){3,4}\d{3} \d+ \d+ )"
    r"\d+((?: (?!\d+\s)\S+)*) *$",
    re.M,
)
_DEFAULT_START = "date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip"
_NAMES = {"date": "date", "time": "time", "path": "cs-uri-stem", "elapsed": "time-taken"}
_SENDERS = {"client": "c-ip", "user": "cs-username"}


def recognises(start: str) -> bool:
    return bool(re.search(r"(?im)^#Fields:", start) or _DEFAULT_LINE.search(start))


def entries(blocks: Iterable[str], columns: Columns) -> Iterator[Entries]:
    fields: list[str] = []
    date = ""
    for block in blocks:
        for directive, lines in _sections(block.replace("\t", " ")):
            name, _, value = directive.lower().partition(":")
            fields = value.split() if name == "fields" else fields or _default_fields(lines)
            date = value.strip()[:10] if name == "date" else date
            if lines and not lines.isspace():
                yield _read(lines, fields, date, columns)


def _sections(block: str) -> Iterator[tuple[str, str]]:
    """Each directive, with the lines under it."""
    first, *others = f"\n{block}".split("\n#") if "#" in block else [block]
    yield "", first if first.endswith("\n") else f"{first}\n"
    for section in others:
        directive, _, lines = section.partition("\n")
        yield directive, f"{lines}\n"


def _default_fields(lines: str) -> list[str]:
    if not (found := _DEFAULT_LINE.search(lines, endpos=20_000)):
        return []
    before, after = (part.split() for part in found.groups())
    return [*(known := _DEFAULT_START.split()), *before[len(known) :], "time-taken", *after]


def _read(lines: str, fields: list[str], date: str, columns: Columns) -> Entries:
    if fields and ("time" not in fields or not (date or "date" in fields)):
        raise ValueError("does not log both `date` and `time`, so its requests cannot be placed")
    chosen = {key: name.lower() for key in ("path", "elapsed") if (name := getattr(columns, key))}
    for name in sorted({*chosen.values()} - {*fields}) if fields else ():
        raise ValueError(f"has no field `{name}`")
    names = _NAMES | chosen | (_SENDERS if columns.senders else {})
    wanted = {key: fields.index(name) for key, name in names.items() if name in fields}
    if " \n" in lines[:20_000]:  # some versions end every line so
        lines = re.sub(r" +\n", "\n", lines)
    table, damaged = cells(lines, " ", len(fields), wanted, quoted=False)
    if table.empty:
        return Entries(np.empty(0, np.int64), np.empty(0), table, SECOND, damaged)
    days = by_value(table["date"] if "date" in table else pd.Series([date]), _days)
    in_the_day, elapsed = by_value(table["time"], _times_of_day), np.full(len(table), np.nan)
    if "elapsed" in table:  # other servers use this format with fractions of a second
        number = r"[0-9]{1,10}" + r"(\.[0-9]+)?" * bool(columns.unit)
        elapsed = durations(table["elapsed"], columns.unit or SECOND // 1000, number)
    earliest = days + in_the_day - np.nan_to_num(elapsed).astype(np.int64)
    earliest[(days == NO_TIME) | (in_the_day == NO_TIME)] = NO_TIME
    text = table.filter(["path", *_SENDERS])
    resolution = resolution_of(in_the_day)
    return Entries(earliest, elapsed, text, resolution, damaged, by_their_ends=True).sound()


def _days(dates: pd.Series[str]) -> NDArray[np.int64]:
    return nanoseconds(pd.to_datetime(dates, format="%Y-%m-%d", errors="coerce"))


def _times_of_day(times: pd.Series[str]) -> NDArray[np.int64]:
    whole = times.where(times.str.fullmatch(r"\d\d:\d\d:\d\d(\.\d+)?"), "?")
    return nanoseconds(pd.to_datetime("1970-01-01 " + whole, format="ISO8601", errors="coerce"))
