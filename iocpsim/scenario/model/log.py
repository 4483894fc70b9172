"""Requests that a real server logged: when each came, its kind and how long it took. No text."""

import math
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Annotated

lazy import numpy as np
lazy from numpy.typing import NDArray

from .shortcuts import Shortcut

DRAWN = -1  # in place of a kind
# Aliases are evaluated late, so a scenario with no log does not wait for numpy.
type Times = NDArray[np.int64]
type Durations = NDArray[np.float64]
type Kinds = NDArray[np.int8]


def stamps(earliest: Times, elapsed: Durations) -> Times:
    """The times that a log of ends gave."""
    return earliest + np.nan_to_num(elapsed).astype(np.int64)


@dataclass(frozen=True)
class Log:
    shortcuts = Shortcut.BOUNDS

    digest: Annotated[str, Shortcut.BOUNDS]  # of the arrays, for which it stands
    length: Annotated[int, Shortcut.BOUNDS]
    resolution: Annotated[int, Shortcut.BOUNDS]
    scale: Annotated[float, Shortcut.BOUNDS]
    #: By kind, the chance that a request which matches no pattern is of it.
    chances: Annotated[tuple[float, ...], Shortcut.BOUNDS]
    #: Whether requests are in the order in which they ended, and not that in which they arrived.
    by_their_ends: Annotated[bool, Shortcut.BOUNDS]
    #: Each request arrived within `resolution` after its time here.
    earliest: Times = field(compare=False, repr=False)
    kinds: Kinds = field(compare=False, repr=False)
    elapsed: Durations = field(compare=False, repr=False)  # NaN if it was not logged
    start: datetime = field(compare=False, repr=False)
    damaged: int = field(compare=False, repr=False)  # lines
    unmatched: tuple[str, ...] = field(compare=False, repr=False)  # kinds whose patterns fit none

    def __len__(self) -> int:
        return len(self.earliest)

    @property
    def shares(self) -> list[float]:
        """Of each kind."""
        drawn, *matched = np.bincount(self.kinds + 1, minlength=len(self.chances) + 1).tolist()
        return [(n + drawn * x) / len(self) for n, x in zip(matched, self.chances, strict=True)]

    @property
    def mean_rate(self) -> float:
        return self.scale * len(self) * 1e9 / self.length

    @cached_property
    def _each_second(self) -> NDArray[np.intp]:
        return np.unique_counts(self.earliest // 10**9).counts

    @property
    def peak_rate(self) -> float:
        return max(self.scale * int(self._each_second.max()), self.mean_rate)

    @property
    def rate_met(self) -> float:
        """At which others arrive round a request, on average."""
        others = self._each_second @ (self._each_second - 1) / len(self)
        return max(self.scale * float(others), self.mean_rate)

    def latencies(self, since: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """When each of the requests from then on ended, and its latency, in seconds."""
        arrived = self.earliest + self.resolution / 2
        known = (self.elapsed < math.inf) & ((arrived >= since) | (not since))
        return (arrived + self.elapsed)[known] / 1e9, self.elapsed[known] / 1e9
