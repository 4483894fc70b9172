"""What one replication found, in plain data that can be cached and sent between processes."""

from __future__ import annotations

from dataclasses import dataclass, field

OK = "ok"
OVERLOADED = "overloaded"
DEADLOCKED = "deadlocked"


@dataclass
class Outcome:
    status: str
    columns: dict[str, float]  # those of replications.csv; a missing one or NaN is an empty cell
    simulated: int  # requests, with the warm-up
    limited_by: str = ""
    detail: str = ""  # who waits for what, in a deadlock
    out_of_budget: bool = False
    probed: int = 0  # requests in the probe of the capacity, which replications share
    thread_shares: list[float] = field(default_factory=list)
    series: dict[str, list[float]] = field(default_factory=dict)  # for a timed load
