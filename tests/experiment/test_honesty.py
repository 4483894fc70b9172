"""Tails, rare kinds, statuses and cold starts: places where a quick answer is a wrong one."""

import math

import numpy as np
import pytest
from helpers import exp, row, scenario, simulate
from pytest import approx

import iocpsim
from iocpsim.experiment.conclusions import comparing
from iocpsim.experiment.findings.of_points import ColdStart, DeadlockRisk, StormRisk, Unseen
from iocpsim.experiment.points import PointResult
from iocpsim.experiment.replicate.risk import Risk
from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.histogram import Histogram, Pooled
from iocpsim.measure.outcome import Outcome


def rare_lock(one_in, **changes):
    """2% of the time, the lock is held for 600 ms."""
    read = "[cpu: 100us, {hold: lock, steps: [cpu: 5us]}, block: 10ms]"
    rebuild = "[{hold: lock, steps: [block: 600ms]}]"
    kinds = f"{{read: {{weight: {one_in - 1}, steps: {read}}}, rebuild: {{steps: {rebuild}}}}}"
    load = f"{{rate: {one_in / 30}/s}}"
    return simulate(kinds, load, cpus=4, threads=200, resources__lock=1, **changes)


def test_a_rare_kind_is_awaited_until_its_effect_is_known():
    # The slowest 1% are the rebuilds (0.067%), and reads that come in the first 280 ms of one.
    point = rare_lock(1500).points[0]
    p99 = point["latency_p99_s"]
    assert 0.23 < p99.low < 0.33 < p99.high < 0.43


def test_a_rare_kind_that_was_not_seen_leaves_no_p99():
    result = rare_lock(150_000, run__seed=3, run__budget=50_000)
    got = result.summary.iloc[0]
    assert (got.status, math.isnan(got.latency_p99_s)) == ("undecided", True)
    assert got.latency_mean_s_high > 0.0101 + 0.02 * 0.3  # 2% of requests wait half of a rebuild
    assert result.found(Unseen).kind == "rebuild"


def test_a_rare_kind_that_changes_nothing_withholds_nothing():
    kinds = "{usual: {weight: 1000000, steps: [cpu: 1ms]}, rare: {steps: [cpu: 2ms]}}"
    assert row(kinds, "{rate: 100/s}").latency_p99_s == approx(1e-3)


def packed(times):
    histogram = Histogram()
    histogram.add(np.array(times, dtype=float))
    return histogram.pack()


def test_percentiles_are_pooled_over_replications():
    # One run in five has 10% slow: 2% of all. The mean of the five p99s would be 2.8 s.
    pooled = Pooled([packed([1e9] * 900 + [1e10] * 100), *[packed([1e9] * 1000)] * 4])
    assert pooled.percentile(0.01) == approx((10, 1, 10))
    assert pooled.percentile(0.5) == (1, 1, 1)


def test_a_percentile_that_one_collapsed_run_decides_is_not_exact():
    pooled = Pooled([packed([1e10] * 1000), *[packed([1e9] * 1000)] * 4])
    assert pooled.percentile(0.01) == approx((10, 1, 10))


def test_the_pooled_p99_of_short_runs_near_saturation():
    got = row(
        f"[cpu: {exp('1ms')}]", "{rate: 950/s}", cpus=1, run__requests=5000, run__replications=40
    )
    assert got.latency_p99_s_low < math.log(100) / 50 < got.latency_p99_s_high


def test_an_interval_never_reaches_below_a_twentieth_of_an_amount():
    # The standard error is 20, and t is 2.776.
    assert Estimate.of_amounts([0, 0, 0, 0, 100]) == approx((20, 1, 75.53), abs=0.01)


def test_points_are_compared_by_their_paired_differences():
    def point(factor):
        runs = [{metrics.MEAN: factor * luck, metrics.REQUESTS: 10} for luck in (1, 2, 3, 4, 5)]
        [only] = scenario("[cpu: 1ms]").points
        return PointResult(only, [Outcome("ok", columns, 10) for columns in runs])

    assert not point(1.1)[metrics.MEAN].differs_from(point(1)[metrics.MEAN])
    assert comparing.changes(point(1.1), point(1)) == [metrics.MEAN]


def test_a_longer_replication_weighs_more():
    assert Estimate.of([1, 4], [2, 1]).mean == 2


def test_an_overloaded_pool_grows_until_its_sleeps_no_longer_hold_it_back():
    # Each sleep lasts until the next tick, so full CPUs take 32 threads and not 6.
    options = {"cpus": 4, "threads": 4, "pool__policy": "framework", "run__replications": 2}
    got = row(f"[cpu: {exp('2ms')}, sleep: 1ms]", "{rate: 2500/s}", **options)
    assert (got.status, got.throughput_per_s) == ("overloaded", approx(4 / 0.002, rel=0.05))


def test_a_noisy_probe_is_no_overload():
    kinds = "{quick: {weight: 19999, steps: [cpu: 500us]}, report: {steps: [cpu: 10s]}}"
    assert (
        row(kinds, "{rate: 800/s}", cpus=1, run__budget=100_000, run__replications=2).status == "ok"
    )


SLOW_POOL = {"cpus": 4, "threads": 4, "pool__grow_delay": "500ms", "run__replications": 2}


def test_a_pool_grows_from_its_minimum_under_a_steady_load():
    # It serves 70 + 40t a second, so the backlog is 930t - 20t^2: 10,811 at most, 0 at 46.5 s.
    result = simulate("[block: 50ms]", "{rate: 1000/s}", **SLOW_POOL)
    got = result.summary.iloc[0]
    assert (got.caught_up_after_s, got.cold_backlog_max) == approx((46.5, 10_811), rel=0.04)
    assert (got.status, got.latency_mean_s) == ("ok", approx(0.05, rel=0.01))
    assert got.threads_mean == approx(4 + 2 * 46, rel=0.05)
    assert result.found(ColdStart).takes == approx(46.5, rel=0.04)


@pytest.mark.parametrize(
    "run", [{"run__budget": 10_000}, {"run__duration": "15s", "run__warmup": 0}]
)
def test_a_pool_that_has_not_caught_up_is_never_ok(run):
    result = simulate("[block: 500ms]", "{rate: 1000/s}", **SLOW_POOL, **run)
    assert (result.summary.status[0], result.summary.limited_by[0]) == ("overloaded", "the pool")
    assert result.summary.backlog[0] > 1000


def test_a_backlog_that_admission_bounds_is_no_overload_while_a_pool_grows():
    limits = {"pool__max_threads": 8, "admission__max_queue": 30, "run__budget": 20_000}
    got = row("[block: 10ms]", "{rate: 1000/s}", **SLOW_POOL, **limits)
    assert (got.status, got.rejected_share) == ("ok", approx(0.2, abs=0.02))


def test_a_growing_pool_is_sized_from_cold():
    growing = scenario("[block: 50ms]", "{rate: 1000/s}", **SLOW_POOL | {"run__replications": 5})
    assert 50 <= iocpsim.size(growing, "60ms", jobs=1).threads <= 62


def test_size_finds_a_peak():
    handler = f"[cpu: {exp('30us')}, {{hold: lock, steps: [cpu: 10us]}}, block: {exp('70us')}]"
    costs = {"machine__cache_refill": "20us", "machine__context_switch": "3us"}
    # Up to 8 threads each keep a CPU's cache to themselves. A ninth starts the convoy.
    assert iocpsim.size(scenario(handler, resources__lock=1, **costs), jobs=1).threads == 8


def risk(of):
    model = of.points[0].model
    return Risk(model, model.front)


TASK_WAIT = f"[cpu: 100us, sync_over_async: {exp('2ms')}]", "{rate: 5000/s}"


def test_the_estimated_time_to_deadlock_is_near_the_simulated_one():
    result = simulate(*TASK_WAIT, cpus=4, threads=22, run__duration="60s", run__replications=30)
    estimate = risk(result).mean_time(22)
    assert estimate / 2 < result.summary.deadlock_at_s[0] < 4 * estimate


def test_a_size_that_can_deadlock_comes_with_its_risk():
    found = iocpsim.size(scenario(*TASK_WAIT, cpus=4), jobs=1)
    # Poisson(10.5) reaches 39 about once in 10^11, and a year has 1.6 x 10^11 arrivals.
    assert 39 <= found.threads <= 43
    assert found.answers[0].can_deadlock
    assert simulate(*TASK_WAIT, cpus=4, threads=34).found(DeadlockRisk).after < 365 * 86_400


def test_threads_on_their_way_to_a_task_wait_count_towards_a_deadlock():
    handler = f"[sleep: {exp('6ms')}, sync_over_async: {exp('4ms')}]"
    result = simulate(
        handler, "{rate: 120/s}", threads=8, run__duration="60s", run__replications=20
    )
    estimate = risk(result).mean_time(8)
    assert estimate / 2 < result.summary.deadlock_at_s[0] < 10 * estimate  # it errs early


def test_a_timed_run_that_could_storm_says_so():
    def storm(retries):
        load = f"{{rate: 400/s, for: 2s, timeout: 1s, retries: {retries}}}"
        return simulate("[cpu: 1ms]", load, cpus=1).found(StormRisk)

    assert (storm(2).attempts, storm(2).capacity) == (1200, 1000)
    assert storm(1) is None


def test_a_server_that_falls_behind_at_once_is_still_looked_at_for_long():
    # Each of 8 threads does one request a tick, and all wake together: 512/s.
    load = "{rate: 1400/s, spacing: even, timeout: 200ms, retries: 0}"
    got = row("[cpu: 2ms, sleep: 1ms]", load, cpus=4, threads=8)
    assert (got.status, got.limited_by) == ("overloaded", "the pool")
    assert got.throughput_per_s == approx(8 / 0.015625, rel=0.01)


def test_a_slow_phase_counts_towards_the_risk_of_deadlock():
    def safe_size(slow):
        load = f"{{phases: [{{rate: 1400/s, for: 1s, params: {{work: {slow}}}}}]}}"
        kinds = "{a: {weight: 36, steps: [cpu: $work]}, b: {steps: [sync_over_async: 9ms]}}"
        return risk(scenario(kinds, load, extra="params: {work: 1ms}")).safe_size

    # In a second at 11 ms, 650 queue; one in 37 of them takes a thread and keeps it.
    assert safe_size("1ms") < 650 / 37 < safe_size("11ms")


def test_a_pool_that_finishes_nothing_is_still_the_limit():
    load = "{clients: 400, think: {exponential: 1ms}, timeout: 60ms, retries: 0}"
    changes = {"pool__grow_delay": "100s", "run__replications": 1}
    got = row("[cpu: 500us, sync_over_async: 6ms]", load, threads=4, **changes)
    assert (got.status, got.limited_by) == ("overloaded", "the pool")
