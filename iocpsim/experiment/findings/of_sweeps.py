"""Findings that set the points of a sweep beside each other."""

from dataclasses import dataclass

from .parts import Case, Finding, Level, Row


@dataclass(frozen=True)
class Sized:
    """A pool in a sweep of its size."""

    row: Row
    threads: int
    is_enough: bool | None  # None if it is too close to call
    share: float | None  # of the best throughput, for a closed load


@dataclass(frozen=True)
class PoolSize:
    case: Case
    pool: str
    is_a_minimum: bool
    tried: tuple[Sized, ...]
    enough: Sized | None
    double: Sized | None  # the pool of the 2x rule
    ample: Sized | None  # a larger one that was simulated too, if it would be enough
    endless: bool  # nothing else limits the server, so each thread adds throughput
    wait_ratio: float | None
    exact: int | None  # the smallest pool that is enough, by theory
    can_deadlock: bool = False  # the one that is enough, with more clients


@dataclass(frozen=True)
class PoolSizes(Finding):
    sweeps: tuple[PoolSize, ...]
    cases: int  # in all


@dataclass(frozen=True)
class RuleOfThumb(Finding):
    """For handlers that wait more and more, in that order."""

    sweeps: tuple[PoolSize, ...]
    holds_up_to: float | None
    fails_from: float | None


@dataclass(frozen=True)
class Choice(Finding):
    """A pool size and a concurrency value together."""

    within: Case
    row: Row  # whose case is the rest of the choice
    cpus: int


@dataclass(frozen=True)
class Cliff(Finding):
    """Where working sets begin to come from memory."""

    falls: tuple[
        tuple[Case, int, int, float], ...
    ]  # between two pools, with the largest's overhead
    room: int  # in the shared cache, in working sets
    spared: tuple[Case, int, float] | None  # with its largest pool, and the threads that work


@dataclass(frozen=True)
class Comparison(Finding):
    """Along one key. `best` is empty if the loads differ, or none of them works."""

    key: str
    within: Case
    rows: tuple[tuple[Level, Row], ...]
    columns: tuple[str, ...]  # that differ, the most telling first
    best: tuple[Level, ...]  # the one to choose first
    worse: tuple[Level, ...]


@dataclass(frozen=True)
class GoalCount(Finding):
    met: tuple[Case, ...]
    missed: int
    undecided: int
