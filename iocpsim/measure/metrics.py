"""Every metric: its column's name, how it is shown, and what becomes of it under overload."""

from __future__ import annotations

from iocpsim.errors import InputError
from iocpsim.scenario.problems import suggest

TABLE: dict[str, Metric] = {}


class Metric(str):
    """A column's name. `backlog`: under overload it would measure only the run's length."""

    label: str
    unit: str  # "s", "/s", "%" (a share, from 0 to 1) or ""
    short: str  # in a narrow table
    backlog: bool
    owner: str  # a kind of request or a resource, if it is theirs

    def of(self, owner: str) -> Metric:
        if not owner:
            return self
        owned = Metric(f"{owner}.{self}")
        vars(owned).update(vars(self), owner=owner)
        return owned

    @property
    def base(self) -> Metric:
        return TABLE[self.rpartition(".")[2]]

    def __reduce__(self) -> tuple[object, ...]:
        return named, (str(self),)


def named(name: str) -> Metric:
    owner, _, base = str(name).rpartition(".")
    if base not in TABLE:
        raise InputError(f"{name!r} is not a column; {suggest(base, TABLE)}")
    return TABLE[base].of(owner)


def _add(name: str, label: str, unit: str = "", short: str = "", backlog: bool = False) -> Metric:
    metric = TABLE[name] = Metric(name)
    vars(metric).update(label=label, unit=unit, short=short or label, backlog=backlog, owner="")
    return metric


THROUGHPUT = _add("throughput_per_s", "throughput", "/s")
MEAN = _add("latency_mean_s", "mean latency", "s", "mean", backlog=True)
P50 = _add("latency_p50_s", "median latency", "s", "p50", backlog=True)
P99 = _add("latency_p99_s", "p99 latency", "s", "p99", backlog=True)
CPU = _add("cpu_busy", "CPU busy", "%", "CPU")
SWITCHES = _add("switches_per_request", "switches per request", short="switches")
OVERHEAD = _add("switch_overhead", "switch and cache overhead", "%")
QUEUE = _add("queue_mean", "packets queued", backlog=True)
ACTIVE = _add("active_mean", "active threads")
ACTIVE_MAX = _add("active_max", "most active threads")
OVER_LIMIT = _add("over_limit", "time over the limit", "%")
THREADS_USED = _add("threads_used", "threads used")
CACHE_OVERHEAD = _add("cache_overhead", "cache overhead", "%")
TIME_QUEUED = _add("time_queue_s", "time in the queue", "s", backlog=True)
TIME_READY = _add("time_ready_s", "time ready", "s", backlog=True)
TIME_ON_CPU = _add("time_cpu_s", "time on a CPU", "s", backlog=True)
TIME_BLOCKED = _add("time_blocked_s", "time blocked, or awaiting I/O", "s", backlog=True)
#: In every summary. Those below appear where they apply.
ALWAYS = tuple(TABLE.values())

USE = _add("use", "use", "%")
SLOT_WAIT = _add("wait_mean_s", "mean wait", "s", backlog=True)
TIMEOUTS = _add("timeouts", "requests timed out", backlog=True)
TIMEOUT_SHARE = _add("timeout_share", "timeouts", "%", backlog=True)
THREADS_CREATED = _add("threads_created", "threads created")
DEADLOCK_AT = _add("deadlock_at_s", "time of deadlock", "s")

REQUESTS = _add("requests", "requests")
WARMUP = _add("warmup_s", "warm-up", "s")
DURATION = _add("duration_s", "duration", "s")
#: Only in replications.csv.
ABOUT_THE_RUN = (REQUESTS, WARMUP, DURATION)
