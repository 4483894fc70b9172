"""Numbers and column names in words, for verdicts, tables and charts."""

import math

from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import Waits
from iocpsim.scenario import UNLIMITED, format_time


def name_of(column: Metric) -> str:
    link = "for" if column.base == metrics.SLOT_WAIT else "of"
    return f"{column.label} {link} {column.owner}" if column.owner else column.label


def number(value: float) -> str:
    """Three significant digits, or all that stand before the point."""
    return f"{value:,.0f}" if value >= 99.95 else f"{round(value, 5):.3g}".replace("e-05", "e-5")


def quantity(column: Metric, value: float) -> str:
    if math.isnan(value):
        return ""
    unit = column.unit
    if unit == "%":
        return f"{value:.1%}" if value >= 0.01 or not value else f"{value:.2%}"
    return format_time(value) if unit == "s" else number(value) + unit


def margin(estimate: Estimate) -> str:
    """The 95% interval, relative to the mean."""
    if not estimate.mean or not estimate.ci95 > 0:
        return ""
    return f"+/-{estimate.ci95 / estimate.mean:.1%}"


def with_margin(column: Metric, estimate: Estimate) -> str:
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
