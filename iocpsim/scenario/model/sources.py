"""Where requests come from: when they are sent, what they do, and when their clients give up."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

from .log import Log
from .shortcuts import ALL, SIMULATED, Shortcut
from .steps import Steps
from .times import Constant, Time

NO_TIME = Constant(0)


@dataclass(frozen=True)
class Kind:
    """One kind of request in a mix."""

    shortcuts = ALL

    share: Annotated[float, ALL]
    steps: Annotated[Steps, ALL]


class Arrival(NamedTuple):
    at: int
    kind: str | None  # or it is drawn


class Stretch(NamedTuple):
    """A phase placed in time. Rates are per second."""

    start: int
    length: int
    first_rate: float = 0
    last_rate: float = 0
    burst: int = 0
    first_clients: int = 0
    last_clients: int = 0

    @property
    def requests(self) -> float:
        return self.burst + (self.first_rate + self.last_rate) / 2 * self.length / 1e9

    @property
    def flows(self) -> bool:
        return self.requests > self.burst or bool(self.first_clients or self.last_clients)


@dataclass(frozen=True)
class Source:
    shortcuts = ALL

    kinds: Annotated[frozendict[str, Kind], ALL]
    saturated: Annotated[bool, ALL] = False
    rate: Annotated[float, ALL] = 0  # if it never changes
    even: Annotated[bool, SIMULATED] = False  # or else arrivals are Poisson
    clients: Annotated[int, ALL] = 0  # the most that there are at once
    think: Annotated[Time, ALL] = NO_TIME
    #: 0 if each client has one, or else each request. A probe's clients would each have their own.
    connections: Annotated[int, Shortcut.BOUNDS | Shortcut.CONTROLS] = 0
    stretches: Annotated[tuple[Stretch, ...], Shortcut.BOUNDS] = ()
    script: tuple[Arrival, ...] = ()  # in the order of time
    log: Annotated[Log | None, Shortcut.BOUNDS] = None  # then one stretch has its mean rate
    timeout: Annotated[int | None, ALL] = None
    gives_up: Annotated[bool, Shortcut.BOUNDS] = False  # at the timeout, or on being rejected
    retries: Annotated[int, Shortcut.BOUNDS] = 0
    backoff: Annotated[Time, Shortcut.BOUNDS] = NO_TIME
    retry_budget: Annotated[float, Shortcut.BOUNDS] = math.inf

    @property
    def timed(self) -> bool:
        """Whether this is a story with a start and an end, rather than a steady state."""
        return bool(self.stretches or self.script)

    @property
    def steady_rate(self) -> float:
        return 0 if self.timed else self.rate

    @property
    def closed(self) -> bool:
        """Whether it sends more as the server answers sooner."""
        return self.saturated or bool(self.clients)

    @property
    def flows(self) -> bool:
        """Whether it is more than single requests and bursts."""
        return not self.timed or any(each.flows for each in self.stretches)

    @property
    def is_a_crowd(self) -> bool:
        """So many thinking clients that between them they send as if at random."""
        return self.clients >= 1000 and self.think.moments.mean > 0

    @cached_property
    def end(self) -> int:
        """When a timed load stops sending."""
        return self.script[-1].at if self.script else sum(each.length for each in self.stretches)

    @cached_property
    def on_until(self) -> int | None:
        """When a timed load's last flow stops. None if it ends with single requests or a burst."""
        last = [stretch for stretch in self.stretches if stretch.flows or stretch.burst][-1:]
        return next((each.start + each.length for each in last if each.length), None)
