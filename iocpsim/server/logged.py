"""One replication's arrivals, from a log."""

import math

import numpy as np
from numpy.typing import NDArray

from iocpsim.scenario.model.log import DRAWN, Log, stamps

from .streams import Stream, Streams

#: The gain in log-likelihood for which a period is split in two. Chance alone seldom gives this.
_WORTH_A_SPLIT = 2.5
_MOST_HALVINGS = 20


def logged_arrivals(log: Log, streams: Streams) -> tuple[NDArray[np.int64], NDArray[np.int8]]:
    """Their times, in order, and the index of each one's kind."""
    random = streams.generator(Stream.ARRIVALS)
    within = random.random(len(log))
    if log.by_their_ends:  # the order of a second's lines tells roughly when in it each one ended
        within = within[np.lexsort((within, stamps(log.earliest, log.elapsed)))]
    times = np.abs(log.earliest + np.floor(log.resolution * within))
    times = np.minimum(times, 2 * log.length - times).clip(0)  # the edges reflect
    drawn = streams.generator(Stream.KINDS).choice(len(log.chances), len(log), p=log.chances)
    kinds = np.where(log.kinds == DRAWN, drawn, log.kinds).astype(np.int8)
    if log.scale < 1:
        lots = random.random(len(log))
        kept = lots <= max(log.scale, lots.min())
        times, kinds = times[kept], kinds[kept]
    elif log.scale > 1:
        # A copy beside its original would make every request a small burst.
        copied = np.repeat(np.arange(len(log)), random.poisson(log.scale - 1, len(log)))
        width = _even_periods(times, log.length)[copied]
        added = width * (
            times[copied].clip(0, log.length - 1) // width + random.random(len(copied))
        )
        times, kinds = np.append(times, added), np.append(kinds, kinds[copied])
    order = np.argsort(times, kind="stable")
    return times[order].astype(np.int64).clip(0, log.length - 1), kinds[order]


def _even_periods(times: NDArray[np.float64], length: int) -> NDArray[np.float64]:
    """For each arrival, the length of the period round it in which the rate shows no change.

    The log is halved again and again, wherever the halves explain its arrivals clearly better.
    """
    halvings = min(_MOST_HALVINGS, math.ceil(math.log2(len(times))) + 3)
    cells = (times * 2**halvings // length).astype(np.int64).clip(0, 2**halvings - 1)
    counts = np.bincount(cells, minlength=2**halvings)
    widths, best = np.empty(len(times)), np.full(len(counts), -np.inf)
    for level in range(halvings + 1):
        own = counts * np.log(counts.clip(1) / 2**level) - _WORTH_A_SPLIT
        widths[(own >= best)[cells >> level]] = length / 2 ** (halvings - level)
        if len(counts) > 1:
            counts, best = (x.reshape(-1, 2).sum(axis=1) for x in (counts, np.maximum(own, best)))
    return widths
