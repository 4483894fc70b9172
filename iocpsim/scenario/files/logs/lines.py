"""A log of any size as blocks of whole lines, and the cells of those that are well formed."""

import csv
import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from io import BytesIO, TextIOWrapper
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_BLOCK = 8 << 20  # characters
_LONGEST_LINE = 1 << 20
_NEWLINE, _QUOTE = b'\n"'


def blocks(path: Path) -> Iterator[str]:
    """Each ends with a line break."""
    with path.open("rb") as raw:
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        try:
            text = TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors="replace")
            while block := text.read(_BLOCK) + text.readline(_LONGEST_LINE):
                if "\0" in block:  # padding: a line that runs into it was cut off
                    block = re.sub(r"(?m)^\0+", "", block)
                    block = re.sub(r"\0+", "\ufffd\n", block)
                block = block.replace("\ufeff", "")  # files that were joined keep their marks
                yield block if block.endswith("\n") else f"{block}\n"
        except EOFError, zlib.error, gzip.BadGzipFile:
            raise ValueError("is a gzip file that is cut off or damaged") from None


def cells(
    text: str, separator: str, width: int, columns: Mapping[str, int], quoted: bool
) -> tuple[pd.DataFrame, int]:
    """The named columns of the lines with `width` cells, and how many other lines there are.

    pandas would fill a short line and cut a long one, which moves values to other columns.
    """
    data = np.frombuffer(text.encode("utf-8", "replace"), np.uint8)
    ends = np.flatnonzero(data == _NEWLINE)
    lengths = np.diff(ends, prepend=-1)
    separates, whole = data == ord(separator), lengths > 1
    lines = int(whole.sum())
    if quoted and '"' in text:
        is_open = np.bitwise_xor.accumulate(data == _QUOTE)
        at_the_start = np.append(False, is_open[ends[:-1]])
        whole &= is_open[ends] == at_the_start
        separates &= is_open == np.repeat(at_the_start, lengths)
    whole &= np.diff(np.searchsorted(np.flatnonzero(separates), ends), prepend=0) == width - 1
    if not whole.any():
        return pd.DataFrame(columns=list(columns)), lines
    try:
        read = pd.read_csv(
            BytesIO(data if whole.all() else data[np.repeat(whole, lengths)]),
            sep=separator,
            header=None,
            usecols=sorted({*columns.values()}),
            dtype=object,
            na_filter=False,
            skipinitialspace=quoted,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        )
    except pd.errors.ParserError:
        raise ValueError("has a quotation mark in the middle of a cell; quote that cell") from None
    return pd.DataFrame({name: read[index] for name, index in columns.items()}), lines - len(read)


def by_value[T: np.generic](
    column: pd.Series[str], convert: Callable[[pd.Series[str]], NDArray[T]]
) -> NDArray[T]:
    """Converts each distinct cell once: a log repeats its seconds, durations and paths."""
    codes, distinct = pd.factorize(column)
    return convert(pd.Series(distinct, dtype=object))[codes]
