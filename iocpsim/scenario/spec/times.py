"""A time in a scenario: a constant or a distribution."""

import math
from functools import cached_property
from statistics import NormalDist
from typing import Annotated, ClassVar

from pydantic import Field, model_validator

from iocpsim.scenario.model import times
from iocpsim.scenario.problems import Refusal

from .fields import Duration, Number, OneOf, PositiveDuration, Section

_WIDEST_LOGNORMAL = 10_000
#: How many standard deviations each percentile lies above the median.
_Z = {f"p{n}": NormalDist().inv_cdf(float(f"0.{n}")) for n in (50, 75, 90, 95, 99, 999)}


class Lognormal(Section):
    """Any two of the mean and the percentiles."""

    mean: PositiveDuration | None = None
    p50: PositiveDuration | None = None
    p75: PositiveDuration | None = None
    p90: PositiveDuration | None = None
    p95: PositiveDuration | None = None
    p99: PositiveDuration | None = None
    p999: PositiveDuration | None = None

    @model_validator(mode="after")
    def _has_a_solution(self) -> Lognormal:
        if len(self._given) != 2:
            names = ", ".join(f"`{name}`" for name in self.key_names())
            raise ValueError(f"needs exactly two of {names}; found {len(self._given)}")
        (first, _), (second, _) = self._given
        if 0 <= self.sigma <= math.log(_WIDEST_LOGNORMAL) / _Z["p99"] + 1e-12:
            return self
        if self.sigma > 0:
            why = f"makes p99 more than the limit of {_WIDEST_LOGNORMAL:,} times p50"
        elif first != "mean":
            why = f"must be at least {first}"
        else:
            most = f"{math.exp(_Z[second] ** 2 / 2):.3g} times " * (second != "p50")
            why = f"is at most {most}the mean in any lognormal; for this shape, use `samples`"
        raise Refusal((second,), why)

    @property
    def _given(self) -> list[tuple[str, int]]:
        return [(name, time) for name in self.key_names() if (time := getattr(self, name))]

    @cached_property
    def sigma(self) -> float:
        """Of its logarithm. Where a mean and a percentile allow two shapes, the narrower."""
        (first, low), (second, high) = self._given
        spread, z = math.log(high / low), _Z[second]
        if first != "mean":
            return spread / (z - _Z[first])
        root = math.sqrt(z**2 - 2 * spread) if z**2 >= 2 * spread else math.nan
        return z - root if spread >= 0 else z + root

    @cached_property
    def median(self) -> float:
        name, time = self._given[-1]
        return self.p50 or time / math.exp(_Z[name] * self.sigma)


class Time(OneOf):
    """A constant such as 100us, or a distribution."""

    FORMS: ClassVar = dict.fromkeys(("constant", "exponential", "uniform", "lognormal"), ()) | {
        "samples": ("weights", "minus")
    }

    constant: Duration | None = Field(
        None, description="Always this time. A bare time, such as `2ms`, is the same."
    )
    exponential: Duration | None = Field(
        None,
        description="Random times with this mean. It is a safe guess if you know only the mean.",
    )
    uniform: Annotated[list[Duration], Field(min_length=2, max_length=2)] | None = Field(
        None, description="Random times from `[LOW, HIGH]`, all equally likely."
    )
    lognormal: Lognormal | None = Field(
        None,
        description="Random times with a long tail. Give any two of `mean`, `p50`, `p75`, `p90`, "
        "`p95`, `p99` and `p999`.",
    )
    samples: Annotated[list[Duration], Field(min_length=1)] | None = Field(
        None, description="Times that are drawn from this list, or from a column of a file."
    )
    weights: list[Number] | None = Field(None, description="How often each of `samples` occurs.")
    minus: Duration = Field(0, description="A time to take off each of `samples`, down to 0.")

    @classmethod
    def expand(cls, value: object) -> object:
        return value if isinstance(value, dict) else {"constant": value}

    @model_validator(mode="after")
    def _ordered(self) -> Time:
        if self.uniform and self.uniform[0] > self.uniform[1]:
            raise Refusal(("uniform",), "is the wrong way round; expected [LOW, HIGH]")
        if self.weights is not None and not (
            len(self.weights) == len(self.samples or ()) and any(self.weights)
        ):
            raise Refusal(("weights",), "needs a number for each sample, and not all 0")
        return self

    def compiled(self) -> times.Time:
        if self.exponential:
            return times.Exponential(self.exponential)
        if self.uniform:
            return times.Uniform(*self.uniform)
        if self.lognormal:
            return times.Lognormal(self.lognormal.median, self.lognormal.sigma)
        samples = tuple(max(0, each - self.minus) for each in self.samples or ())
        if samples and self.weights:
            total = sum(self.weights)
            return times.Samples(samples, tuple(w / total for w in self.weights))
        if samples:
            return times.Samples(samples)
        return times.Constant(self.constant or 0)
