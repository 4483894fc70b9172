"""The bundled scenarios, by the question that they answer."""

from .read.document import read
from .read.loader import bundled

BY_QUESTION = {
    "How does a port work? (for `iocpsim trace`)": ("lifo-stack", "overshoot", "fast-path"),
    "How many threads are enough?": (
        "shop",
        "rule-of-thumb",
        "blocking-vs-async",
        "two-pools",
        "runtimes",
    ),
    "What should the concurrency value be?": ("concurrency", "long-requests"),
    "What do too many threads cost?": (
        "switch-cost",
        "lifo-vs-fifo",
        "thread-per-request",
        "lock-convoy",
    ),
    "Why does a pool starve or deadlock?": (
        "starvation",
        "hill-climbing",
        "cold-burst",
        "child-tasks",
        "pool-deadlock",
        "framework",
    ),
    "One port, or one for each core?": ("port-per-core",),
    "Why is p99 bad on a server that looks idle?": ("container", "gc-pauses", "fan-out"),
    "What would have prevented an outage?": ("monday", "retry-storm"),
    "Does the model match a real server?": ("web-server",),
}


def title_of(name: str) -> str:
    """Without reading the files that it names."""
    return str(read(bundled()[name].read_bytes(), name).data["name"])
