"""How long something takes: a constant or a distribution, in nanoseconds."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist, fmean
from typing import Annotated, Any, NamedTuple

lazy from numpy.random import Generator

from .shortcuts import ALL

_Z99 = NormalDist().inv_cdf(0.99)
_HALVINGS = 40


class Moments(NamedTuple):
    mean: float
    variance: float
    long: float  # the 99th percentile, or the largest possible value


@dataclass(frozen=True)
class Time:
    @property
    def moments(self) -> Moments:
        raise NotImplementedError

    def draw(self, random: Generator, size: int) -> Any:
        """An array of times."""
        raise NotImplementedError

    def during(self, phase: int | None) -> Time:
        return self

    def outcomes(self) -> list[tuple[float, float]]:
        """Times with their chances, the longest first. A curve is cut ever finer in its tail."""
        shares = [0.5**halvings for halvings in range(_HALVINGS, 0, -1)]
        return [(self._exceeded_by(1.4 * share), share) for share in shares]

    def reached_by(self, share: float) -> float:
        """The longest time that at least this share of draws reach."""
        for time, chance in self.outcomes():
            if (share := share - chance) <= 0:
                return time
        return 0

    def _exceeded_by(self, share: float) -> float:
        raise NotImplementedError


@dataclass(frozen=True)
class Constant(Time):
    shortcuts = ALL

    time: Annotated[int, ALL]

    @property
    def moments(self) -> Moments:
        return Moments(self.time, 0, self.time)

    def outcomes(self) -> list[tuple[float, float]]:
        return [(self.time, 1)]


@dataclass(frozen=True)
class Exponential(Time):
    shortcuts = ALL

    mean: Annotated[int, ALL]

    @property
    def moments(self) -> Moments:
        return Moments(self.mean, self.mean**2, self.mean * math.log(100))

    def draw(self, random: Generator, size: int) -> Any:
        return random.exponential(self.mean, size)

    def _exceeded_by(self, share: float) -> float:
        return -self.mean * math.log(share)


@dataclass(frozen=True)
class Uniform(Time):
    shortcuts = ALL

    low: Annotated[int, ALL]
    high: Annotated[int, ALL]

    @property
    def moments(self) -> Moments:
        return Moments((self.low + self.high) / 2, (self.high - self.low) ** 2 / 12, self.high)

    def draw(self, random: Generator, size: int) -> Any:
        return random.uniform(self.low, self.high, size)

    def _exceeded_by(self, share: float) -> float:
        return self.high - share * (self.high - self.low)


@dataclass(frozen=True)
class Lognormal(Time):
    shortcuts = ALL

    median: Annotated[float, ALL]
    sigma: Annotated[float, ALL]  # of its logarithm

    @cached_property
    def moments(self) -> Moments:
        spread = math.exp(self.sigma**2)
        mean, p99 = self.median * math.sqrt(spread), self.median * math.exp(_Z99 * self.sigma)
        return Moments(mean, mean**2 * (spread - 1), round(p99))

    def draw(self, random: Generator, size: int) -> Any:
        return random.lognormal(math.log(self.median), self.sigma, size)

    def _exceeded_by(self, share: float) -> float:
        return self.median * math.exp(-NormalDist().inv_cdf(share) * self.sigma)


@dataclass(frozen=True)
class Samples(Time):
    shortcuts = ALL

    times: Annotated[tuple[int, ...], ALL]
    shares: Annotated[tuple[float, ...] | None, ALL] = None  # if they are not equally likely

    @cached_property
    def moments(self) -> Moments:
        mean = fmean(self.times, self.shares)
        variance = fmean([(time - mean) ** 2 for time in self.times], self.shares)
        return Moments(mean, variance, max(self.times))

    def draw(self, random: Generator, size: int) -> Any:
        return random.choice(self.times, size, p=self.shares)

    def outcomes(self) -> list[tuple[float, float]]:
        shares = self.shares or [1 / len(self.times)] * len(self.times)
        return sorted(zip(self.times, shares, strict=True), reverse=True)


@dataclass(frozen=True)
class ByPhase(Time):
    """A step's time, where the phase that it starts in changes that."""

    usual: Time
    phases: tuple[Time, ...]

    def during(self, phase: int | None) -> Time:
        return self.usual if phase is None else self.phases[phase]
