"""Findings about a model beside the real server."""

from dataclasses import dataclass

from .parts import Case, Finding, Load


@dataclass(frozen=True)
class Value:
    key: str
    unit: str
    is_a_mean: bool
    value: float
    factor: float  # its 95% interval reaches this many times more, and less


@dataclass(frozen=True)
class Fitted(Finding):
    values: tuple[Value, ...]
    fits: bool
    unsettled: tuple[str, ...]
    confounded: tuple[tuple[str, str], ...]
    has_cpu_use: bool


@dataclass(frozen=True)
class Misfit(Finding):
    """How a model that does not fit differs."""

    #: The real server `collapses`, `slows` sooner or `copes` better; or the `means` are off; or
    #: the model's times should be `narrower` or `wider`.
    how: str
    fullest: str


@dataclass(frozen=True)
class Error:
    """Where the model is furthest off, in one column."""

    column: str
    error: float
    load: Load
    model: float
    real: float


@dataclass(frozen=True)
class Match(Finding):
    which: str  # the load tests: `measured`, `fitted` or `held back`
    tests: int
    errors: tuple[Error, ...]
    fails_at: tuple[Load, ...]
    is_far_off: bool
    changed: tuple[str, ...] = ()  # keys by which this is not the server that was measured


@dataclass(frozen=True)
class FailuresInTest(Finding):
    load: Load
    share: float


@dataclass(frozen=True)
class Inflated(Finding):
    """A percentile that wrk printed is well above what requests really took."""

    load: Load
    column: str
    printed: float
    true: float  # by the model


@dataclass(frozen=True)
class Distrust(Finding):
    """So no goal is met, and nothing is advised."""

    contradicted: bool  # by the measurements
    unsettled: tuple[str, ...]  # keys whose values a fit could not find


@dataclass(frozen=True)
class BesideTheLog(Finding):
    """Each pair has the logged figure, and then the simulated one."""

    case: Case
    mean: tuple[float, float]
    p99: tuple[float, float] | None
    periods_near: float  # the share in which the two means are within a factor of two
    agrees_on_average: bool
    agrees_over_time: bool
    is_changed: bool  # so that it is not meant to be the server that wrote the log
    rates: tuple[float, float]  # of arrivals: on average, and in the busiest interval
    busiest_at: str  # by the log's clock


@dataclass(frozen=True)
class DamagedLines(Finding):
    count: int


@dataclass(frozen=True)
class Unmatched(Finding):
    kinds: tuple[str, ...]  # whose patterns fit no request that is replayed
