"""The keys of pauses, a CPU quota and background work."""

# mypy: disable-error-code="assignment, arg-type"

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from iocpsim.scenario import limits
from iocpsim.scenario.model.interruptions import Background, Pauses, Quota
from iocpsim.scenario.problems import Refusal, shown
from iocpsim.scenario.units import parse_number

from .fields import PositiveDuration, Section, Text, parsed, under, word
from .steps import Step, compiled
from .times import Time

_SMALLEST_QUOTA = 0.001
OR_OFF = BeforeValidator(lambda value: None if word(value) == "off" or value is False else value)


def _passes(time: Time) -> Time:
    if not time.compiled().moments.mean:
        raise ValueError("is no time at all; expected more than 0, as in `every: 2s`")
    return time


Every = Annotated[Time, AfterValidator(_passes)]


class PausesSpec(Section):
    """Every thread stops, as for a garbage collection."""

    every: Every = Field(
        description="The time from the start of one pause to the start of the next."
    )
    length: Time = Field(alias="for", description="How long a pause lasts.")

    @model_validator(mode="after")
    def _leaves_time_to_run(self) -> Self:
        if (pauses := self.compiled()) and pauses.share >= 1:
            raise Refusal(("for",), "must be shorter than `every`, or no thread would ever run")
        return self

    def compiled(self) -> Pauses | None:
        length = self.length.compiled()
        return Pauses(self.every.compiled(), length) if length.moments.mean else None


def _cpus(value: object) -> float:
    """Kubernetes writes 1.5 as 1500m."""
    if "%" in word(value):
        raise ValueError(f"{shown(value)} is ambiguous: give a number of CPUs, such as 1.5")
    thousandths = word(value).removesuffix("m") if word(value).endswith("m") else None
    cpus = parse_number(thousandths) / 1000 if thousandths else parse_number(value)
    if not _SMALLEST_QUOTA <= cpus <= limits.CPUS:
        raise ValueError(
            f"{shown(value)} is outside the limits of {_SMALLEST_QUOTA} to {limits.CPUS:,} CPUs"
        )
    return cpus


class QuotaSpec(Section):
    """A container's limit. A bare number is its CPUs."""

    cpus: Annotated[float, parsed(_cpus)] = Field(
        description="The CPUs' worth of time that the server may use, such as 1.5 or 1500m."
    )
    period: PositiveDuration = Field(
        "100ms",
        description="The period in which that time may be spent. Once it is spent, every thread "
        "stops until the next period.",
    )

    @classmethod
    def expand(cls, value: object) -> object:
        return value if isinstance(value, dict) else {"cpus": value}

    def compiled(self) -> Quota:
        return Quota(self.cpus, self.period)


class BackgroundSpec(Section):
    """Work that takes threads, CPUs and slots, but is in no latency or throughput."""

    every: Every = Field(description="The time from one start of the job to the next.")
    steps: list[Step] = Field(
        min_length=1, description="The job's steps, which are like a request's."
    )
    pool: Annotated[Text | None, under("pools")] = Field(
        None, description="The pool at which the job starts. By default it is the first."
    )

    def compiled(self, first_pool: str) -> Background:
        return Background(self.every.compiled(), compiled(self.steps), self.pool or first_pool)
