"""How requests arrive."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, ClassVar, NamedTuple

from pydantic import Field, model_validator

from .. import limits
from ..problems import Refusal, shown, suggest
from .fields import Duration, OneOf, PositiveDuration, Rate, Section, Text, count, word
from .times import Time


class Arrival(Section):
    """One scripted request."""

    at: Duration
    kind: Text | None = None

    @classmethod
    def expand(cls, value: object) -> object:
        return value if isinstance(value, dict) else {"at": value}


class Phase(OneOf):
    """A stretch of a load that changes over time."""

    FORMS: ClassVar = {"rate": ("for",), "ramp_to": ("for",), "burst": ()}

    rate: Rate | None = Field(None, description="Poisson arrivals at this rate.")
    ramp_to: Rate | None = Field(None, description="Move evenly from the last rate to this one.")
    burst: Annotated[int, count(1, limits.CLIENTS)] | None = Field(
        None, description="This many requests at one instant."
    )
    length: PositiveDuration | None = Field(None, alias="for")

    @model_validator(mode="after")
    def _has_a_length(self) -> Phase:
        if not self.burst and not self.length:
            raise ValueError("needs `for`, the length of the phase, such as `for: 5s`")
        return self


class Stretch(NamedTuple):
    """A phase placed in time. Rates are per second."""

    start: int
    length: int
    first_rate: float
    last_rate: float
    burst: int

    @property
    def requests(self) -> float:
        return self.burst + (self.first_rate + self.last_rate) / 2 * self.length / 1e9


class Load(OneOf):
    """`saturated`, or a mapping with one of `rate`, `clients`, `phases` and `arrivals`."""

    FORMS: ClassVar = {
        "saturated": ("timeout",),
        "rate": ("for", "timeout"),
        "clients": ("think", "for", "timeout"),
        "phases": ("timeout",),
        "arrivals": ("timeout",),
    }

    saturated: bool | None = None
    rate: Rate | None = Field(None, description="Poisson arrivals, such as 24000/s.")
    clients: Annotated[int, count(1, limits.CLIENTS)] | None = Field(
        None, description="Each sends, awaits its answer, thinks and repeats."
    )
    think: Time = Field(0)  # type: ignore[assignment]
    phases: Annotated[list[Phase], Field(min_length=1)] | None = None
    arrivals: Annotated[list[Arrival], Field(min_length=1)] | None = None
    length: PositiveDuration | None = Field(
        None, alias="for", description="Start cold, and stop sending after this long."
    )
    timeout: PositiveDuration | None = Field(None, description="Count requests slower than this.")

    @classmethod
    def expand(cls, value: object) -> object:
        if word(value) == "saturated":
            return {"saturated": True}
        if isinstance(value, dict):
            return value
        forms = ("saturated", "{rate: 1000/s}", "{clients: 100}")
        raise ValueError(f"{shown(value)} is not a load; {suggest(value, forms)}")

    @model_validator(mode="after")
    def _sends_something(self) -> Load:
        if self.rate == 0 or self.saturated is False:
            raise Refusal((self.form,), "sends no requests")
        if self.phases and not any(stretch.requests for stretch in self.stretches()):
            raise Refusal(("phases",), "send no requests; give one a rate above 0")
        return self

    @property
    def timed(self) -> bool:
        """Whether this is a story with a start and an end, rather than a steady state."""
        return bool(self.length or self.phases or self.arrivals)

    @cached_property
    def end(self) -> int:
        """When a timed load stops sending."""
        if self.arrivals:
            return max(arrival.at for arrival in self.arrivals)
        return self.length or sum(stretch.length for stretch in self.stretches())

    @cached_property
    def on_until(self) -> int | None:
        """When a timed load's last flow stops. None if it ends with single requests or a burst."""
        last = [stretch for stretch in self.stretches() if stretch.requests][-1:]
        return self.length or next((s.start + s.length for s in last if s.length), None)

    def stretches(self) -> Iterator[Stretch]:
        if self.rate and self.length:
            yield Stretch(0, self.length, self.rate, self.rate, 0)
        start, rate = 0, 0.0
        for phase in self.phases or ():
            first = rate if phase.rate is None else phase.rate
            rate = first if phase.ramp_to is None else phase.ramp_to
            yield Stretch(start, phase.length or 0, first, rate, phase.burst or 0)
            start += phase.length or 0
