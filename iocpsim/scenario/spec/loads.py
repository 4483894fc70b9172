"""How requests arrive."""

# mypy: disable-error-code="assignment"

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Annotated, Any, ClassVar

from pydantic import Field, model_validator

from iocpsim.scenario import limits
from iocpsim.scenario.model import sources
from iocpsim.scenario.model.log import Log
from iocpsim.scenario.model.sources import Stretch
from iocpsim.scenario.problems import Refusal, shown, suggest
from iocpsim.scenario.units import parse_count, parse_number, parse_rate

from .fields import (
    Duration,
    OneOf,
    PositiveDuration,
    Rate,
    Section,
    Text,
    choice,
    count,
    parsed,
    share,
    word,
)
from .log import LogSpec
from .times import Time


class Arrival(Section):
    """One scripted request."""

    at: Duration
    kind: Text | None = None

    @classmethod
    def expand(cls, value: object) -> object:
        return value if isinstance(value, dict) else {"at": value}


def _rate_or_clients(value: object) -> float:
    """A count is an int, which the load then tells from a rate."""
    plain = isinstance(value, int) or word(value).isdecimal()
    return parse_count(value, 0, limits.CLIENTS) if plain else parse_rate(value)


class Phase(OneOf):
    """A stretch of a load that changes over time."""

    FORMS: ClassVar = dict.fromkeys(("rate", "clients", "ramp_to"), ("for", "params")) | {
        "burst": ()
    }

    rate: Rate | None = Field(None, description="Requests arrive at this rate.")
    clients: Annotated[int, count(0, limits.CLIENTS)] | None = Field(
        None, description="This many clients send requests."
    )
    ramp_to: Annotated[float, parsed(_rate_or_clients)] | None = Field(
        None,
        description="The rate, or the number of clients, moves evenly from its last value to this "
        "one.",
    )
    burst: Annotated[int, count(1, limits.CLIENTS)] | None = Field(
        None, description="This many requests arrive at one instant."
    )
    length: PositiveDuration | None = Field(
        None, alias="for", description="How long the phase lasts."
    )
    params: dict[str, Any] | None = Field(
        None,
        description="Other values of `params`, for the steps that start in this phase. Only times "
        "can change.",
    )

    @model_validator(mode="after")
    def _has_a_length(self) -> Phase:
        if not self.burst and not self.length:
            raise ValueError("needs `for`, the length of the phase, such as `for: 5s`")
        return self


def _scale(value: object) -> float:
    factor = parse_number(word(value).removesuffix("x") or value)
    if not 1 / limits.SCALE <= factor <= limits.SCALE:
        raise ValueError(
            f"{shown(value)} is outside the limits of {1 / limits.SCALE} to {limits.SCALE:,}"
        )
    return factor


_OF_ANY_SENDER = ("scale", "timeout", "retries", "backoff", "retry_budget")


class Load(OneOf):
    """`saturated`, or a mapping with one of `rate`, `clients`, `phases`, `arrivals` and `log`."""

    FORMS: ClassVar = {
        "saturated": ("timeout",),
        "rate": ("for", "spacing", "connections", *_OF_ANY_SENDER),
        "clients": ("think", "for", *_OF_ANY_SENDER),
        "phases": ("think", "spacing", "connections", *_OF_ANY_SENDER),
        "arrivals": ("connections", *_OF_ANY_SENDER),
        "log": ("connections", *_OF_ANY_SENDER),
    }

    saturated: bool | None = Field(
        None,
        description="Another request is always waiting. Write it as `load: saturated`. Latency "
        "then starts when a thread takes the request.",
    )
    rate: Rate | None = Field(
        None,
        description="Requests arrive at random at this average rate, whether or not the server "
        "keeps up.",
    )
    clients: Annotated[int, count(1, limits.CLIENTS)] | None = Field(
        None,
        description="This many clients each send a request, wait for the answer, think, and send "
        "again.",
    )
    think: Time = Field(
        0, description="How long a client waits between an answer and its next request."
    )
    phases: Annotated[list[Phase], Field(min_length=1)] | None = Field(
        None, description="A load that changes over time, as a list of phases."
    )
    arrivals: Annotated[list[Arrival], Field(min_length=1)] | None = Field(
        None, description="The exact time of each request, as in `[0, 1ms, {at: 2ms, kind: long}]`."
    )
    log: LogSpec | None = Field(None, description="The requests of an access log.")
    scale: Annotated[float, parsed(_scale)] = Field(
        1, description="Multiplies the requests, or the clients."
    )
    length: PositiveDuration | None = Field(
        None, alias="for", description="The server starts cold, and the load stops after this long."
    )
    timeout: PositiveDuration | None = Field(
        None,
        description="A request that takes longer than this counts as failed. Without `retries`, "
        "its client still waits for it.",
    )
    spacing: Annotated[str, choice("poisson", "even")] = Field(
        "poisson", description="With `even`, requests come at equal intervals, and not at random."
    )
    connections: Annotated[int, count(1, limits.CLIENTS)] | None = Field(
        None, description="Each request comes on one of this many connections, chosen at random."
    )
    retries: Annotated[int, count(0, limits.RETRIES)] | None = Field(
        None,
        description="A client gives up at the timeout or on a rejection, and tries again this "
        "many times. With 0, it only gives up.",
    )
    backoff: Time = Field(
        0,
        description="How long a client waits before its first retry. The wait doubles for each "
        "later one.",
    )
    retry_budget: Annotated[float, parsed(share)] | None = Field(
        None,
        description="The most retries that all clients may make, as a share of first attempts, "
        "such as `10%`.",
    )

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
        if self.phases and not any(each.flows or each.burst for each in self._stretches()):
            raise Refusal(("phases",), "send no requests; give one a rate above 0")
        return self

    @model_validator(mode="after")
    def _scales_within_the_limits(self) -> Load:
        counts = [max(each.last_clients, each.burst) for each in self._stretches()]
        most = max(*counts, self._times(self.clients or 0), self._times(len(self.arrivals or ())))
        if most > limits.CLIENTS:
            raise Refusal(
                ("scale",), f"makes {most:,} clients or requests; the limit is {limits.CLIENTS:,}"
            )
        return self

    @model_validator(mode="after")
    def _has_what_retries_need(self) -> Load:
        if self.retries is not None and not self.timeout:
            raise Refusal(("retries",), "needs `timeout`, after which a client gives up")
        for key in self.given().keys() & {"backoff", "retry_budget"}:
            if self.retries is None and self.given()[key] is not None:
                raise Refusal((key,), "needs `retries`")
        return self

    @model_validator(mode="after")
    def _is_open_or_closed(self) -> Load:
        closed = self._has_phases_of_clients
        for index, phase in enumerate(self.phases or ()):
            counts = phase.form == "clients" or isinstance(phase.ramp_to, int)
            if counts != closed and phase.ramp_to != 0:
                advice = (
                    "write a rate with its unit, as in 2000/s" if counts else "keep to one of them"
                )
                raise Refusal(("phases", index, phase.form), f"mixes rates and clients: {advice}")
        misfits = self.given().keys() & ({"spacing", "connections"} if closed else {"think"})
        for key in sorted(misfits) if self.phases else ():
            raise Refusal((key,), f"does not go with phases of {'clients' if closed else 'rates'}")
        return self

    @cached_property
    def _has_phases_of_clients(self) -> bool:
        sending = (phase for phase in self.phases or () if phase.ramp_to != 0)
        return any(p.form == "clients" or isinstance(p.ramp_to, int) for p in islice(sending, 1))

    def compiled(self, kinds: frozendict[str, sources.Kind], log: Log | None) -> sources.Source:
        stretches = tuple(self._stretches())
        rates = {rate for each in stretches for rate in (each.first_rate, each.last_rate)}
        flat = len(stretches) == len(rates) == 1 and not stretches[0].burst
        clients = self._times(self.clients or 0)
        if log:
            stretches = (Stretch(0, log.length, log.mean_rate, log.mean_rate),)
        return sources.Source(
            kinds,
            saturated=bool(self.saturated),
            rate=rates.pop() if flat else self.scale * (self.rate or 0),
            even=self.spacing == "even",
            clients=max((each.last_clients for each in stretches), default=clients),
            think=self.think.compiled(),
            connections=self.connections or 0,
            stretches=stretches,
            script=tuple(self._script()),
            log=log,
            timeout=self.timeout,
            gives_up=self.retries is not None,
            retries=self.retries or 0,
            backoff=self.backoff.compiled(),
            retry_budget=math.inf if self.retry_budget is None else self.retry_budget,
        )

    @property
    def timed(self) -> bool:
        return bool(self.length or self.phases or self.arrivals or self.log)

    def _times(self, many: float) -> int:
        """A count, scaled. What there was any of stays."""
        return max(round(self.scale * many), many > 0)

    def _script(self) -> Iterator[sources.Arrival]:
        """Scaled, its requests are evenly spaced along the list, and so keep its shape in time."""
        given = sorted(self.arrivals or (), key=lambda arrival: arrival.at)
        count = self._times(len(given))
        for number in range(count):
            index, part = divmod(number * (len(given) - 1), count - 1 or 1)
            at = given[index].at
            at += part and (given[index + 1].at - at) * part // (count - 1)
            yield sources.Arrival(at, given[number * len(given) // count].kind)

    def _stretches(self) -> Iterator[Stretch]:
        if self.length:
            rate, clients = self.scale * (self.rate or 0), self._times(self.clients or 0)
            yield Stretch(0, self.length, rate, rate, 0, clients, clients)
        start, level = 0, 0.0
        for phase in self.phases or ():
            given = phase.rate if phase.clients is None else phase.clients
            first = level if given is None else given
            level, length = first if phase.ramp_to is None else phase.ramp_to, phase.length or 0
            if self._has_phases_of_clients:
                yield Stretch(start, length, 0, 0, 0, self._times(first), self._times(level))
            else:
                rates = self.scale * first, self.scale * level
                yield Stretch(start, length, *rates, self._times(phase.burst or 0))
            start += length
