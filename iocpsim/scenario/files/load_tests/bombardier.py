"""What bombardier prints, as text or as JSON."""

import re
from typing import Any

from .report import (
    NUMBER,
    LoadTest,
    distribution,
    find,
    mean_latency,
    require_one_run,
    seconds,
    total,
)

MARK = "Reqs/sec"


def read(text: str) -> LoadTest:
    require_one_run(MARK, text)
    find(r"(others) - \d+", text, "its HTTP codes")
    errors = total(r"(?:[45]xx|others) - (\d+)", text)
    requests = total(r"[123]xx - (\d+)", text) + errors
    clients = total(r"using (\d+) connection", text)
    return LoadTest(
        requests, errors, _rate(requests, text), mean_latency(text), distribution(text), clients
    )


def _rate(requests: int, text: str) -> float | None:
    """`Reqs/sec` is a mean of samples, and the progress bar has only whole seconds."""
    asked = re.search(r" for (\d\S*) using", text)
    shown = re.search(r"(\d\S*s)\s+Done!", text)
    if asked and not (shown and seconds(shown[1]) + 1 < seconds(asked[1])):  # or it was stopped
        return requests / seconds(asked[1])
    if not shown:
        return None
    sampled, whole = float(find(rf"{MARK}\s+{NUMBER}", text, MARK)[0]), seconds(shown[1])
    return requests / min(max(requests / sampled, whole), whole + 1) if sampled else None


def read_json(data: dict[str, Any]) -> LoadTest:
    result, latency = data["result"], data["result"]["latency"]
    errors = result["req4xx"] + result["req5xx"] + result["others"]
    requests = result["req1xx"] + result["req2xx"] + result["req3xx"] + errors
    return LoadTest(
        requests,
        errors,
        requests / result["timeTakenSeconds"],
        latency["mean"] / 1e6,
        {float(percent): us / 1e6 for percent, us in latency.get("percentiles", {}).items()},
        data["spec"]["numberOfConnections"],
        paced=bool(data["spec"].get("rate")),
    )
