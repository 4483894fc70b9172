"""The answers of `size`."""

from dataclasses import dataclass, field

from .parts import Finding, Goal, GoalResult, Interval


@dataclass(frozen=True)
class Tried:
    value: float
    concurrency: int | None
    status: str
    replications: int
    estimate: Interval | None  # of the answer's column
    goals: tuple[GoalResult, ...] = ()
    meets: bool | None = None
    failed: float = 0
    queued: Interval | None = None
    of_the_best: float | None = None
    deadlocks_after: float | None = None  # by chance, if that is under a year
    obstacle: str = ""


@dataclass(frozen=True)
class Shortage:
    """The load keeps more of something busy than there is."""

    name: str
    units: str
    needed: float
    available: float


@dataclass(frozen=True)
class OutOfReach:
    """Even with no queueing, a figure is no better than `best`."""

    goal: Goal
    best: float
    limit: str  # for a throughput: what allows no more, unless that is the load itself


@dataclass(frozen=True)
class Unsafe:
    danger: str


type RuledOut = Shortage | OutOfReach | Unsafe


@dataclass(frozen=True)
class Answer(Finding):
    label: str
    key: str
    value: float | None
    goals: tuple[Goal, ...]
    column: str
    threshold: float  # the aim, in that column
    trials: tuple[Tried, ...]
    requests_simulated: int
    ruled_out: RuledOut | None
    nearest: Tried | None  # the best that was found, if nothing meets the aim
    fullest: tuple[tuple[str, float], ...]  # there, or at the answer
    risks: tuple[Finding, ...]
    trusted: bool = field(default=True, kw_only=True)  # or the model itself is in doubt


@dataclass(frozen=True)
class PoolAnswer(Answer):
    pool: str
    policy: str
    is_a_minimum: bool
    is_the_default: bool
    usual: int | None  # the concurrency value, if the pool has a use for one
    near_best: float | None  # the share of the best that it aimed at, for want of goals
    failures_first: bool  # whether pools were ranked by their failures before their speed
    from_cold: bool
    found: Tried | None
    one_fewer: Tried | None
    rules: frozendict[str, Tried]
    brink: Tried | None  # the largest pool that collapsed, if the answer has a margin
    bare: Tried | None  # what the goals alone need
    set_by_a_stall: bool
    can_deadlock: bool
    copies: int = 1  # of the pool, each of which has that size


@dataclass(frozen=True)
class KeyAnswer(Answer):
    unit: str
    is_whole: bool
    is_a_mean: bool
    beyond: float | None  # the nearest value that misses
    surely_misses: float | None  # the nearest value that does
    makes_no_difference: bool
