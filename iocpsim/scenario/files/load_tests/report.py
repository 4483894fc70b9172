"""What every load tester reports, and how to find it in printed text."""

import re
from collections.abc import Mapping
from typing import NamedTuple

PERCENTILES = {50: "p50", 90: "p90", 95: "p95", 99: "p99", 99.9: "p999"}
NUMBER = r"(\d++(?:\.\d++)?+)(?![.,]\d)"
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}


class LoadTest(NamedTuple):
    """Times are in seconds. None stands for a figure that the report does not give."""

    requests: float
    errors: float
    rate: float | None
    mean: float | None
    percentiles: Mapping[float, float]
    clients: int = 0  # if it had a fixed number of connections
    paced: bool = False  # whether it sent at a rate of its own
    corrected: bool = False  # whether its percentiles count the samples that wrk adds
    window: tuple[float, float] | None = None  # the warm-up and duration of its latencies


def find(pattern: str, text: str, what: str) -> tuple[str, ...]:
    if match := re.search(pattern, text, re.MULTILINE):
        return match.groups()
    raise ValueError(f"does not give {what}; is it cut short, or are its numbers changed?")


def total(pattern: str, text: str) -> int:
    return sum(map(int, re.findall(pattern, text)))


def seconds(time: str) -> float:
    """Go writes 1m2.5s."""
    if not re.fullmatch(r"([\d.]+[a-zµμ]+)+", time):
        raise ValueError(f"has {time!r} where a time should be")
    return sum(float(n) * _SECONDS[unit] for n, unit in re.findall(r"([\d.]+)([a-zµμ]+)", time))


def mean_latency(text: str) -> float:
    return seconds(find(r"^\s*Latency\s+(\d\S*)", text, "the mean latency")[0])


def distribution(text: str) -> dict[float, float]:
    """The first of each: wrk2 can add an uncorrected distribution."""
    rows = re.findall(r"^\s*(\d+(?:\.\d+)?)%\s+(\d\S*)\s*$", text, re.MULTILINE)
    return {float(percent): seconds(time) for percent, time in reversed(rows)}


def require_one_run(mark: str, text: str) -> None:
    if (runs := text.count(mark)) > 1:
        raise ValueError(f"holds {runs} runs; give each a file of its own")
