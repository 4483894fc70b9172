"""JMeter's log of samples, as CSV."""

import math
from bisect import bisect_right
from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

from iocpsim.scenario.files.table import Table

from .report import PERCENTILES, LoadTest

NEEDED = frozenset({"timestamp", "elapsed"})
_COLUMNS = ("timestamp", "elapsed", "success", "responsemessage", "label", "threadname")


class _Sample(NamedTuple):
    start: int  # in ms
    end: int
    failed: bool
    is_a_transaction: bool
    label: str
    thread: str


def read(table: Table) -> LoadTest:
    samples = _samples(table)
    # A transaction's row repeats its children, unless they were left out.
    requests = _without_sub_results([s for s in samples if not s.is_a_transaction] or samples)
    if not requests:
        raise ValueError("has no requests")
    times = sorted((each.end - each.start) / 1e3 for each in requests)
    length = max(each.end for each in requests) - min(each.start for each in requests)
    ranks = {percent: math.ceil(len(times) * percent / 100) for percent in PERCENTILES}
    return LoadTest(
        len(requests),
        sum(each.failed for each in requests),
        1e3 * len(requests) / length,
        fmean(times),
        {percent: times[rank - 1] for percent, rank in ranks.items() if rank < len(times)},
    )


def _samples(table: Table) -> list[_Sample]:
    names, samples = [name.casefold() for name in table.header], []
    lines, cells = table.columns(*(names.index(n) if n in names else len(names) for n in _COLUMNS))
    for line, start, elapsed, success, message, label, thread in zip(lines, *cells, strict=True):
        if not (start.isdecimal() and elapsed.isdecimal()):
            raise ValueError(
                f"line {line}: timeStamp and elapsed should be whole ms, as JMeter wrote them"
            )
        if "success" in names and success.casefold() not in ("true", "false"):
            raise ValueError(f"line {line}: success should be true or false, as JMeter wrote it")
        failed, end = success.casefold() == "false", int(start) + int(elapsed)
        is_a_transaction = message.startswith("Number of samples in transaction")
        samples.append(_Sample(int(start), end, failed, is_a_transaction, label, thread))
    return samples


def _without_sub_results(samples: list[_Sample]) -> list[_Sample]:
    """A redirect or an embedded resource has its parent's label and a number, and starts in it."""
    spans: defaultdict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    for each in sorted(samples):
        spans[each.label, each.thread].append((each.start, each.end))

    def is_a_sub_result(sample: _Sample) -> bool:
        parent, _, number = sample.label.rpartition("-")
        parents = spans.get((parent, sample.thread), []) if number.isdecimal() else []
        before = bisect_right(parents, (sample.start, math.inf))
        return bool(before) and parents[before - 1][1] >= min(sample.start + 1, sample.end)

    return [each for each in samples if not is_a_sub_result(each)]
