"""One simulated server, with its load and how long to run it."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple

from .interruptions import Background, Pauses, Quota
from .pools import Pool
from .shortcuts import ALL, SIMULATED, Shortcut, holding_for
from .sources import Kind, Source
from .steps import Steps, can_time_out
from .times import Time

AUTO_BUDGET = 1_000_000


@dataclass(frozen=True)
class Hardware:
    shortcuts = ALL

    cpus: Annotated[int, ALL]
    quantum: Annotated[int, ALL]
    context_switch: Annotated[int, ALL]  # exact values are given as for free switches
    timer_tick: Annotated[int, ALL]
    shared_cache: Annotated[int, ALL]
    memory_speed: Annotated[float, ALL]
    cache_refill: Annotated[int, SIMULATED] = 0
    working_set: Annotated[int, SIMULATED & ~Shortcut.CAPACITY] = 0  # a backlog wakes more threads
    wake_boost: Annotated[int, SIMULATED] = 0
    pauses: Annotated[Pauses | None, ALL] = None
    quota: Annotated[Quota | None, ALL] = None

    @property
    def processors(self) -> int:
        """As .NET counts them."""
        return min(self.cpus, math.ceil(self.quota.cpus)) if self.quota else self.cpus

    @property
    def has_caches(self) -> bool:
        return bool(self.cache_refill or self.working_set)


@dataclass(frozen=True)
class Slots:
    """A lock or a connection pool."""

    shortcuts = ALL

    slots: Annotated[int, ALL]
    fair: Annotated[bool, ALL]
    spin: Annotated[int, ALL]
    per_connection: Annotated[bool, ALL] = False


@dataclass(frozen=True)
class Admission:
    shortcuts = ALL

    max_queue: Annotated[int | None, Shortcut.BOUNDS] = None
    max_in_flight: Annotated[int | None, Shortcut.BOUNDS] = None
    max_wait: Annotated[int | None, Shortcut.BOUNDS] = None

    def __bool__(self) -> bool:
        return bool(self.max_queue or self.max_in_flight or self.max_wait)


class RunOptions(NamedTuple):
    """None stands for `auto`."""

    warmup: int | None
    duration: int | None
    requests: int | None
    replications: int
    seed: int
    precision: float
    budget: int | None
    may_add_replications: bool = False
    most_events: int | None = None  # after which a trial is given up; no scenario sets it


class Written(NamedTuple):
    """What a model was compiled from. Only `scenario/read` looks at it, to change a key."""

    data: dict[str, Any]
    checked: Any  # its sections, with their defaults
    logs: Any  # as they were read


@dataclass(frozen=True)
class Model:
    """Two scenarios that mean the same have equal models."""

    shortcuts = ALL

    machine: Annotated[Hardware, ALL]
    pools: Annotated[tuple[Pool, ...], ALL]
    sources: Annotated[tuple[Source, ...], ALL]
    resources: Annotated[frozendict[str, Slots], ALL]
    admission: Annotated[Admission, ALL]
    background: Annotated[frozendict[str, Background], ALL]
    goals: Annotated[frozendict[str, float], ALL]
    run: Annotated[RunOptions, ALL]
    written: Written = field(compare=False, repr=False)

    @property
    def load(self) -> Source:
        """The source whose requests are measured."""
        return self.sources[0]

    @property
    def kinds(self) -> frozendict[str, Kind]:
        return self.load.kinds

    @property
    def timed_warmup(self) -> int:
        """Requests of a timed load that arrive before this are in no figure."""
        return self.run.warmup or 0 if self.load.timed else 0

    @property
    def front(self) -> Pool:
        """The pool at which requests arrive."""
        return self.pools[0]

    @property
    def routines(self) -> list[tuple[Steps, str]]:
        """The steps of each kind of work that can come, with the pool at which it starts."""
        kinds = (kind for kind in self.kinds.values() if kind.share or self.load.script)
        jobs = [(job.steps, job.pool) for job in self.background.values()]
        return [(kind.steps, self.front.name) for kind in kinds] + jobs

    @property
    def connections(self) -> int:
        """0 if each request has a new one."""
        return self.load.connections or self.load.clients

    @property
    def tells_connections_apart(self) -> bool:
        strands = any(each.per_connection for each in self.resources.values())
        return strands or any(pool.copies > 1 for pool in self.pools)

    @property
    def beats(self) -> list[Time]:
        """The times between the pauses, and between the starts of each background job."""
        return [each.every for each in (self.machine.pauses, *self.background.values()) if each]

    def pool(self, name: str) -> Pool:
        return next(pool for pool in self.pools if pool.name == name)

    @property
    def sheds(self) -> bool:
        """Whether a request can end unanswered, so that latency alone no longer judges a server."""
        return bool(self.admission) or self.load.gives_up or self.has_step_timeouts

    @cached_property
    def has_step_timeouts(self) -> bool:
        return any(can_time_out(kind.steps) for kind in self.kinds.values())

    @property
    def most_in_flight(self) -> float:
        """The requests that it can ever have at once."""
        load = self.load
        sent = math.inf if load.flows else len(load.script) + sum(s.burst for s in load.stretches)
        clients = math.inf if load.gives_up else load.clients or sent
        return min(self.admission.max_in_flight or math.inf, clients)

    def allows(self, shortcut: Shortcut) -> bool:
        return shortcut in self._holding

    @cached_property
    def _holding(self) -> Shortcut:
        return holding_for(self)

    def within(self, most_events: int | None) -> Model:
        return replace(self, run=self.run._replace(most_events=most_events))

    def measuring(self, requests: int) -> dict[str, object]:
        """The changes that make a steady run this long. A timed one has its own length."""
        return {} if self.load.timed else {"run.duration": "auto", "run.requests": requests}
