"""What wrk, wrk2, bombardier, k6 and JMeter found."""

import json
import math
import re
from statistics import fmean
from typing import Any, NamedTuple

from iocpsim.scenario.units import write_time

from .table import Table

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PERCENTILES = {50: "p50", 90: "p90", 95: "p95", 99: "p99", 99.9: "p999"}
_NUMBER = r"(\d++(?:\.\d++)?+)(?![.,]\d)"
_COLOURS = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


class LoadTest(NamedTuple):
    requests: float
    errors: float
    rate: float
    mean: float  # in seconds, as the percentiles are
    percentiles: dict[float, float]
    clients: int = 0  # if it had a fixed number of connections
    paced: bool = False  # whether it sent at a rate of its own


def load_test(text: str) -> dict[str, object]:
    """As a row of `measured`, with no `load` if the file does not show one."""
    try:
        test = _read(_COLOURS.sub("", text).replace("\xa0", " "))  # as pasted from a page
        errors = test.errors / test.requests if test.requests and test.rate else 1
        if errors > 0.5 or not test.mean:
            raise ValueError(
                f"was mostly errors ({test.errors:,.0f} of {test.requests:,.0f} requests), which "
                "its rate and latencies include; put that right, and test again"
            )
        row: dict[str, object] = {}
        if test.paced:
            row["load"] = {"rate": f"{test.rate:.6g}/s"}
        elif test.clients and test.rate * test.mean > 0.6 * test.clients:  # or they paused
            row["load"] = {"clients": test.clients}
        row |= {"throughput": f"{test.rate:.6g}/s", "mean": write_time(1e9 * test.mean, 6)}
        for percent, name in _PERCENTILES.items():
            if time := test.percentiles.get(percent):
                row[name] = write_time(1e9 * time, 6)
        return row | ({"failed": f"{100 * errors:.4g}%"} if errors else {})
    except (LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"lacks what such a report should have: {error}") from None


def _read(text: str) -> LoadTest:
    if start := re.search(r'^\s*\{\s*"', text, re.MULTILINE):  # bombardier prints an introduction
        try:
            data, _ = json.JSONDecoder().raw_decode(text[start.start() :].lstrip())
        except ValueError as error:
            raise ValueError(f"is not valid JSON: {error}") from None
        if "metrics" in data or "result" in data:
            return _k6_json(data["metrics"]) if "metrics" in data else _bombardier_json(data)
    for mark, reader in (("Thread Stats", _wrk), ("Reqs/sec", _bombardier), ("http_reqs..", _k6)):
        if (runs := text.count(mark)) > 1:
            raise ValueError(f"holds {runs} runs; give each a file of its own")
        if runs:
            return reader(text)
    if (table := Table(text, lambda row: {"timestamp", "elapsed"} <= {*row})).header:
        return _jmeter(table)
    raise ValueError(
        "is not a report of wrk, wrk2 or bombardier, k6's summary, or JMeter's CSV with a header"
    )


def _find(pattern: str, text: str, what: str) -> tuple[str, ...]:
    if match := re.search(pattern, text, re.MULTILINE):
        return match.groups()
    raise ValueError(f"does not give {what}; is it cut short, or are its numbers changed?")


def _count(pattern: str, text: str) -> int:
    return sum(map(int, re.findall(pattern, text)))


def _seconds(time: str) -> float:
    """Go writes 1m2.5s."""
    if not re.fullmatch(r"([\d.]+[a-zµμ]+)+", time):
        raise ValueError(f"has {time!r} where a time should be")
    return sum(float(n) * _SECONDS[unit] for n, unit in re.findall(r"([\d.]+)([a-zµμ]+)", time))


def _distribution(text: str) -> dict[float, float]:
    """The first of each: wrk2 can add an uncorrected distribution."""
    rows = re.findall(r"^\s*(\d+(?:\.\d+)?)%\s+(\d\S*)\s*$", text, re.MULTILINE)
    return {float(percent): _seconds(time) for percent, time in reversed(rows)}


def _wrk(text: str) -> LoadTest:
    threads, connections = map(int, _find(r"(\d+) threads and (\d+) conn", text, "its connections"))
    requests = int(_find(r"^\s*(\d+) requests in", text, "its number of requests")[0])
    if (late := _count(r"timeout (\d+)", text)) > requests / 100 and "HdrHistogram" not in text:
        raise ValueError(
            f"leaves {late:,} timeouts out of its latencies; test with a longer --timeout"
        )
    broken = _count(r"(?:read|write) (\d+)", text)
    return LoadTest(
        requests + broken,
        _count(r"Non-2xx or 3xx responses: (\d+)", text) + broken,
        float(_find(rf"^Requests/sec:\s+{_NUMBER}", text, "Requests/sec")[0]),
        _seconds(_find(r"^\s*Latency\s+(\d\S*)", text, "the mean latency")[0]),
        _distribution(text),
        max(0, connections // threads * threads - _count(r"connect (\d+)", text)),
        paced="Thread calibration" in text or "HdrHistogram" in text,  # wrk2
    )


def _bombardier(text: str) -> LoadTest:
    errors = _count(r"(?:[45]xx|others) - (\d+)", text)
    _find(r"(others) - \d+", text, "its HTTP codes")
    return LoadTest(
        _count(r"[123]xx - (\d+)", text) + errors,
        errors,
        float(_find(rf"Reqs/sec\s+{_NUMBER}", text, "Reqs/sec")[0]),
        _seconds(_find(r"^\s*Latency\s+(\d\S*)", text, "the mean latency")[0]),
        _distribution(text),
        _count(r"using (\d+) connection", text),
    )


def _bombardier_json(data: dict[str, Any]) -> LoadTest:
    result, latency = data["result"], data["result"]["latency"]
    errors = result["req4xx"] + result["req5xx"] + result["others"]
    requests = result["req1xx"] + result["req2xx"] + result["req3xx"] + errors
    return LoadTest(
        requests,
        errors,
        requests / result["timeTakenSeconds"],  # `rps.mean` is a mean of samples
        latency["mean"] / 1e6,
        {float(percent): us / 1e6 for percent, us in latency.get("percentiles", {}).items()},
        data["spec"]["numberOfConnections"],
        paced=bool(data["spec"].get("rate")),
    )


def _k6_percentiles(trend: dict[str, float]) -> dict[float, float]:
    named = {float(name[2:-1]): time for name, time in trend.items() if name.startswith("p(")}
    return {50: trend.get("med", 0)} | named


def _k6_json(metrics: dict[str, Any]) -> LoadTest:
    def values(name: str) -> Any:
        return metrics[name].get("values", metrics[name])

    trend = {
        name: ms / 1e3 for name, ms in values("http_req_duration").items() if name != "thresholds"
    }
    failed = values("http_req_failed")["passes"] if "http_req_failed" in metrics else 0
    requests = values("http_reqs")
    return LoadTest(
        requests["count"], failed, requests["rate"], trend["avg"], _k6_percentiles(trend)
    )


def _k6(text: str) -> LoadTest:
    requests, rate = map(float, _find(rf"http_reqs\.+: (\d+)\s+{_NUMBER}/s", text, "http_reqs"))
    [line] = _find(r"http_req_duration\.+: (.*)", text, "http_req_duration")
    trend = {name: _seconds(time) for name, time in re.findall(r"(\S+)=(\S+)", line)}
    failed = sum(map(float, re.findall(rf"http_req_failed\.+: {_NUMBER}%", text))) / 100
    return LoadTest(requests, failed * requests, rate, trend["avg"], _k6_percentiles(trend))


def _jmeter(table: Table) -> LoadTest:
    names = [name.casefold() for name in table.header]
    wanted = ("timestamp", "elapsed", "success", "responsemessage")
    lines, cells = table.columns(*(names.index(n) if n in names else len(names) for n in wanted))
    rows = list(zip(lines, *cells, strict=True))
    # A transaction's row repeats its children, unless they were left out.
    rows = [
        row for row in rows if not row[4].startswith("Number of samples in transaction")
    ] or rows
    for line, start, elapsed, success, _ in rows:
        if not (start.isdecimal() and elapsed.isdecimal()):
            raise ValueError(
                f"line {line}: timeStamp and elapsed should be whole ms, as JMeter wrote them"
            )
        if "success" in names and success.casefold() not in ("true", "false"):
            raise ValueError(f"line {line}: success should be true or false, as JMeter wrote it")
    if not rows:
        raise ValueError("has no requests")
    times = sorted(int(row[2]) / 1e3 for row in rows)
    length = max(int(row[1]) + int(row[2]) for row in rows) - min(int(row[1]) for row in rows)
    ranks = {percent: math.ceil(len(times) * percent / 100) for percent in _PERCENTILES}
    return LoadTest(
        len(rows),
        sum(row[3].casefold() == "false" for row in rows),
        1e3 * len(rows) / length,
        fmean(times),
        {percent: times[rank - 1] for percent, rank in ranks.items() if rank < len(times)},
    )
