"""One pass over a whole log: when it was busy, and a fair sample of its requests."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from iocpsim.scenario.files.logs.entries import SECOND, Entries
from iocpsim.scenario.model.log import stamps

BUSIEST = 600  # seconds
_SAMPLE = 200_000
_QUIET = 0.4  # of the seconds that have any requests


class Survey(NamedTuple):
    """Times are whole seconds on the log's clock."""

    requests: int
    damaged: int
    first: int
    busiest: range
    in_the_busiest: int
    #: `elapsed`, the text of `Entries`, and `crowd`, which is at most 1 in a quiet second.
    sample: pd.DataFrame


def survey(log: Iterable[Entries]) -> Survey:
    random, sample, damaged = np.random.default_rng(1), pd.DataFrame(), 0
    arrivals, ends = pd.Series(dtype=float), pd.Series(dtype=float)
    for entries in log:
        damaged += entries.damaged
        if not len(entries.earliest):
            continue
        arrived = entries.earliest + entries.resolution // 2
        ended = stamps(arrived, entries.elapsed)
        arrivals = arrivals.add(pd.Series(arrived // SECOND).value_counts(), fill_value=0)
        ends = ends.add(pd.Series(ended // SECOND).value_counts(), fill_value=0)
        lots = random.random(len(arrived))
        rows = entries.text.assign(second=arrived // SECOND, elapsed=entries.elapsed, lot=lots)
        sample = pd.concat([sample, rows], ignore_index=True)
        sample = sample[sample["lot"] * arrivals.sum() < _SAMPLE]
    arrivals, ends = arrivals.sort_index(), ends.sort_index()
    seconds = arrivals.index.to_numpy(np.int64)

    def before(counts: pd.Series[float], times: np.ndarray) -> np.ndarray:
        totals = np.append(0, counts.to_numpy().cumsum())
        return np.asarray(totals[np.searchsorted(counts.index, times)])

    # A request's own time must not decide whether it counts, or the slow ones would be left out.
    nearby = (before(arrivals, seconds + 2) - before(arrivals, seconds - 1)) / 3
    crowd = nearby + before(arrivals, seconds) - before(ends, seconds)
    crowd /= np.quantile(crowd, _QUIET)
    sample = sample.assign(crowd=crowd[np.searchsorted(seconds, sample["second"])])
    in_each = before(arrivals, seconds + BUSIEST) - before(arrivals, seconds)
    start = int(seconds[np.argmax(in_each)])
    busiest = range(start, min(start + BUSIEST, int(seconds[-1]) + 1))
    return Survey(
        int(arrivals.sum()), damaged, int(seconds[0]), busiest, int(in_each.max()), sample
    )
