"""Percentiles in bounded memory, of one replication or of several together."""

import math
from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .estimate import FAR_OVER, Estimate

_BIN_WIDTH = math.log(1.004)  # so a bin's mean is within 0.4% of anything in it
_BINS = math.ceil(math.log(2**63) / _BIN_WIDTH) + 1
_FEWEST_BEYOND = 10
_PACKED = np.dtype([("bin", "<u2"), ("count", "<u4"), ("mean", "<f8")])


class Histogram:
    """Non-negative times in ns, counted in log-spaced bins."""

    def __init__(self) -> None:
        self._counts = np.zeros(_BINS, dtype=np.int64)
        self._sums = np.zeros(_BINS)
        self.longest = math.nan

    def add(self, times: NDArray[np.float64], counts: NDArray[Any] | int = 1) -> None:
        bins = np.minimum(np.log1p(times) / _BIN_WIDTH, _BINS - 1).astype(np.intp)
        np.add.at(self._counts, bins, counts)
        np.add.at(self._sums, bins, times * counts)
        self.longest = float(np.fmax.reduce(times, initial=self.longest))

    def pack(self) -> str:
        """The bins in use, as text for the cache."""
        [used] = self._counts.nonzero()
        columns = used, self._counts[used], self._sums[used] / self._counts[used]
        return b64encode(np.rec.fromarrays(columns, dtype=_PACKED).tobytes()).decode()

    @classmethod
    def of(cls, parts: Sequence[NDArray[Any]]) -> Self:
        whole = cls()
        for part in parts:
            whole._counts[part["bin"]] += part["count"]
            whole._sums[part["bin"]] += part["count"] * part["mean"]
        return whole

    @property
    def count(self) -> int:
        return int(self._counts.sum())

    def mean(self) -> float:
        return float(self._sums.sum()) / self.count if self.count else math.nan

    def percentile(self, slower: float) -> float:
        """The time that this share exceeds; NaN unless that is at least ten samples."""
        return self._at(slower)[0] if self.count * slower >= _FEWEST_BEYOND else math.nan

    def _at(self, slower: float) -> tuple[float, int, float]:
        """The time, its bin, and the part of that bin that counts as slower."""
        reached, rank = np.cumsum(self._counts), min(max(self.count * (1 - slower), 1), self.count)
        index = int(np.searchsorted(reached, rank))
        count = self._counts[index]
        return float(self._sums[index] / count), index, float((reached[index] - rank) / count)


class Pooled:
    """The latencies of several replications, with estimates in seconds."""

    def __init__(self, packed: Sequence[str]) -> None:
        self._parts = [np.frombuffer(b64decode(text), _PACKED) for text in packed]
        self.counts = [int(part["count"].sum()) for part in self._parts]

    def mean(self) -> Estimate:
        sums = [float(part["count"] @ part["mean"]) / 1e9 for part in self._parts]
        return Estimate.of_amounts(
            [s / (n or 1) for s, n in zip(sums, self.counts, strict=True)], self.counts
        )

    def as_wrk_counts(self, interval: float) -> Pooled:
        """With the samples that wrk adds, for the requests that a slow one kept from being sent.

        `interval` is the mean time between a connection's requests, in ns.
        """
        packed = []
        for part in self._parts:
            histogram = Histogram.of([part])
            slow = part[part["mean"] > 2 * interval]
            added = [np.arange(time - interval, interval, -interval) for time in slow["mean"]]
            if added:
                histogram.add(np.concatenate(added), np.repeat(slow["count"], [*map(len, added)]))
            packed.append(histogram.pack())
        return Pooled(packed)

    def share_slower(self, seconds: float) -> float:
        slower = sum(
            int(part["count"][part["mean"] > seconds * 1e9 + 0.5].sum()) for part in self._parts
        )
        return slower / sum(self.counts) if any(self.counts) else 1

    def percentile(self, slower: float) -> Estimate:
        """Woodruff's interval: that of the share of slower requests, turned back into times.

        Unlike the spread of each replication's percentile, it widens beside a cliff in the tail.
        """
        whole = Histogram.of(self._parts)
        if math.isnan(whole.percentile(slower)):
            return Estimate()
        time, index, part_of_bin = whole._at(slower)
        doubt = self._share_from(index, part_of_bin).ci95
        if math.isnan(doubt):
            return Estimate(time / 1e9)
        # One replication that collapsed can fill the bin, while the others never come near it.
        reaching = self._share_from(index, 1)
        if reaching.mean - reaching.ci95 < slower:
            doubt = max(doubt, reaching.ci95)
        # A few replications can agree by luck, more closely than independent requests would.
        doubt = max(doubt, 1.96 * math.sqrt(slower * (1 - slower) / whole.count))
        ends = min(slower + doubt, FAR_OVER * slower), slower - doubt
        return Estimate(time / 1e9, *(whole._at(share)[0] / 1e9 for share in ends))

    def _share_from(self, index: int, part_of_bin: float) -> Estimate:
        """Of the requests, those above this bin and this part of those in it."""
        shares = [
            float(part["count"] @ np.where(part["bin"] == index, part_of_bin, part["bin"] > index))
            / (count or 1)
            for part, count in zip(self._parts, self.counts, strict=True)
        ]
        return Estimate.of(shares, self.counts)
