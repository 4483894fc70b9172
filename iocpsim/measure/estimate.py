"""A mean over independent replications, with its 95% interval."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import repeat
from typing import NamedTuple

lazy from scipy.special import stdtrit  # slow to import, and workers never need it


class Estimate(NamedTuple):
    mean: float = math.nan
    ci95: float = math.nan  # the half-width; NaN with one replication

    @classmethod
    def of(cls, samples: Sequence[float], weights: Sequence[float] | None = None) -> Estimate:
        """Empty if a replication with any weight has no value: the rest would be biased."""
        pairs = [(x, w) for x, w in zip(samples, weights or repeat(1.0), strict=False) if w]
        if len(pairs) < 2:
            return cls(pairs[0][0]) if pairs else cls()
        if all(sample == pairs[0][0] for sample, _ in pairs):
            return cls(pairs[0][0], 0.0)
        count, total = len(pairs), math.fsum(weight for _, weight in pairs)
        mean = math.fsum(sample * weight for sample, weight in pairs) / total
        variance = math.fsum(((x - mean) * w / total) ** 2 for x, w in pairs) * count / (count - 1)
        return cls(mean, _student_t(count - 1) * math.sqrt(variance))

    @property
    def known(self) -> bool:
        return not math.isnan(self.mean)

    def differs_from(self, other: Estimate) -> bool:
        """Whether the two intervals are apart."""
        return abs(self.mean - other.mean) > self.ci95 + other.ci95


@cache
def _student_t(degrees: int) -> float:
    return float(stdtrit(degrees, 0.975))
