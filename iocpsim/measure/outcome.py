"""What one replication found, in plain data that can be cached and sent between processes."""

from dataclasses import dataclass, field
from typing import TypedDict

from .metrics import Metric

OK = "ok"
OVERLOADED = "overloaded"
DEADLOCKED = "deadlocked"
CUT_SHORT = "cut short"  # only a trial can be, when it takes too long


class Waits(TypedDict):
    """Who waits for what, in a deadlock."""

    threads: dict[str, list[str]]  # names, by what they wait for
    holders: dict[str, list[str]]  # by resource, those that its holders wait for


@dataclass
class Outcome:
    status: str
    columns: dict[Metric, float]  # those of replications.csv; a missing one or NaN is an empty cell
    simulated: int  # requests, with the warm-up
    waits: Waits | None = None
    still_growing: bool = False  # the pool was, when the run had to move on
    events: int = 0  # a measure of the work that it took
    probed: int = 0  # requests in the probe of the capacity, which replications share
    thread_shares: list[float] = field(default_factory=list)
    latencies: dict[str, str] = field(default_factory=dict)  # packed, by kind; all are under ""
    fullness: dict[str, float] = field(default_factory=dict)  # of each thing that can run short
    series: dict[str, list[float]] = field(default_factory=dict)  # running totals, if timed
