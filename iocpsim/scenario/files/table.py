"""Text and tables as Windows tools and spreadsheets save them. A ValueError names the cause."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from io import StringIO
from itertools import islice
from pathlib import Path

from iocpsim.scenario import limits
from iocpsim.scenario.problems import shown

_LINES_ABOVE_THE_HEADER = 30
_BLANKS = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_DECIMAL_COMMA = re.compile(r"^0,|\d{4},|,(\d{1,2}|\d{4,})(?!\d)")


def decoded(content: bytes) -> str:
    return content.decode(json.detect_encoding(content), errors="replace")


def read_text(folder: Path, name: object) -> str:
    if not isinstance(name, str):
        raise ValueError("is not a path")
    try:
        with (folder / name.replace("\\", "/")).open("rb") as file:
            content = file.read(limits.DATA_BYTES + 1)
    except OSError as error:
        raise ValueError(f"cannot be read from {folder.resolve()}: {error.strerror}") from None
    if len(content) > limits.DATA_BYTES:
        raise ValueError(f"is larger than the limit of {limits.DATA_BYTES >> 20} MiB")
    return decoded(content)


class Table:
    """The rows under the first one that `is_header`, whose cells it is given in lower case."""

    def __init__(self, text: str, is_header: Callable[[list[str]], bool]) -> None:
        self._text, found = text, []
        for delimiter in "\t;,":  # a lone column may have decimal commas
            self.delimiter = delimiter
            for line, row in islice(self._all_rows(), _LINES_ABOVE_THE_HEADER):
                if is_header([cell.casefold() for cell in row]):
                    found.append((row, line, delimiter))
                    break
        self.header, self.header_line, self.delimiter = max(
            found, key=lambda each: len(each[0]), default=([], 0, ",")
        )

    def _all_rows(self) -> Iterator[tuple[int, list[str]]]:
        rows = csv.reader(
            StringIO(self._text, newline=None), delimiter=self.delimiter, skipinitialspace=True
        )
        try:
            for row in rows:
                if any(cells := [cell.strip() for cell in row]):
                    yield rows.line_num, cells
        except csv.Error as error:
            raise ValueError(f"line {rows.line_num} is not CSV: {error}") from None

    def columns(self, *indexes: int) -> tuple[list[int], list[list[str]]]:
        """The number of each row's line, and the cells of each of these columns."""
        lines: list[int] = []
        cells: list[list[str]] = [[] for _ in indexes]
        width = len(self.header)
        for line, row in self._all_rows():
            if line <= self.header_line or row == self.header:  # logs that were joined repeat it
                continue
            if any(row[width:]):
                raise ValueError(f"line {line} has {len(row)} cells, and the header has {width}")
            if row[0].casefold().rstrip(":") in (
                "total",
                "totals",
                "sum",
                "average",
                "grand total",
            ):
                raise ValueError(f"line {line} is a row of totals, {shown(row[0])}; delete it")
            lines.append(line)
            for column, index in zip(cells, indexes, strict=True):
                column.append(row[index] if index < len(row) else "")
        return lines, cells

    def numbers(
        self, lines: list[int], cells: list[str], parse: Callable[[str], float] = float
    ) -> list[float]:
        """Blank cells are left out."""
        commas = [cell for cell in cells if "," in cell]
        decimal = self.delimiter == ";" or any(map(_DECIMAL_COMMA.search, commas))
        numbers = []
        for line, cell in zip(lines, cells, strict=True):
            if cell.casefold() in _BLANKS:
                continue
            try:
                if commas and ("." in cell if decimal else "," in cell):
                    raise ValueError("is ambiguous: save numbers with no thousands separator")
                if not 0 <= (number := parse(cell.replace(",", "."))) < 1e18:
                    raise ValueError("is negative, or too large")
            except ValueError as error:
                why = "is not a number" if str(error).startswith("could not") else error
                raise ValueError(f"line {line}: {shown(cell)} {why}") from None
            numbers.append(number)
        return numbers
