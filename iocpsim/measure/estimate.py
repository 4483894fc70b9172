"""A mean over independent replications, with its 95% interval."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import repeat
from typing import NamedTuple

#: By Markov's inequality, chance makes an amount this many times too large once in as many tries.
FAR_OVER = 20


class Estimate(NamedTuple):
    mean: float = math.nan
    low: float = math.nan  # both ends are NaN with one replication
    high: float = math.nan

    @classmethod
    def around(cls, mean: float, half_width: float = 0) -> Estimate:
        return cls(mean, mean - half_width, mean + half_width)

    @classmethod
    def of(cls, samples: Sequence[float], weights: Sequence[float] | None = None) -> Estimate:
        """Empty if a replication with any weight has no value: the rest would be biased."""
        pairs = [(x, w) for x, w in zip(samples, weights or repeat(1.0), strict=False) if w]
        if len(pairs) < 2:
            return cls(pairs[0][0]) if pairs else cls()
        if all(sample == pairs[0][0] for sample, _ in pairs):
            return cls.around(pairs[0][0])
        count, total = len(pairs), math.fsum(weight for _, weight in pairs)
        mean = math.fsum(sample * weight for sample, weight in pairs) / total
        variance = math.fsum(((x - mean) * w / total) ** 2 for x, w in pairs) * count / (count - 1)
        return cls.around(mean, _student_t(count - 1) * math.sqrt(variance))

    @classmethod
    def of_amounts(
        cls,
        samples: Sequence[float],
        weights: Sequence[float] | None = None,
        most: float = math.inf,
    ) -> Estimate:
        """For what is never negative, and so has a low end however much the replications differ."""
        mean, low, high = cls.of(samples, weights)
        return cls(mean, max(low, mean / FAR_OVER), min(high, max(most, mean)))

    @property
    def known(self) -> bool:
        return not math.isnan(self.mean)

    @property
    def ci95(self) -> float:
        """How far it is to the further end."""
        return max(self.mean - self.low, self.high - self.mean)

    @property
    def sign(self) -> int:
        """1 or -1 if it is surely above or below zero, and otherwise 0."""
        return int(self.low > 0) - int(self.high < 0)

    def reaching(self, low: float, high: float) -> Estimate:
        """With an interval that is at least that wide."""
        return Estimate(self.mean, min(self.low, low), max(self.high, high))

    def differs_from(self, other: Estimate) -> bool:
        """Whether the two intervals are apart."""
        return self.low > other.high or self.high < other.low


@cache
def _student_t(degrees: int) -> float:
    """Its 97.5th percentile, by Newton's method. scipy takes longer to load than many a run."""
    scale = 2 * math.exp(math.lgamma((degrees + 1) / 2) - math.lgamma(degrees / 2))
    angle = 0.0  # whose tangent is t / sqrt(degrees)
    for _ in range(20):
        slope = scale / math.sqrt(math.pi) * math.cos(angle) ** (degrees - 1)
        angle += (0.95 - _within(angle, degrees)) / slope
    return math.sqrt(degrees) * math.tan(angle)


def _within(angle: float, degrees: int) -> float:
    """The chance that t is no further from 0: Abramowitz and Stegun, 26.7.3 and 26.7.4."""
    cosine, is_odd = math.cos(angle), degrees % 2
    total, term = 0.0, cosine if is_odd else 1.0
    for power in range(is_odd, degrees - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return 2 / math.pi * (angle + total) if is_odd else total
