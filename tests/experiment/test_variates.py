"""Estimates with control variates, and the runs that they shorten."""

import numpy as np
import pytest
from helpers import exp, row, scenario, simulate
from pytest import approx

import iocpsim
from iocpsim import theory
from iocpsim.experiment import effort

POOL = f"[cpu: {exp('1ms')}, block: {exp('4ms')}]"


@pytest.mark.parametrize("threads", [16, 64])
def test_throughput_is_far_more_precise_than_its_requests_alone_allow(threads):
    result = simulate(POOL, threads=threads)
    [got], runs = result.summary.itertuples(), result.replications
    exact = 8000 * theory.finite_source_use(8, threads, 4)
    assert got.throughput_per_s == approx(exact, abs=got.throughput_per_s_ci95)
    assert got.throughput_per_s_ci95 < 0.001 * exact  # a plain mean would have about 2%
    assert got.latency_p999_s > 0
    assert runs.requests.sum() < 15_000


def test_the_replications_explain_the_summary():
    result = simulate(POOL, "{rate: 5000/s}", threads=32)
    [got], runs = result.summary.itertuples(), result.replications
    assert got.throughput_per_s == approx(
        np.average(runs.throughput_per_s, weights=runs.duration_s)
    )
    assert got.latency_mean_s == approx(np.average(runs.latency_mean_s, weights=runs.requests))
    assert list(runs.plain_throughput_per_s) == approx(list(runs.requests / runs.duration_s))
    assert got.cpu_busy == approx(5000 * 1e-3 / 8, rel=0.003)
    parts = got.time_queue_s + got.time_ready_s + got.time_cpu_s + got.time_blocked_s
    assert parts == approx(got.latency_mean_s)


@pytest.mark.parametrize("changes", [{"run__warmup": 0}, {"admission__max_queue": 5}])
def test_no_control_is_used_where_its_mean_is_not_known(changes):
    runs = simulate(POOL, "{rate: 3000/s}", run__requests=3000, **changes).replications
    assert runs.plain_throughput_per_s.isna().all()


def test_a_crowd_need_not_outlast_its_thinking():
    result = simulate(f"[cpu: {exp('1ms')}]", f"{{clients: 40000, think: {exp('10s')}}}")
    [got] = result.summary.itertuples()
    assert got.throughput_per_s == approx(4000, rel=0.002)
    assert got.latency_mean_s == approx(theory.mmc_mean(8, 4000, 1e-3), rel=0.02)
    assert result.replications.duration_s.max() < 10


def test_a_crowd_that_switches_overwhelm_is_still_given_time_to_settle():
    load = "{clients: 1000, think: {exponential: 1250ms}}"
    got = row(
        "[cpu: 500us, block: 1us, cpu: 500us]",
        load,
        cpus=1,
        threads=200,
        machine__context_switch="500us",
        port__concurrency="unlimited",
        run__replications=2,
        run__precision="3%",
    )
    # With one switch a request it serves 667/s, and Little's law gives the latency.
    assert got.latency_mean_s == approx(1000 / got.throughput_per_s - 1.25, rel=0.05)
    assert got.latency_mean_s > 0.2


def test_a_search_simulates_no_pool_that_the_demands_rule_out():
    sizing = iocpsim.size(
        scenario(POOL, "{rate: 5000/s}", run__requests=10_000), "30ms", jobs=1, cache=False
    )
    [answer] = sizing.answers
    too_few = [tried for tried in answer.trials if tried.value <= 25]
    assert [tried.status for tried in too_few] == ["overloaded"]  # the 2x rule's
    assert not too_few[0].estimate


def test_the_rough_time_follows_the_work_and_the_cores():
    short, long = (scenario(POOL, run__requests=requests) for requests in (10**6, 10**7))
    assert effort.seconds(long, 1) / effort.seconds(short, 1) == approx(10, rel=0.1)
    assert effort.seconds(long, 1) / effort.seconds(long, 64) == approx(5, rel=0.1)  # replications
