"""Percentiles in bounded memory."""

import math

import numpy as np

_BIN_WIDTH = math.log(1.004)  # so a bin's mean is within 0.4% of anything in it
_BINS = math.ceil(math.log(2**63) / _BIN_WIDTH) + 1
_FEWEST_BEYOND = 10


class Histogram:
    """Non-negative times in ns, counted in log-spaced bins."""

    def __init__(self) -> None:
        self._counts = np.zeros(_BINS, dtype=np.int64)
        self._sums = np.zeros(_BINS)

    def add(self, times: np.typing.NDArray[np.float64]) -> None:
        bins = np.minimum(np.log1p(times) / _BIN_WIDTH, _BINS - 1).astype(np.intp)
        self._counts += np.bincount(bins, minlength=_BINS)
        self._sums += np.bincount(bins, times, minlength=_BINS)

    @property
    def count(self) -> int:
        return int(self._counts.sum())

    def mean(self) -> float:
        return float(self._sums.sum()) / self.count if self.count else math.nan

    def percentile(self, percent: int) -> float:
        """NaN unless at least ten samples lie beyond it."""
        if self.count * (100 - percent) < _FEWEST_BEYOND * 100:
            return math.nan
        index = np.searchsorted(np.cumsum(self._counts), self.count * percent / 100)
        return float(self._sums[index] / self._counts[index])
