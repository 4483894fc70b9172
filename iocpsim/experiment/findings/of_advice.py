"""Findings about what to change."""

from dataclasses import dataclass
from typing import Any

from .parts import Case, Finding, Goal, Interval, Load


@dataclass(frozen=True)
class StepName:
    kind: str
    number: str
    form: str  # its key, such as `block`
    mean: float | None = None


@dataclass(frozen=True)
class Action:
    """One thing to do. `what` is a key of the scenario, or a word such as `async`."""

    kind: str  # as advice.json has it
    what: str
    before: float | None = None
    after: float | None = None
    owners: tuple[str, ...] = ()  # pools, or a resource; for `cpus`, the pools that grow with them
    policy: str = ""
    steps: tuple[StepName, ...] = ()
    is_copied: bool = False  # so that its numbers are those of each copy of the pool
    other: int = 0  # of .NET Framework's two minimums, the one that stays


#: One action, or a pair.
type Actions = tuple[Action, ...]


@dataclass(frozen=True)
class Change:
    actions: Actions
    set: frozendict[str, Any]
    after: Interval
    meets_goals: bool | None
    figures: frozendict[str, float]  # other columns that bear on it
    can_deadlock: bool  # as today's server can
    removes_a_risk: bool
    suffices: bool


@dataclass(frozen=True)
class Headroom:
    """The most load that was tried and met `goals`."""

    factor: float
    load: Load
    goals: tuple[Goal, ...]
    are_the_users: bool
    is_the_edge: bool  # or else more was not tried


@dataclass(frozen=True)
class Advice(Finding):
    metric: str
    before: float | None
    figures: frozendict[str, float]  # today's
    is_sound: bool  # so that nothing needs to change
    case: Case = ()  # of today's server, among the points
    settings_suffice: bool = False
    columns: tuple[str, ...] = ()  # that bear on the changes
    changes: tuple[Change, ...] = ()  # that surely help, with the recommended one first
    no_help: tuple[Actions, ...] = ()
    worse: tuple[Actions, ...] = ()
    unsettled: tuple[Actions, ...] = ()  # there was no time to try them, or to be sure
    headroom: Headroom | None = None
    danger: str = ""  # that today's server is in


@dataclass(frozen=True)
class TimeSlice(Finding):
    """The recommended change gains much less with the time slice of Windows Server."""

    metric: str
    quantum: float
    before: float
    after: float


@dataclass(frozen=True)
class Spent:
    state: str  # as `trace.journeys.Doing` has it
    what: str
    share: float


@dataclass(frozen=True)
class TimeSpent(Finding):
    """Where requests' time went, the largest part first."""

    slowest: float | None  # the share of requests, if not all
    kind: str
    parts: tuple[Spent, ...]
    wait: Spent | None  # the largest that is a wait for a thread, a CPU or a slot
    holders: Spent | None  # what those who had that were mostly doing
    held_back: bool  # whether the concurrency value kept idle threads from those in the queue
    cpu_busy: float
    commonest: tuple[str, float] | None  # a kind with more than its share of those requests
    is_at_the_worst: bool = False  # of a timed load, and so not true of the whole of it
