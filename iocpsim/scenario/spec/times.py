"""A time in a scenario: a constant or a distribution, with its moments in nanoseconds."""

from __future__ import annotations

import math
from functools import cached_property
from statistics import NormalDist, fmean
from typing import Annotated, ClassVar, NamedTuple

from pydantic import Field, model_validator

from iocpsim.scenario.problems import Refusal

from .fields import Duration, OneOf, PositiveDuration, Section

_Z99 = NormalDist().inv_cdf(0.99)
_WIDEST_LOGNORMAL = 10_000


class Moments(NamedTuple):
    mean: float
    variance: float
    long: float  # the 99th percentile, or the largest possible value


class Lognormal(Section):
    p50: PositiveDuration
    p99: PositiveDuration

    @model_validator(mode="after")
    def _ordered(self) -> Lognormal:
        if not self.p50 <= self.p99 <= self.p50 * _WIDEST_LOGNORMAL:
            raise Refusal(("p99",), f"must be from 1 to {_WIDEST_LOGNORMAL:,} times p50")
        return self

    @property
    def sigma(self) -> float:
        return math.log(self.p99 / self.p50) / _Z99


class Time(OneOf):
    """A constant such as 100us, or a distribution."""

    FORMS: ClassVar = dict.fromkeys(
        ("constant", "exponential", "uniform", "lognormal", "samples"), ()
    )

    constant: Duration | None = None
    exponential: Duration | None = None
    uniform: Annotated[list[Duration], Field(min_length=2, max_length=2)] | None = None
    lognormal: Lognormal | None = None
    samples: Annotated[list[Duration], Field(min_length=1)] | None = None

    @classmethod
    def expand(cls, value: object) -> object:
        return value if isinstance(value, dict) else {"constant": value}

    @model_validator(mode="after")
    def _ordered(self) -> Time:
        if self.uniform and self.uniform[0] > self.uniform[1]:
            raise Refusal(("uniform",), "is the wrong way round; expected [LOW, HIGH]")
        return self

    @cached_property
    def moments(self) -> Moments:
        if mean := self.exponential:
            return Moments(mean, mean**2, mean * math.log(100))
        if self.uniform:
            low, high = self.uniform
            return Moments((low + high) / 2, (high - low) ** 2 / 12, high)
        if self.lognormal:
            spread = math.exp(self.lognormal.sigma**2)
            mean_ns = self.lognormal.p50 * math.sqrt(spread)
            return Moments(mean_ns, mean_ns**2 * (spread - 1), self.lognormal.p99)
        samples = self.samples or [self.constant or 0]
        mean_ns = fmean(samples)
        return Moments(mean_ns, fmean((x - mean_ns) ** 2 for x in samples), max(samples))
