"""Numbers and column names in words, for verdicts, tables and charts."""

import math

from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import Waits
from iocpsim.scenario import (
    CONCURRENCY,
    THREADS,
    UNLIMITED,
    VARIANT,
    Measurement,
    Point,
    Pool,
    Scenario,
    Source,
    format_time,
)


def name_of(column: Metric) -> str:
    link = "for" if column.base == metrics.SLOT_WAIT else "of"
    return f"{column.label} {link} {column.owner}" if column.owner else column.label


def brief_name(column: Metric) -> str:
    """Such as "p99" or "mean latency of reads"."""
    name = column.short if column.base in metrics.PERCENTILES else column.label
    return f"{name} of {column.owner}" if column.owner else name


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


def counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count:,} {noun}{plural * (count != 1)}"


def threads(count: int) -> str:
    return counted(count, "thread")


def pool_size(pool: Pool, size: int = 0, detail: str = "") -> str:
    least, where = (
        "a minimum of " * pool.policy.grows,
        f" in {pool.name}" * bool(pool.name),
    )
    return least + threads(size or pool.threads) + detail + where


def time(seconds: float) -> str:
    """For times up to years."""
    for unit, size in (("years", 31_536_000), ("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return format_time(seconds)


def percent(share: float) -> str:
    if 0 < share < 0.0001:
        return "under 0.01%"
    return (
        f"{share:.0%}"
        if 0.095 <= share < 0.995 or share == 0 or share >= 0.9995
        else quantity(metrics.CPU, share)
    )


def short(key: str) -> str:
    """A swept key with no more of its path than a reader needs."""
    section, _, rest = key.partition(".")
    if rest and section in ("params", "port", "pool", "pools", "machine", "load", "admission"):
        return rest
    return "" if key == VARIANT else key


def setting(scenario: Scenario, point: Point, key: str) -> str:
    """One swept value, as a noun."""
    index = [axis.key for axis in scenario.axes].index(key)
    label, model = scenario.axes[index].labels[point.levels[index]], point.model
    return {
        **{pool.key(THREADS): pool_size(pool) for pool in model.pools},
        VARIANT: f'"{label}"',
        CONCURRENCY: f"concurrency {concurrency(model.front.port.concurrency)}",
        "machine.cpus": counted(model.machine.cpus, "CPU"),
        "load.clients": f"{label} client{'s' * (model.load.clients != 1)}",
        "load.rate": f"a load of {quantity(metrics.THROUGHPUT, model.load.rate)}",
    }.get(key, f"{short(key)} {label}")


def load_name(load: Source) -> str:
    if load.rate:
        return quantity(metrics.THROUGHPUT, load.rate)
    if load.clients:
        return counted(load.clients, "client")
    return "the saturated load" if load.saturated else "the timed load"


def as_read(row: Measurement) -> str:
    figures = {metrics.by_short_name(name): value for name, value in row.figures.items()}
    said = ", ".join(f"{brief_name(name)} {quantity(name, x)}" for name, x in figures.items())
    return f"at {load_name(row.model.load)}: {said}"


def case(scenario: Scenario, point: Point, *but: str) -> str:
    return listed([setting(scenario, point, key) for key in scenario.swept if key not in but])


def in_case(case: str, sentence: str) -> str:
    return f"With {case}, {sentence}" if case else capitalized(sentence)


def concurrency(limit: int) -> str:
    return "unlimited" if limit == UNLIMITED else f"{limit:,}"


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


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
