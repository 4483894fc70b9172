"""Every metric: its name, how it is shown, how it pools, and whether overload voids it."""

from collections.abc import Callable
from enum import Enum

from iocpsim.errors import InputError
from iocpsim.scenario.problems import suggest

TABLE: dict[str, Metric] = {}


class Pooling(Enum):
    """How replications combine. Weights keep a run that stopped early from counting for more."""

    BY_TIME = "duration_s"  # a timed run measures these only while its load is on
    BY_REQUEST = "requests"
    EVENLY = "evenly"
    LARGEST = "largest"
    LATENCIES = "latencies"  # a percentile of all their requests together


class Metric(str):
    """A column's name."""

    label: str
    unit: str  # "s", "/s", "%" (a share, from 0 to 1) or ""
    short: str  # in a narrow table
    pooling: Pooling
    backlog: bool  # under overload it would measure only the run's length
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


def by_short_name(name: str) -> Metric:
    """As goals and measurements name it: `p99`, or `KIND.p99`."""
    owner, _, short = name.rpartition(".")
    return next(each for each in TABLE.values() if each.short.lower() == short).of(owner)


def _adder(pooling: Pooling, backlog: bool = False) -> Callable[..., Metric]:
    def add(name: str, label: str, unit: str = "", short: str = "") -> Metric:
        metric = TABLE[name] = Metric(name)
        vars(metric).update(label=label, unit=unit, short=short or label, owner="")
        metric.pooling, metric.backlog = pooling, backlog
        return metric

    return add


_in_time, _each_run = _adder(Pooling.BY_TIME), _adder(Pooling.EVENLY)
_delay, _tail = _adder(Pooling.BY_REQUEST, True), _adder(Pooling.LATENCIES, True)

THROUGHPUT = _in_time("throughput_per_s", "throughput", "/s")
MEAN = _delay("latency_mean_s", "mean latency", "s", "mean")
P50 = _tail("latency_p50_s", "median latency", "s", "p50")
P99 = _tail("latency_p99_s", "p99 latency", "s", "p99")
CPU = _in_time("cpu_busy", "CPU use", "%", "CPU")
SWITCHES = _adder(Pooling.BY_REQUEST)(
    "switches_per_request", "switches per request", "", "switches"
)
OVERHEAD = _in_time("switch_overhead", "switch and cache overhead", "%")
QUEUE = _adder(Pooling.BY_TIME, True)("queue_mean", "packets queued")
ACTIVE = _in_time("active_mean", "active threads")
ACTIVE_MAX = _each_run("active_max", "most active threads")
OVER_LIMIT = _in_time("over_limit", "time over the limit", "%")
THREADS_USED = _each_run("threads_used", "threads used")
CACHE_OVERHEAD = _in_time("cache_overhead", "cache overhead", "%")
TIME_QUEUED = _delay("time_queue_s", "time in the queue", "s")
TIME_READY = _delay("time_ready_s", "time ready", "s")
TIME_ON_CPU = _delay("time_cpu_s", "time on a CPU", "s")
TIME_BLOCKED = _delay("time_blocked_s", "time blocked, or awaiting I/O", "s")
P90 = _tail("latency_p90_s", "p90 latency", "s", "p90")
P95 = _tail("latency_p95_s", "p95 latency", "s", "p95")
P999 = _tail("latency_p999_s", "p99.9 latency", "s", "p999")
LONGEST = _adder(Pooling.LARGEST, True)("latency_max_s", "longest latency", "s", "max")
SWITCH_RATE = _in_time("switches_per_s", "switches", "/s")
#: In every summary. Those below appear where they apply.
ALWAYS = tuple(TABLE.values())
#: With the share of requests that are slower.
PERCENTILES = {P50: 0.5, P90: 0.1, P95: 0.05, P99: 0.01, P999: 0.001}

USE = _in_time("use", "use", "%")
SLOT_WAIT = _delay("wait_mean_s", "mean wait", "s")
SPINNING = _in_time("spin_overhead", "time spent spinning", "%", "spinning")
PAUSED = _in_time("paused_share", "time paused", "%", "paused")
THROTTLED = _in_time("throttled_share", "time throttled", "%", "throttled")
TIMEOUTS = _adder(Pooling.EVENLY, True)("timeouts", "requests timed out")
TIMEOUT_SHARE = _delay("timeout_share", "timeouts", "%")
GOODPUT = _in_time("goodput_per_s", "goodput", "/s")
REJECTED = _each_run("rejected_share", "rejections", "%", "rejected")
ABORTED = _each_run("step_timeout_share", "steps timed out", "%")
FAILED = _each_run("failed_share", "failures", "%", "failed")
ATTEMPTS = _each_run("attempts_per_request", "attempts per request", "", "attempts")
WASTED = _each_run("wasted_share", "wasted work", "%", "wasted")
RECOVERED = _each_run("recovered_after_s", "time to recover", "s", "recovers")
THREADS_CREATED = _each_run("threads_created", "threads created")
THREADS_MEAN = _in_time("threads_mean", "pool size")
THREADS_MAX = _each_run("threads_max", "largest pool size")
CAUGHT_UP = _each_run("caught_up_after_s", "time to catch up", "s")
COLD_LONGEST = _each_run("cold_latency_max_s", "longest latency from cold", "s")
COLD_BACKLOG = _each_run("cold_backlog_max", "largest backlog from cold")
BACKLOG = _each_run("backlog", "requests waiting at the end")
DEADLOCK_AT = _each_run("deadlock_at_s", "time of deadlock", "s")

REQUESTS = _each_run("requests", "requests")
WARMUP = _each_run("warmup_s", "warm-up", "s")
DURATION = _each_run("duration_s", "duration", "s")
PLAIN_THROUGHPUT = _in_time("plain_throughput_per_s", "throughput with no controls", "/s")
PLAIN_MEAN = _delay("plain_latency_mean_s", "mean latency with no controls", "s")
#: Only in replications.csv.
ABOUT_THE_RUN = (REQUESTS, WARMUP, DURATION, PLAIN_THROUGHPUT, PLAIN_MEAN)

# Only in over-time.csv.
TIME = _in_time("time_s", "time", "s")
SENT = _in_time("sent_per_s", "arrivals", "/s")
LOGGED_MEAN = _delay("logged_latency_mean_s", "logged mean latency", "s")
IN_FLIGHT = _in_time("in_flight", "requests in flight")
THREADS = _in_time("threads", "pool size")
GOAL = _in_time("thread_goal", "goal")
TIMEOUT_RATE = _in_time("timeouts_per_s", "timeouts", "/s")
REJECTION_RATE = _in_time("rejected_per_s", "rejections", "/s")
ABORT_RATE = _in_time("step_timeouts_per_s", "steps timed out", "/s")
RETRY_RATE = _in_time("retries_per_s", "retries", "/s")
WAITERS = _in_time("waiting", "requests waiting")
OVER_TIME = tuple(TABLE.values())[list(TABLE).index(TIME) :]
