"""Loads with a start and an end."""

import pandas as pd
import pytest
from helpers import row, scenario, simulate
from pytest import approx

import iocpsim


def test_a_straggler_does_not_dilute_throughput_or_cpu_use():
    handler = "[cpu: 2ms, async: {lognormal: {p50: 20ms, p99: 2s}}]"
    got = row(handler, "{rate: 1000/s, for: 10s}", cpus=4)
    assert (got.throughput_per_s, got.cpu_busy) == approx((1000, 0.5), rel=0.025)


def test_timed_clients_are_sized_by_what_they_get_while_they_send():
    # 40 clients could fill 4 CPUs, at 4,000/s. That keeps 4,000 x 4 ms = 16 threads busy.
    handler = "{usual: {weight: 999, steps: [cpu: 1ms, block: 1ms]}, slow: {steps: [block: 2s]}}"
    found = iocpsim.size(scenario(handler, "{clients: 40, for: 1s}", cpus=4), jobs=1)
    assert found.answers[0].found.estimate.value > 0.94 * 4000


def test_a_spike_is_placed_in_time():
    load = "{phases: [{rate: 200/s, for: 30s}, {rate: 2400/s, for: 1s}, {rate: 200/s, for: 30s}]}"
    result = simulate("[cpu: 2ms, block: 5ms]", load, cpus=4, threads=64, run__replications=2)
    assert result.summary.status[0] == "ok"
    assert result.summary.limited_by[0] == "the CPUs"
    full = result.over_time.query("cpu_busy > 0.95").time_s
    assert 30 < full.min() < full.max() < 32


def test_a_backlog_at_a_resource_is_seen_and_is_not_ok(tmp_path):
    handler = "[cpu: 1ms, {hold: sql, waiting: async, steps: [async: 600ms]}]"
    load = "{rate: 800/s, for: 10s, timeout: 2s}"
    result = simulate(handler, load, cpus=4, resources__sql=100, run__replications=2)
    assert (result.summary.status[0], result.summary.limited_by[0]) == (
        "overloaded",
        "the resource sql",
    )
    iocpsim.save(result, tmp_path)
    course = pd.read_csv(tmp_path / "over-time.csv")
    assert course.equals(result.over_time)
    assert list(course.columns[:9]) == [
        "time_s", "sent_per_s", "throughput_per_s", "goodput_per_s", "in_flight", "queue_mean",
        "threads", "cpu_busy", "latency_mean_s",
    ]  # fmt: skip
    # 8,000 arrive, and 17 rounds of 100 have had a connection.
    assert course["sql.waiting"].max() == approx(6300, rel=0.03)
    assert course.in_flight.max() == approx(6400, rel=0.03)
    assert course.goodput_per_s[course.time_s > 4].max() == 0


def test_a_warm_up_leaves_out_the_requests_that_arrive_in_it_however_late_they_end():
    # One thread ends them at 10, 20, 30 and 40 ms. The last two arrived at 5 and 15 ms.
    load = "{arrivals: [0, 0, 5ms, 15ms]}"
    got = row("[block: 10ms]", load, threads=1, run__warmup="5ms")
    assert (got.latency_mean_s, got.latency_max_s) == approx((0.025, 0.025))
    with pytest.raises(iocpsim.InputError, match="leaves nothing to measure"):
        row("[block: 10ms]", load, run__warmup="15ms")


@pytest.mark.parametrize(
    ("step", "changes"),
    [
        ("block: 10ms", {"admission__max_wait": "15ms"}),
        ("block: 10ms", {"load__timeout": "25ms", "load__retries": 0}),
        ("{hold: db, waiting: async, timeout: 15ms, steps: [async: 10ms]}", {"resources__db": 1}),
    ],
)
def test_requests_of_the_warm_up_that_fail_after_it_are_no_failures(step, changes):
    load, options = "{arrivals: [0, 0, 0, 100ms]}", {"threads": 1, "machine__timer_tick": 0}
    assert row(f"[{step}]", load, **options, **changes).failed_share == 0.25
    assert row(f"[{step}]", load, **options, **changes, run__warmup="1ms").failed_share == 0


def test_the_slowest_request_is_not_one_of_the_warm_up():
    asked = scenario("[block: 10ms]", "{arrivals: [0, 0, 0, 1s]}", threads=1, run__warmup="1ms")
    assert "request 4 took 10 ms" in iocpsim.trace(asked, slowest=True).verdict[0]
