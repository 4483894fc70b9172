"""The times and durations in a table's cells."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from iocpsim.scenario.units import parse_time

from .entries import NO_TIME, SECOND, durations, nanoseconds
from .lines import by_value

_NUMBER = r"[0-9]{1,19}(?:\.[0-9]*)?(?:[eE][-+]?[0-9]{1,2})?"
_TO_THE_SECOND = r"\d\d?:\d\d:\d\d"
_FORMATS = {
    rf"\d{{4}}[-/]\d\d[-/]\d\d[T ]{_TO_THE_SECOND}.*": "ISO8601",
    rf"\d\d/[A-Za-z]{{3}}/\d{{4}}:{_TO_THE_SECOND} [-+]\d{{4}}": "%d/%b/%Y:%H:%M:%S %z",
}
#: A Unix time of these years has 10 digits in seconds, 13 in ms, and so on.
_UNIX_SECONDS = 10**11
_SPREADSHEET_DAYS = range(40_000, 55_000)  # from 2009 to 2050
_SAVE_AS = "save its times as in 2027-01-04 09:00:00"


class Clock:
    """Keeps the offset from UTC of the first time that it reads, so that time runs evenly."""

    offset: int | None = None

    def read(self, column: pd.Series[str]) -> NDArray[np.int64]:
        return by_value(column, self._convert)

    def _convert(self, cells: pd.Series[str]) -> NDArray[np.int64]:
        cells = cells.astype(str).str.normalize("NFKC").str.strip(" []").str.replace(",", ".")
        times = np.full(len(cells), NO_TIME)
        if (numeric := cells.str.fullmatch(_NUMBER).to_numpy(bool)).sum() > len(cells) / 2:
            times[numeric] = _unix(cells[numeric].to_numpy(np.float64))
            return times
        if cells.str.match(r"\d\d?[-/.]\d\d?[-/.]\d{2,4} ").any():
            raise ValueError(
                f"has dates that could start with the day or with the month; {_SAVE_AS}"
            )
        of_day = cells.str.fullmatch(rf"{_TO_THE_SECOND}(\.\d+)?")
        cells = cells.mask(of_day, "1970-01-01 " + cells).str.removesuffix(" UTC")
        for pattern, form in _FORMATS.items():
            if len(fitting := cells[fits := cells.str.fullmatch(pattern).to_numpy(bool)]):
                read = pd.to_datetime(fitting, format=form, errors="coerce", utc=True)
                if self.offset is None and (first := read.first_valid_index()) is not None:
                    zone = pd.to_datetime(fitting[first], format=form).utcoffset()
                    self.offset = round(SECOND * zone.total_seconds()) if zone else 0
                times[fits] = nanoseconds(read + pd.Timedelta(self.offset or 0))
                break
        return times


def _unix(numbers: NDArray[np.float64]) -> NDArray[np.int64]:
    """To the microsecond, which is all that a float holds of a time in seconds."""
    if int(numbers.min()) in _SPREADSHEET_DAYS and np.ptp(numbers) < 7:
        raise ValueError(f"seems to have a spreadsheet's numbers for dates; {_SAVE_AS}")
    unit = next(
        (x for x in (10**6, 10**3, 1) if np.median(numbers) * x < _UNIX_SECONDS * 1e6), 1e-3
    )
    micros = np.rint(numbers * unit)
    usual = np.abs(micros - np.median(micros)) < np.maximum(np.median(micros) / 2, 1e14)
    return np.where(usual & (micros < 9e15), micros.clip(0, 9e15).astype(np.int64) * 1000, NO_TIME)


def unit_in(name: str) -> int | None:
    """That a column's name ends with, as in `elapsed_ms` or `DurationMs`."""
    found = re.search(r"((?i:[mun]s)|(?<=[ _(])s)\)?$", name)
    return parse_time(f"1{found[1].lower()}") if found else None


def elapsed_times(table: pd.DataFrame, unit: int | None) -> NDArray[np.float64]:
    """In ns; negative for a cell that cannot be read."""
    if "elapsed" not in table:
        return np.full(len(table), np.nan)

    def convert(cells: pd.Series[str]) -> NDArray[np.float64]:
        cells = cells.astype(str).str.normalize("NFKC").str.replace(" ", "")
        grouped = cells[cells.str.contains(",")].str.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
        if len(grouped) and (grouped.all() or cells.str.contains(".", regex=False).any()):
            raise ValueError("has ambiguous durations; save numbers with no thousands separator")
        cells = cells.str.replace(",", ".")
        if not unit and cells.str.fullmatch(_NUMBER).sum() > len(cells) / 2:
            raise ValueError("has durations with no unit; give `unit`, such as ms")
        plain = durations(cells, unit or 1, _NUMBER)
        with_units = cells.where(cells.str.fullmatch(r"[\d.]+[nuμm]?s|[\d:.]+:\d\d[.\d]*"))
        spans = pd.to_timedelta(with_units.str.replace("μ", "µ"), errors="coerce")
        return np.where(spans.notna(), spans / pd.Timedelta(1), plain if unit else -1)

    return by_value(table["elapsed"], convert)
