"""The pieces of a verdict. Each is plain text, and a page can also set it in its own way."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Self


class Section(IntEnum):
    WARNING = 0  # on which all the rest depends
    ANSWER = 1
    CHANGES = 2
    RISKS = 3
    EVIDENCE = 4
    DOUBTS = 5


#: What a template gives for a finding.
type Said = Iterator[tuple[Section, str]]


class Code(str):
    """Lines to type, which are never wrapped."""


class Table(Code):
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]

    def __new__(cls, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Self:
        """A column with nothing in it is left out."""
        columns = [column for column in zip(headings, *rows, strict=True) if any(column[1:])]
        widths = [max(map(len, column)) for column in columns]
        lines = list(zip(*columns, strict=True))
        text = ("   ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines)
        table = super().__new__(cls, "\n".join(text))
        table.headings, *table.rows = lines
        return table

    def __reduce__(self) -> tuple[object, ...]:
        return Table, (self.headings, self.rows)
