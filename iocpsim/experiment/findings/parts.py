"""What findings are made of."""

from dataclasses import dataclass

MET, MISSED, UNDECIDED = "met", "missed", "undecided"
#: What keeps a point from meeting its goals, whatever its figures are.
DEADLOCK, STALL, COLLAPSE = "deadlock", "stall", "collapse"
JOBS_BEHIND = "jobs behind"
UNSETTLED, UNTRUSTED = "unsettled", "untrusted"  # the runs are too short; the model is in doubt


@dataclass(frozen=True)
class Finding:
    """Something that a verdict says."""


@dataclass(frozen=True)
class Level:
    """The value of one swept key."""

    key: str
    label: str
    is_a_minimum: bool = False  # of a pool that grows


#: What sets a point apart from the others.
type Case = tuple[Level, ...]


@dataclass(frozen=True)
class Interval:
    value: float
    low: float | None  # None with one replication
    high: float | None


@dataclass(frozen=True)
class Goal:
    column: str
    limit: float


@dataclass(frozen=True)
class GoalResult:
    goal: Goal
    ruling: str
    figure: Interval | None
    failed: float | None = None  # the share of requests, if their failing is what decides it
    ends: tuple[float, float] | None = None  # of a figure that is known only by those


@dataclass(frozen=True)
class Load:
    rate: float = 0
    clients: int = 0
    saturated: bool = False
    timed: bool = False


@dataclass(frozen=True)
class Recovery:
    """In the last phase of a load. `times` leaves out the replications that stayed down."""

    stays_down: bool
    times: tuple[float, ...]
    replications: int
    still_draining: bool  # it serves more than arrives, but the load stops before it catches up


@dataclass(frozen=True)
class Row:
    """One point."""

    case: Case
    status: str
    load: Load
    figures: frozendict[str, float]  # by column, leaving out those that are not known
    fullest: str
    threads: int
    concurrency: int | None  # of the first pool; None if that has no use for it
    ruling: str = ""  # on its goals
    recovery: Recovery | None = None
    obstacle: str = ""


@dataclass(frozen=True)
class Aside(Finding):
    """A finding that another one outranks, so that it is evidence and not the answer."""

    finding: Finding
