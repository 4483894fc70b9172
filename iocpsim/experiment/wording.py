"""Numbers and column names in words, for verdicts, tables and charts."""

from __future__ import annotations

import math

from iocpsim.measure.estimate import Estimate
from iocpsim.measure.outcome import Waits
from iocpsim.scenario import UNLIMITED, format_time

_NAMES = {
    "throughput_per_s": "throughput",
    "latency_mean_s": "mean latency",
    "latency_p50_s": "median latency",
    "latency_p99_s": "p99 latency",
    "cpu_busy": "CPU busy",
    "switches_per_request": "switches per request",
    "switch_overhead": "switch and cache overhead",
    "cache_overhead": "cache overhead",
    "queue_mean": "packets queued",
    "active_mean": "active threads",
    "over_limit": "time over the limit",
    "threads_used": "threads used",
    "timeout_share": "timeouts",
    "use": "use",
    "wait_mean_s": "mean wait",
}
_SHARES = ("cpu_busy", "switch_overhead", "cache_overhead", "over_limit", "timeout_share", "use")


def name_of(column: str) -> str:
    owner, _, measure = column.rpartition(".")
    name = _NAMES.get(measure, measure.replace("_", " "))
    return f"{name} {'for' if measure == 'wait_mean_s' else 'of'} {owner}" if owner else name


def unit_of(column: str) -> str:
    if column.rpartition(".")[2] in _SHARES:
        return "%"
    return "/s" if column.endswith("_per_s") else "s" if column.endswith("_s") else ""


def number(value: float) -> str:
    """Three significant digits, or all that stand before the point."""
    return f"{value:,.0f}" if value >= 99.95 else f"{round(value, 5):.3g}".replace("e-05", "e-5")


def quantity(column: str, value: float) -> str:
    if math.isnan(value):
        return ""
    unit = unit_of(column)
    if unit == "%":
        return f"{value:.1%}" if value >= 0.01 or not value else f"{value:.2%}"
    return format_time(value) if unit == "s" else number(value) + unit


def margin(estimate: Estimate) -> str:
    """The 95% interval, relative to the mean."""
    if not estimate.mean or not estimate.ci95 > 0:
        return ""
    return f"+/-{estimate.ci95 / estimate.mean:.1%}"


def with_margin(column: str, estimate: Estimate) -> str:
    interval = margin(estimate)
    return quantity(column, estimate.mean) + (f" ({interval})" if interval else "")


def threads(count: int) -> str:
    return "1 thread" if count == 1 else f"{count:,} threads"


def concurrency(limit: int) -> str:
    return "unlimited" if limit == UNLIMITED else f"{limit:,}"


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))


def capitalized(text: str) -> str:
    return text if text.startswith("p99") else text[:1].upper() + text[1:]


def deadlock(waits: Waits | None) -> str:
    if waits is None:
        return ""
    clauses = [
        f"{_some(names)} {'waits' if len(names) == 1 else 'wait'} for {reason}"
        for reason, names in waits["threads"].items()
    ]
    for held, wanted in waits["holders"].items():
        clauses.append(f"whoever holds {held} waits for {' or '.join(wanted)}")
    if not waits["holders"]:
        packets = "a task or frees a slot" if len(waits["threads"]) > 1 else "that wait"
        clauses.append(f"the packet that ends {packets} needs a pool thread, and none is free")
    return "; ".join(clauses)


def _some(names: list[str]) -> str:
    return listed([*names[:3], f"{len(names) - 3:,} more threads"] if len(names) > 4 else names)
