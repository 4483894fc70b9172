"""What a load tester found, as a row of `measured`."""

import json
import re

from iocpsim.scenario.files.guess import what_it_is
from iocpsim.scenario.files.table import Table
from iocpsim.scenario.units import write_time

from . import bombardier, jmeter, k6, wrk
from .report import PERCENTILES, LoadTest

_COLOURS = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_WANTED = "a report of wrk, wrk2 or bombardier, k6's summary, or JMeter's CSV with a header"


def load_test(text: str) -> dict[str, object]:
    """It has no `load` if the file does not show one."""
    text = re.sub(r"\r\n?", "\n", _COLOURS.sub("", text))
    try:
        return _row(_read(text.replace("\xa0", " ")))  # as pasted from a page
    except (LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"lacks what such a report should have: {error}") from None


def _read(text: str) -> LoadTest:
    for tool in (wrk, bombardier, k6):
        if tool.MARK in text:
            test: LoadTest = tool.read(text)
            return test
    if '"http_reqs"' in text or '"req2xx"' in text:
        # bombardier prints an introduction, and k6's samples are many objects and no summary.
        if (start := text.find("{")) >= 0 and '"Point"' not in text:
            try:
                data, _ = json.JSONDecoder().raw_decode(text, start)
            except ValueError as error:
                raise ValueError(f"is not valid JSON: {error}") from None
            return bombardier.read_json(data) if "result" in data else k6.read_json(data)
    elif not text.lstrip().startswith(("{", "[", "<")):
        table = Table(text, jmeter.NEEDED.issubset)
        if table.header:
            return jmeter.read(table)
    raise ValueError(what_it_is(text, _WANTED))


def _row(test: LoadTest) -> dict[str, object]:
    failed = test.errors / test.requests if test.requests else 1
    if failed > 0.5 or 0 in (test.rate, test.mean):
        raise ValueError(
            f"was mostly errors ({test.errors:,.0f} of {test.requests:,.0f} requests), which "
            "its rate and latencies include; put that right, and test again"
        )
    row: dict[str, object] = {}
    if test.paced:
        row["load"] = {"rate": f"{test.rate:.6g}/s"}
    elif (test.rate or 0) * (test.mean or 0) > 0.6 * test.clients > 0:  # or they paused
        row["load"] = {"clients": test.clients}
    if test.window:
        row["warmup"], row["duration"] = map(_time, test.window)
    if test.rate:
        row["throughput"] = f"{test.rate:.6g}/s"
    if test.mean:
        row["mean"] = _time(test.mean)
    found = {name: test.percentiles.get(percent) for percent, name in PERCENTILES.items()}
    if percentiles := {name: _time(time) for name, time in found.items() if time}:
        row |= {"wrk": percentiles} if test.corrected else percentiles
    return row | ({"failed": f"{100 * failed:.4g}%"} if failed else {})


def _time(seconds: float) -> str:
    return write_time(1e9 * seconds, 6)
