"""k6's summary: as printed, as exported, or in the machine-readable form."""

import re
from typing import Any

from .report import NUMBER, LoadTest, find, require_one_run, seconds

MARK = "http_reqs.."
_STATISTIC = re.compile(r"avg|med|p\(?([\d.]+)\)?")
#: In the full mode, each of these repeats some of the totals.
_PARTS = re.compile(r"\b(?:SCENARIO|GROUP): .*?(?=TOTAL RESULTS|\Z)", re.DOTALL)


def read(text: str) -> LoadTest:
    require_one_run(MARK, text := _PARTS.sub("", text))
    requests, rate = map(float, find(rf"http_reqs\.+: (\d+)\s+{NUMBER}/s", text, "http_reqs"))
    [line] = find(r"http_req_duration\.+: (.*)", text, "http_req_duration")
    pairs = re.findall(r"(\S+)=(\S+)", line)
    trend = {name: seconds(time) for name, time in pairs if _STATISTIC.fullmatch(name)}
    failed = sum(map(float, re.findall(rf"http_req_failed\.+: {NUMBER}%", text))) / 100
    return _test(requests, failed * requests, rate, trend)


def read_json(data: dict[str, Any]) -> LoadTest:
    if "results" in data:
        metrics = {each["name"]: each["values"] for each in data["results"]["metrics"]}
    else:
        metrics = {name: each.get("values", each) for name, each in data["metrics"].items()}
    durations, requests = metrics["http_req_duration"], metrics["http_reqs"]
    trend = {name: ms / 1e3 for name, ms in durations.items() if _STATISTIC.fullmatch(name)}
    failures = metrics.get("http_req_failed", {"passes": 0})  # a request "passes" it by failing
    failed = failures["matches" if "matches" in failures else "passes"]
    rate = (
        requests["rate"] if "rate" in requests else requests["count"] / data["config"]["duration"]
    )
    return _test(requests["count"], failed, rate, trend)


def _test(requests: float, failed: float, rate: float, trend: dict[str, float]) -> LoadTest:
    percentiles = {
        50 if name == "med" else float(name.strip("p()")): time
        for name, time in trend.items()
        if name != "avg"
    }
    return LoadTest(requests, failed, rate, trend.get("avg"), percentiles)
