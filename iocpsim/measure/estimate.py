"""A mean over independent replications, with its 95% interval."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple


class Estimate(NamedTuple):
    mean: float = math.nan
    ci95: float = math.nan  # the half-width; NaN with one replication

    @classmethod
    def of(cls, samples: Sequence[float]) -> Estimate:
        """Empty if any replication has no value: a mean of the rest would be biased."""
        count = len(samples)
        if count == 1:
            return cls(samples[0])
        if all(sample == samples[0] for sample in samples):
            return cls(samples[0], 0.0)
        mean = math.fsum(samples) / count
        variance = math.fsum((sample - mean) ** 2 for sample in samples) / (count - 1)
        return cls(mean, _student_t(count - 1) * math.sqrt(variance / count))

    @property
    def known(self) -> bool:
        return not math.isnan(self.mean)

    def differs_from(self, other: Estimate) -> bool:
        """Whether the two intervals are apart."""
        return abs(self.mean - other.mean) > self.ci95 + other.ci95


@cache
def _student_t(degrees: int) -> float:
    from scipy.special import stdtrit  # slow to import, and workers never need it

    return float(stdtrit(degrees, 0.975))
