"""Numbers and column names in words, for verdicts, tables and charts."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from iocpsim.experiment.findings.parts import (
    UNDECIDED,
    Case,
    Goal,
    GoalResult,
    Interval,
    Level,
    Load,
)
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
    Source,
    format_time,
)

CONCURRENCY_IS = "The concurrency value is how many threads the port lets run at once."


def name_of(column: Metric) -> str:
    link = "for" if column.base == metrics.SLOT_WAIT else "of"
    return f"{column.label} {link} {column.owner}" if column.owner else column.label


def brief_name(column: Metric) -> str:
    """Such as "p99" or "mean latency of reads"."""
    name = column.short if column.base in metrics.PERCENTILES else column.label
    return f'{name} of "{column.owner}"' if column.owner else name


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


def margin(column: Metric, estimate: Estimate) -> str:
    """The 95% interval: as a share of the value while it is narrow, and otherwise by its ends."""
    if not estimate.mean or not estimate.ci95 > 0:
        return ""
    if column.base not in metrics.PERCENTILES and estimate.ci95 < 0.1 * estimate.mean:
        return f"+/-{estimate.ci95 / estimate.mean:.1%}"
    ends = bounds(column, Interval(*estimate))
    return ends and f"({ends})"


def counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count:,} {noun}{plural * (count != 1)}"


def threads(count: int) -> str:
    return counted(count, "thread")


def pool_size(size: str, is_a_minimum: bool, pool: str = "") -> str:
    text = "1 thread" if size == "1" else f"{size} threads"
    text = f"a minimum of {text}" if is_a_minimum else text
    return f"{text} in {pool}" if pool else text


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


def level(of: Level) -> str:
    """One swept value, as a noun."""
    key, label = of.key, of.label
    if key == THREADS or (key.startswith("pools.") and key.endswith(".threads")):
        return pool_size(label, of.is_a_minimum, ".".join(key.split(".")[1:-1]))
    plural = "" if label == "1" else "s"
    nouns = {
        VARIANT: f'"{label}"',
        CONCURRENCY: "no concurrency limit"
        if label == "unlimited"
        else f"a concurrency value of {label}",
        "machine.cpus": f"{label} CPU{plural}",
        "load.clients": f"{label} client{plural}",
        "load.rate": f"a load of {label}",
        "load.scale": "the load as it is" if label == "1" else f"{label} times the load",
    }
    return nouns.get(key, f"{short(key)} {label}")


def levels(several: Sequence[Level]) -> str:
    """Of one key, such as "a concurrency value of 4 or 6"."""
    if several[0].key == VARIANT:
        return listed(list(map(level, several)), "or")
    return level(replace(several[0], label=listed([each.label for each in several], "or")))


def load_name(load: Load | Source) -> str:
    if load.rate:
        return quantity(metrics.THROUGHPUT, load.rate)
    if load.clients:
        return counted(load.clients, "client")
    return "the saturated load" if load.saturated else "the timed load"


def shown(column: str, value: float | None) -> str:
    """A figure of a finding."""
    if value is None:
        return ""
    name = metrics.named(column)
    return percent(value) if name.unit == "%" else quantity(name, value)


def bounds(column: str, figure: Interval) -> str:
    """Such as "25 to 29 ms"; empty if it is too narrow to show."""
    low, high = (shown(column, end) for end in (figure.low, figure.high))
    if low == high:
        return ""
    number, _, unit = low.partition(" ")
    return f"{number if unit and high.endswith(f' {unit}') else low} to {high}"


def with_bounds(column: str, figure: Interval) -> str:
    value, ends = shown(column, figure.value), bounds(column, figure)
    return f"{value} ({ends})" if ends else value


def label(column: str) -> str:
    name = metrics.named(column)
    return "failed requests" if name == metrics.FAILED else brief_name(name)


def heading(column: str) -> str:
    return capitalized(label(column))


def is_or_are(column: str) -> str:
    return "are" if column == metrics.FAILED else "is"


def aim(goal: Goal) -> str:
    """Such as "keeps p99 within 50 ms"."""
    name, limit = label(goal.column), shown(goal.column, goal.limit)
    if metrics.named(goal.column).unit == "/s":
        return f"reaches a {name} of {limit}"
    return f"keeps {name} within {limit}"


def standing(result: GoalResult) -> str:
    """Such as "p99 is 41 ms"."""
    column = result.goal.column
    if result.failed:
        return f"{percent(result.failed)} of requests fail"
    if result.ends:
        low, high = (shown(column, end) for end in result.ends)
        return f"{label(column)} is somewhere from {low} to {high}"
    if not result.figure:
        return f"too few requests finish to know {label(column)}"
    value = shown(column, result.figure.value)
    if result.ruling == UNDECIDED and (ends := bounds(column, result.figure)):
        value = f"somewhere from {ends}"
    return f"{label(column)} {is_or_are(column)} {value}"


def as_read(row: Measurement) -> str:
    said = []
    for name, value in row.figures.items():
        column, whose = metrics.by_short_name(name), "wrk's " if name in row.corrected else ""
        said.append(f"{whose}{brief_name(column)} {quantity(column, value)}")
    return f"at {load_name(row.model.load)}: {', '.join(said)}"


def case(of: Case) -> str:
    return listed(list(map(level, of)))


def cases(several: Sequence[Case], most: int = 6, link: str = "and") -> str:
    names = [case(each) for each in several[:most]]
    if rest := len(several) - len(names):
        names.append(counted(rest, "other case"))
    return listed(names, link) if len(several[0]) == 1 else f", {link} with ".join(names)


def in_case(of: Case, sentence: str) -> str:
    return f"With {case(of)}, {sentence}" if of else capitalized(sentence)


def concurrency(limit: int) -> str:
    return "unlimited" if limit == UNLIMITED else f"{limit:,}"


def listed(items: Sequence[str], link: str = "and") -> str:
    return f" {link} ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def capitalized(text: str) -> str:
    return text if re.match(r"p\d", text) else text[:1].upper() + text[1:]


def deadlock(waits: Waits | None, by_name: bool = True) -> str:
    if waits is None:
        return ""
    clauses = [
        f"{_some(names) if by_name else threads(len(names))} "
        f"{'waits' if len(names) == 1 else 'wait'} for {reason}"
        for reason, names in waits["threads"].items()
    ]
    for held, wanted in waits["holders"].items():
        clauses.append(f"whoever holds {held} waits for {' or '.join(wanted)}")
    if not waits["holders"]:
        clauses.append("the work that would end the wait needs a pool thread, and none is free")
    return ". ".join([*clauses[:1], *map(capitalized, clauses[1:])])


def _some(names: list[str]) -> str:
    return listed([*names[:3], f"{len(names) - 3:,} more threads"] if len(names) > 4 else names)
