"""The result at one point of a sweep: its replications, combined."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import zip_longest
from statistics import mode
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import DEADLOCKED, OK, OVERLOADED, Outcome
from iocpsim.scenario import Point

from .exact import exact

_TIME_BINS = 80
_Item = TypeVar("_Item")


class PointResult:
    """`result[metrics.P99]` is that column's estimate."""

    def __init__(self, point: Point, outcomes: Sequence[Outcome]) -> None:
        self.point = point
        self.setup = point.setup
        self.outcomes = outcomes
        statuses = {outcome.status for outcome in outcomes}
        self.status = next(each for each in (DEADLOCKED, OVERLOADED, OK) if each in statuses)
        self.typical = [outcome for outcome in outcomes if outcome.status == self.status]
        self.limited_by = mode(outcome.limited_by for outcome in self.typical)
        self.out_of_budget = any(outcome.out_of_budget for outcome in self.typical)

    def __getitem__(self, column: str) -> Estimate:
        column = metrics.named(column)
        return Estimate.of([outcome.columns.get(column, math.nan) for outcome in self.typical])

    @cached_property
    def exact(self) -> dict[Metric, float]:
        return exact(self.setup) if self.status == OK else {}

    @property
    def thread_shares(self) -> list[float]:
        """Each thread's share of the packets, the busiest first."""
        ranks = zip_longest(*(outcome.thread_shares for outcome in self.typical), fillvalue=0.0)
        return [sum(shares) / len(shares) for shares in ranks]

    def over_time(self) -> dict[str, NDArray[np.float64]]:
        """A timed load's course, averaged over the replications; empty for any other."""
        runs = [outcome.series for outcome in self.typical if outcome.series]
        if not runs or not (end := max(run["time_s"][-1] for run in runs)):
            return {}
        edges = np.linspace(0, end, _TIME_BINS + 1)

        def mean_at(times: NDArray[np.float64], name: str) -> NDArray[np.float64]:
            return np.asarray(
                np.mean([np.interp(times, r["time_s"], r[name]) for r in runs], axis=0)
            )

        sent, finished, latency, queue = (
            np.diff(mean_at(edges, name)) for name in ("sent", "finished", "latency_s", "queue_s")
        )
        middles, width = (edges[:-1] + edges[1:]) / 2, end / _TIME_BINS
        return {
            "time_s": middles,
            "sent_per_s": sent / width,
            metrics.THROUGHPUT: finished / width,
            metrics.QUEUE: queue / width,
            "threads": mean_at(middles, "threads"),
            metrics.MEAN: latency / np.where(finished > 1e-9, finished, np.nan),
        }


def grouped(points: Iterable[PointResult], along: int) -> list[list[PointResult]]:
    """Points that differ only on the axis with index `along`."""
    groups: dict[tuple[int, ...], list[PointResult]] = {}
    for result in points:
        levels = result.point.levels
        groups.setdefault(levels[:along] + levels[along + 1 :], []).append(result)
    return list(groups.values())


def spread(items: Sequence[_Item], most: int) -> list[_Item]:
    """At most `most` items, evenly from the first to the last."""
    if len(items) <= most:
        return list(items)
    return [items[round(index * (len(items) - 1) / (most - 1))] for index in range(most)]
