"""The requests of a log that arrived between two times."""

import fnmatch
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from iocpsim.scenario import limits
from iocpsim.scenario.model.log import stamps

from .entries import SECOND, Entries
from .lines import by_value

DAY = 86_400 * SECOND
_LONG_AGO, _FAR_OFF = 1000 * DAY, 90_000 * DAY  # from 1970
type Moment = datetime | time | None


class Window(NamedTuple):
    start: int  # on the log's clock
    length: int
    resolution: int
    damaged: int  # lines, in the whole log
    by_their_ends: bool  # or else they are in the order of arrival
    earliest: NDArray[np.int64]  # after `start`
    elapsed: NDArray[np.float64]
    matched: NDArray[np.int8]  # the index of the first list of patterns that fits, or else -1


def matcher(patterns: Sequence[Sequence[str]]) -> Callable[[pd.Series[str]], NDArray[np.int8]]:
    groups = ("|".join(fnmatch.translate(x.replace("[", "[[]")) for x in each) for each in patterns)
    fits = re.compile("|".join(f"({group or '(?!)'})" for group in groups), re.I).match

    def first(paths: pd.Series[str]) -> NDArray[np.int8]:
        found = (fits(bare(path)) for path in paths.tolist())
        return np.array([(x and x.lastindex) or 0 for x in found], np.int8) - 1

    return lambda paths: by_value(paths, first)


def bare(url: str) -> str:
    """The path alone."""
    return url.partition("?")[0] if url[:1] == "/" else re.sub(r"^\w+://[^/]*|\?.*", "", url) or "/"


def clock(ns: int) -> datetime:
    return datetime(1970, 1, 1) + timedelta(microseconds=ns // 1000)


def window(
    log: Iterable[Entries], since: Moment, until: Moment, patterns: Sequence[Sequence[str]]
) -> Window:
    match, kept, days = matcher(patterns), [], Counter[int]()
    first, last, resolution, damaged = 2**63, -(2**63), SECOND, 0
    by_their_ends = True
    for entries in log:
        damaged += entries.damaged
        if not len(earliest := entries.earliest):
            continue
        resolution = min(resolution, entries.resolution)
        by_their_ends &= entries.by_their_ends
        first, last = min(first, int(earliest.min())), max(last, int(earliest.max()))
        start, end, daily = _bounds(since, until, entries.offset)
        after = earliest + entries.resolution // 2 - start
        day = after // DAY * daily
        inside = (after >= day * DAY) & (after - day * DAY < end - start)
        days.update(dict(np.transpose(np.unique_counts(day[inside])).tolist()))
        if days.total() > limits.REQUESTS_TIMED:
            most = f"the limit of {limits.REQUESTS_TIMED:,} requests"
            raise WindowError(f"has more than {most}; choose fewer with `from` and `to`")
        matched = np.full(inside.sum(), -1, np.int8)
        if any(patterns):
            if "path" not in entries.text:
                raise WindowError("has no paths for `match`; name their column with `path`")
            matched = match(entries.text["path"][inside])
        kept.append((earliest[inside], entries.elapsed[inside], matched))
    span = f"its requests arrive from {clock(first):%F %T} to {clock(last + resolution):%F %T}"
    if not days:
        raise WindowError(f"has no requests between `from` and `to`; {span}")
    [(chosen, count)] = days.most_common(1)
    if days.total() > 1.01 * count:  # a few are only the end of the day before
        raise WindowError(f"has that time of day on {len(days)} days, so add the date; {span}")
    start, end = start + chosen * DAY, end + chosen * DAY
    earliest, elapsed, matched = (np.concatenate(column) for column in zip(*kept, strict=True))
    kept.clear()
    order = np.argsort(stamps(earliest, elapsed) if by_their_ends else earliest, kind="stable")
    if len(days) > 1:
        order = order[(earliest[order] + resolution > start) & (earliest[order] < end)]
    start, end = max(start, first), min(end, last + resolution)
    if end - start > limits.LOG_DAYS * DAY:
        raise WindowError(f"spans more than the limit of {limits.LOG_DAYS} days; {span}")
    requests = earliest[order] - start, elapsed[order], matched[order]
    return Window(start, end - start, resolution, damaged, by_their_ends, *requests)


class WindowError(ValueError):
    """Goes on from the log's name."""


def _bounds(since: Moment, until: Moment, offset: int) -> tuple[int, int, bool]:
    """The start and the end, and whether they come round every day."""
    start, end = _on_the_clock(since, offset), _on_the_clock(until, offset)
    if isinstance(since, datetime) or isinstance(until, datetime) or start is end is None:
        if start is not None and end is not None:
            start = end - (end - start) % DAY if isinstance(since, time) else start
            end = start + (end - start) % DAY if isinstance(until, time) else end
        return -_LONG_AGO if start is None else start, _FAR_OFF if end is None else end, False
    start, end = start or 0, DAY if end is None else end
    return start, start + ((end - start) % DAY or DAY), True


def _on_the_clock(moment: Moment, offset: int) -> int | None:
    if moment is None:
        return None
    full = datetime.combine(clock(0), moment) if isinstance(moment, time) else moment
    since_1970 = full.replace(tzinfo=full.tzinfo or UTC) - clock(0).replace(tzinfo=UTC)
    return since_1970 // timedelta(microseconds=1) * 1000 + offset * bool(full.tzinfo)
