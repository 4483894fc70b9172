"""Findings about one point, its risks, and how far to trust a run."""

from dataclasses import dataclass

from iocpsim.measure.outcome import Waits

from .parts import Case, Finding, GoalResult, Row


@dataclass(frozen=True)
class Stuck:
    after: float
    replications: int  # that deadlocked
    out_of: int
    waits: Waits | None


@dataclass(frozen=True)
class Storm:
    """The server could serve the first attempts, and retries keep it from doing so."""

    first_attempts: float
    attempts: float
    wasted: float  # the share of what it finishes, for clients that have gone


@dataclass(frozen=True)
class Standing(Finding):
    """How the user's own server fares."""

    row: Row
    goals: tuple[GoalResult, ...]
    kinds: tuple[str, ...]
    stuck: Stuck | None = None
    storm: Storm | None = None
    too_slow: tuple[float, float] | None = None  # its steps' own time, and a shorter timeout


@dataclass(frozen=True)
class State:
    """What one point of the explorer is like."""

    standing: Standing
    full: str  # a part that is nearly always all in use, if there is one
    has_one_fixed_pool: bool


@dataclass(frozen=True)
class DeadlockRisk(Finding):
    """A pool's threads wait for work that needs one of them."""

    case: Case
    pool: str
    threads: int
    after: float | None = None  # by chance, on average; not known for a saturated load
    safe_size: int | None = None  # which would last a year
    clients: tuple[int, int] | None = None  # today's, and a number with which it did deadlock
    grows: bool = False  # so that these sizes are its maximum


@dataclass(frozen=True)
class HoldCycle(Finding):
    """The holders of each resource wait for the next, and those of the last for the first."""

    case: Case
    resources: tuple[str, ...]
    requests: int  # at once, that it takes
    needs_more_threads: bool = False  # than an answer of `size` has


@dataclass(frozen=True)
class StallRisk(Finding):
    """The same can stop a pool that grows slowly, until it has grown."""

    case: Case
    pool: str
    after: float
    safe_minimum: int


@dataclass(frozen=True)
class JobsBehind(Finding):
    """Background jobs need more of something than there is."""

    case: Case
    limit: str


@dataclass(frozen=True)
class StormRisk(Finding):
    """With every retry, the load would be more than the server can do."""

    cases: tuple[Case, ...]
    attempts: float | None  # a second; None if the cases differ
    capacity: float | None


@dataclass(frozen=True)
class ColdStart(Finding):
    case: Case
    takes: float
    longest: float
    minimum: int
    grows_to: float
    still_growing: bool


@dataclass(frozen=True)
class OneReplication(Finding):
    pass


@dataclass(frozen=True)
class Unseen(Finding):
    """A time so rare that the runs say nothing of its effect, and so long that it matters."""

    case: Case
    kind: str
    time: float
    together: int  # times that it comes, in close succession
    one_in: float  # requests
    requests: float  # that the runs had
    holds_up: float  # a share of all requests, roughly
    replications: int | None  # that would show it, unless those are too many
    interrupts: bool = False  # so that `kind` names a background job, or else it is a pause


@dataclass(frozen=True)
class StillGrowing(Finding):
    case: Case
    threads: float


@dataclass(frozen=True)
class Collapses(Finding):
    """How often a timed load tipped a server over, or how often it could have gone unseen."""

    case: Case
    collapsed: int
    runs: int
    ruled_out: float  # as a share of runs, if none did
    enough_runs: int  # to rule out one in fifty


@dataclass(frozen=True)
class NothingFinished(Finding):
    pass


@dataclass(frozen=True)
class LatencyWithoutQueue(Finding):
    """A saturated load's latency starts at the dequeue."""


@dataclass(frozen=True)
class NoWorkingSet(Finding):
    """So many threads are in use that the shared cache could matter, and it is left out."""


@dataclass(frozen=True)
class TooClose(Finding):
    cases: tuple[Case, ...]
    replications: int  # to ask for
