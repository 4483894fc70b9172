"""The files that a scenario names. Each here is made up, with figures that are easy to check."""

import json
import random
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import iocpsim
from iocpsim.scenario import limits
from iocpsim.scenario.files import load_tests, perfmon, samples
from iocpsim.scenario.files.load_tests import load_test

SERVER = "machine: {cpus: 4}\nload: {rate: 10/s}\n"
WRK = """\
Running 10s test @ http://localhost/
  2 threads and 9 connections
  Thread Stats   Avg      Stdev     Max   +/- Stdev
    Latency    20.00ms    2.00ms   1.10s    90.00%
    Req/Sec   200.00     10.00   250.00     70.00%
  Latency Distribution
     50%  900.00us
     75%   21.00ms
     90%   25.00ms
     99%    1.05s 
  4000 requests in 10.00s, 1.00MB read
Requests/sec:    400.00
Transfer/sec:    100.00KB
"""  # noqa: W291
WRK2 = WRK.replace("Distribution", "Distribution (HdrHistogram - Recorded Latency)").replace(
    "  4000 req", " 99.900%    1.00m\n  Uncorrected\n 50.000%  1.00us\n  4000 req"
)
BOMBARDIER = """\
Bombarding http://localhost for 10s using 8 connection(s)
Statistics        Avg      Stdev        Max
  Reqs/sec       470.00      10.00     450.00
  Latency       20.00ms     2.00ms    50.00ms
  HTTP codes:
    1xx - 0, 2xx - 3000, 3xx - 600, 4xx - 100, 5xx - 200
    others - 100
"""
CODES = {"req1xx": 0, "req2xx": 4000, "req3xx": 0, "req4xx": 0, "req5xx": 0, "others": 0}
BOMBARDIER_JSON = "Bombarding\n" + json.dumps(
    {
        "spec": {"numberOfConnections": 8},
        "result": CODES | {"timeTakenSeconds": 10, "latency": {"mean": 20000}, "rps": {"mean": 9}},
    }
)
K6_METRICS = {
    "http_reqs": {"count": 4000, "rate": 400},
    "http_req_duration": {"avg": 20, "med": 19, "p(99.9)": 90},
    "http_req_failed": {"passes": 400, "fails": 3600},
}
K6 = """\
     http_req_duration..............: avg=20ms min=1ms med=19ms max=1m2s p(99.9)=90ms
       { expected_response:true }...: avg=30ms
     http_req_failed................: 10.00% 400 out of 4000
     http_reqs......................: 4000   400.0/s
"""
K6_FULL = "TOTAL RESULTS\n" + K6.replace("p(99.9)", "count=4000 p(99.9)")
K6_FULL += "".join(f"  █ {part}: a\n{K6.replace('20ms', '1s')}" for part in ("SCENARIO", "GROUP"))
K6_READABLE = {
    "config": {"duration": 10},
    "results": {
        "metrics": [
            {"name": "http_reqs", "values": {"count": 4000}},
            {"name": "http_req_duration", "values": {"avg": 20, "med": 19, "p95": 30}},
            {"name": "http_req_failed", "values": {"matches": 400, "total": 4000, "rate": 0.1}},
        ]
    },
}
JMETER = """\
timeStamp,elapsed,label,responseMessage,success,Latency
1700000000970,30,b,OK,true,1
1700000000000,10,"a
a",OK,true,1
1700000000000,1000,both,"Number of samples in transaction : 2, number of failing samples : 0",true,1
1700000000500,20,c,No,false,1
"""
PERFMON = r"""\
"(PDH-CSV 4.0) (UTC)(0)","\\H\Process(w3wp)\% Processor Time","\\H\Processor(_Total)\% Processor Time"
"01/02/2026 10:00:00.000"," "," "
"01/02/2026 10:00:01.000","100.5","30.25"
"01/02/2026 10:00:02.000","59.5","49.75"
"""[2:]  # noqa: E501
TIMES = "query,elapsed\nfirst,1.5\nsecond,\nthird,250\n"
CLOSED, USUAL = "load: {clients: 8}", {"throughput": 400, "mean": 0.02}
K6_FIGURES = USUAL | {"p50": 0.019, "p999": 0.09, "failed": 0.1}
SAVED = {
    "plain": str.encode,
    "BOM": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "title": lambda text: f"Tuesday, second try\n\n{text}".encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(content, row="file: data/file", handler="[cpu: 1ms]"):
        (tmp_path / "data").mkdir(exist_ok=True)
        (tmp_path / "data/file").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        measured = f"measured: [{{{row}}}]" if row else ""
        (tmp_path / "s.yaml").write_text(
            f"{SERVER}handler: {handler}\n{measured}", encoding="utf-8"
        )
        return iocpsim.load(tmp_path / "s.yaml")

    return read


def times(read, content, options="column: Elapsed, unit: ms"):
    scenario = read(content, "", f"[block: {{samples: {{file: data\\file, {options}}}}}]")
    return scenario.points[0].model.kinds[""].steps[0].time


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize(
    ("text", "given", "load", "figures"),
    [
        (WRK, "", (8, 0), USUAL | {"p50": 0.0009, "p90": 0.025, "p99": 1.05}),
        (WRK2, "", (0, 400), USUAL | {"p50": 0.0009, "p90": 0.025, "p99": 1.05, "p999": 60}),
        (BOMBARDIER, "", (8, 0), USUAL | {"failed": 0.1}),
        (BOMBARDIER_JSON, "", (8, 0), USUAL),
        (json.dumps({"metrics": K6_METRICS}), CLOSED, (8, 0), K6_FIGURES),
        (
            json.dumps({"metrics": {n: {"values": x} for n, x in K6_METRICS.items()}}, indent=2),
            CLOSED,
            (8, 0),
            K6_FIGURES,
        ),
        (K6, CLOSED, (8, 0), K6_FIGURES),
        (K6_FULL, CLOSED, (8, 0), K6_FIGURES),
        (
            json.dumps(K6_READABLE),
            CLOSED,
            (8, 0),
            USUAL | {"p50": 0.019, "p95": 0.03, "failed": 0.1},
        ),
        (JMETER, CLOSED, (8, 0), {"throughput": 3, "mean": 0.02, "p50": 0.02, "failed": 0.3333}),
    ],
    ids=["wrk", "wrk2", "bombardier", "its JSON", *(f"k6 {n}" for n in range(5)), "JMeter"],
)
def test_load_tests(read, save, text, given, load, figures):
    [row] = read(save(text), f"file: data/file, {given}").measured
    assert (row.model.load.clients, row.model.load.rate) == load
    assert row.figures == approx(figures)


def test_the_mean_of_wrk_leaves_out_the_samples_that_it_adds(read):
    [row] = read(WRK.replace("20.00ms", "75.00ms"), "file: data/file, P90: 24ms").measured
    assert (row.figures["mean"], row.figures["p90"]) == approx((8 / 400, 0.024))
    assert row.corrected == {"p50", "p99"}
    assert not read(WRK2).measured[0].corrected


def test_a_pool_that_grows_slowly_is_measured_after_the_calibration_of_wrk2(read):
    def window(pool):
        text = "Thread calibration: mean lat.: 1ms\n" + WRK2.replace("4000 req", "24000 req")
        return read(text, handler=f"[cpu: 1ms]\npool: {pool}").measured[0].model.run[:2]

    assert window("{policy: dotnet}") == (10e9, 50e9)
    assert window("{threads: 8}") == (None, None)


@pytest.mark.parametrize(
    ("start", "throughput"),
    [
        ("for 10s using 8 connections\n[===] 10s\nDone!", "400/s"),
        ("for 1m0s using 8 connections\n[=  ] 10s\nDone!", "400/s"),  # it was stopped
        ("with 4000 requests using 8 connections\n[===] 100% 8s Done!", "470/s"),
        ("with 4000 requests using 8 connections\n[===] 100% 4s Done!", "800/s"),
        ("", None),
    ],
)
def test_the_throughput_of_bombardier_agrees_with_its_count_and_time(start, throughput):
    text = BOMBARDIER.replace("for 10s using 8 connection(s)", start)
    assert load_test(text).get("throughput") == throughput


def test_sub_results_of_jmeter_are_no_requests():
    rows = [
        "0,100,home,a",
        "0,40,home-0,a",  # a redirect
        "40,60,home-1,a",
        "50,10,home-1-0,a",
        "100,200,home-2,a",  # a sampler of its own, after the other has ended
        "50,950,home-1,b",
    ]
    row = load_test("\n".join(["timeStamp,elapsed,label,threadName", *rows]))
    assert (row["throughput"], row["mean"]) == ("3/s", "416.667ms")


def test_a_report_pasted_from_a_page():
    assert load_test(WRK.replace(" ", "\xa0")) == load_test(WRK)


def test_a_row_overrides_its_file_and_connections_that_failed_do_not_count(read):
    text = WRK.replace(
        "Requests/sec", "  Socket errors: connect 2, read 0, timeout 0\nRequests/sec"
    )
    [row] = read(text, "file: data/file, mean: 5ms, p50: , p90: , p99: ").measured
    assert (row.model.load.clients, row.figures) == (6, {"throughput": 400, "mean": 0.005})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WRK + "  Non-2xx or 3xx responses: 2001", r"mostly errors \(2,001 of 4,000"),
        (WRK + "  Socket errors: connect 0, timeout 50", "leaves 50 timeouts out"),
        (WRK + WRK, "holds 2 runs"),
        (WRK[:300], "is it cut short"),
        (WRK.replace("400.00", "400,25"), "does not give Requests/sec"),
        (WRK.replace("400.00", "40.00"), "needs `load`"),  # so its clients paused
        (K6, "needs `load`, since data/file does not show"),
        (
            '{"metrics": {"http_reqs": {}}}',
            "lacks what such a report should have: 'http_req_duration'",
        ),
        (JMETER.replace("1700000000970", "1.7E+12"), "line 2: timeStamp"),
        (K6_FULL + K6_FULL, "holds 2 runs"),
        ("Tuesday", "is not a report of wrk"),
        ("<testResults/>", "seems to be JMeter's XML log, and not a report of wrk"),
        ('{"resourceSpans": [{"metrics": 1}]}\n{}', "seems to be an OpenTelemetry export"),
        ("#Software: Microsoft Internet Information Services\n", "seems to be an IIS log"),
        ('{"metric": "http_reqs", "type": "Point"}\n{}', "seems to be k6's list of samples"),
        (PERFMON, "seems to be a perfmon log"),
    ],
)
def test_a_load_test_that_cannot_be_used(read, text, message):
    with pytest.raises(iocpsim.InputError, match=f"s.yaml:4: measured.0.*{message}"):
        read(text)


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize(
    "text",
    [PERFMON, PERFMON.replace(",", "\t"), PERFMON.replace(",", ";").replace(".", ",")],
    ids=["commas", "tabs", "semicolons"],
)
def test_perfmon(read, save, text):
    def cpu(column=""):
        row = f"{CLOSED}, cpu: {{file: data/file, {column}}}"
        return read(save(text), row).measured[0].figures["cpu"]

    assert cpu() == approx(0.4)
    assert cpu("column: W3WP") == cpu("column: 2") == approx(0.8 / 4)


def test_typeperf_ends_with_words():
    text = f"\n{PERFMON}\nExiting, please wait...\nThe command completed successfully.\n"
    assert perfmon.cpu_use(text, 4) == approx(0.4)
    assert perfmon.cpu_use(text, 4, "w3wp") == approx(0.2)


def test_idle_time_is_the_opposite_of_use():
    idle = PERFMON.replace("(_Total)\\% Processor Time", "(_Total)\\% Idle Time")
    assert perfmon.cpu_use(idle, 4) == perfmon.cpu_use(idle, 4, 3) == approx(0.6)
    assert perfmon.cpu_use(PERFMON.replace("w3wp", "Idle"), 4, 2) == approx(0.8)
    with pytest.raises(ValueError, match="has no CPU use"):
        perfmon.cpu_use(idle.replace("Processor(", "PhysicalDisk("), 4, 3)


def test_a_translated_counter_is_picked_by_its_number(read):
    text = PERFMON.replace(
        "Processor(_Total)\\% Processor Time", "Processeur(_Total)\\% d'activité"
    )
    with pytest.raises(iocpsim.InputError, match=r"give `column`.*\n  3: .*Processeur"):
        read(text.encode("cp1252"), f"{CLOSED}, cpu: {{file: data/file}}")
    [row] = read(text.encode("cp1252"), f"{CLOSED}, cpu: {{file: data/file, column: 3}}").measured
    assert row.figures == {"cpu": 0.4}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize(
    "text",
    [
        TIMES,
        TIMES.replace(",", ";").replace(".", ","),
        "elapsed\n1,5\n250",
        "elapsed\n1500 µs\n0.25s",
    ],
)
def test_samples(read, save, text):
    assert times(read, save(text)).times == (1_500_000, 250_000_000)


def test_a_lone_column_needs_no_name(read):
    assert times(read, "1.5\n2\n", "unit: us").times == (1500, 2000)
    assert times(read, "time\n1.5\n2\n", "unit: us").times == (1500, 2000)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (TIMES, "column: elapsd, unit: ms", "did you mean `elapsed`"),
        (TIMES, "unit: ms", "needs `column`"),
        (TIMES, "column: elapsed", "line 2: '1.5' has no unit"),
        (TIMES, "column: elapsed, units: ms", "did you mean `unit`"),
        (TIMES + 'x,"1,500"', "column: elapsed, unit: ms", "line 5: '1,500' is ambiguous"),
        (TIMES + "x,1,5", "column: elapsed, unit: ms", "line 5 has 3 cells"),
        (TIMES + "Total,251.5", "column: elapsed, unit: ms", "line 5 is a row of totals"),
        (TIMES + "x,-1", "column: elapsed, unit: ms", "line 5: '-1' is negative"),
    ],
)
def test_samples_that_cannot_be_used(read, text, options, message):
    with pytest.raises(iocpsim.InputError, match=message):
        times(read, text, options)


def test_many_samples_keep_their_mean_and_tail_and_the_resolved_scenario_needs_no_file(read):
    draws = random.Random(1)
    values = sorted(round(draws.lognormvariate(0, 1.5), 4) for _ in range(50_000))
    text = "\n".join(map(str, ["elapsed", *values]))
    scenario = read(text, "", "[block: {samples: {file: data/file, unit: ms}}]")
    resolved = scenario.to_yaml()
    assert "data/file" not in resolved
    time = iocpsim.from_text(resolved).points[0].model.kinds[""].steps[0].time
    assert time == scenario.points[0].model.kinds[""].steps[0].time
    assert time.moments.mean == approx(1e6 * fmean(values), rel=1e-5)
    p99 = 1e6 * values[49_500]
    slower = sum(n for x, n in zip(time.times, time.shares, strict=True) if x > p99)
    assert 50_000 * slower == approx(500, abs=10)


def test_a_file_that_is_missing_or_too_large(read, monkeypatch):
    with pytest.raises(iocpsim.InputError, match=r"nothing\.txt cannot be read from"):
        read("", "file: nothing.txt")
    monkeypatch.setattr(limits, "DATA_BYTES", 10)
    with pytest.raises(iocpsim.InputError, match="larger than the limit"):
        read(WRK)


@settings(max_examples=300)
@given(
    st.sampled_from([WRK, WRK2, BOMBARDIER, BOMBARDIER_JSON, K6_FULL, JMETER, PERFMON, TIMES]),
    st.integers(0, 400),
    st.integers(0, 12),
    st.text('0.,;"\n-e%{[:\0²', max_size=4),
)
def test_damage_gives_a_message(text, start, length, insert):
    text = text[:start] + insert + text[start + length :]
    readers = (
        load_tests.load_test,
        lambda text: perfmon.cpu_use(text, 4),
        lambda text: samples.samples(text, "elapsed", "ms"),
    )
    for reader in readers:
        try:
            assert reader(text) is not None
        except ValueError as error:
            assert str(error)
