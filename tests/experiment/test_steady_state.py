"""Simulated steady states against exact values, and the statistics that find them."""

import math

import numpy as np
import pytest
from helpers import RATIOS, RULE_OF_THUMB, exp, row, scenario, simulate
from pytest import approx

import iocpsim
from iocpsim import theory
from iocpsim.experiment.exact import exact
from iocpsim.experiment.findings.of_points import OneReplication
from iocpsim.experiment.findings.of_sweeps import Comparison
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.histogram import Histogram

CPU = f"[cpu: {exp('200us')}]"
BLOCKING = f"[cpu: {exp('100us')}, block: {exp('200us')}, cpu: {exp('100us')}]"


@pytest.mark.parametrize("cpus", RULE_OF_THUMB)
def test_the_rule_of_thumb_table(cpus):
    waits = [f"{ratio}ms" for ratio in RATIOS]
    summary = simulate(
        f"[cpu: {exp('1ms')}, block: {exp('$wait')}]",
        cpus=cpus,
        extra=f"sweep: {{params.wait: {waits}}}",
    ).summary
    uses = RULE_OF_THUMB[cpus][0]
    assert list(summary.cpu_busy) == approx(uses, rel=0.02)
    assert list(summary.throughput_per_s / (1000 * cpus)) == approx(uses, rel=0.02)


@pytest.mark.parametrize(
    ("limit", "threads", "values"),
    [(2, 6, (11_380.7, 2.2761, 0.2960)), (4, 16, (23_072.1, 4.6144, 0.4199))],
)
def test_the_gate_matches_its_markov_chain(limit, threads, values):
    got = row(BLOCKING, cpus=threads, threads=threads, port__concurrency=limit)
    assert (got.throughput_per_s, got.active_mean, got.over_limit) == approx(values, rel=0.02)


def test_mm8():
    got = row(CPU, "{rate: 32000/s}")
    assert got.latency_mean_s == approx(257.2e-6, rel=0.02)
    assert got.latency_p99_s == approx(1030e-6, rel=0.04)
    assert got.queue_mean == approx(32_000 * 57.2e-6, rel=0.08)


@pytest.mark.parametrize(
    ("time", "mean", "second_moment"),
    [
        ("1ms", 1, 1),
        ("{uniform: [0, 2ms]}", 1, 4 / 3),
        ("{samples: [0.5ms, 0.5ms, 2ms]}", 1, 1.5),
        # sigma = ln(3) / 2.3263, so exp(sigma^2) = 1.2498
        ("{lognormal: {p50: 1ms, p99: 3ms}}", 1.2498**0.5, 1.2498**2),
    ],
)
def test_mg1_for_each_distribution(time, mean, second_moment):
    result = simulate(f"[cpu: {time}]", "{rate: 400/s}", cpus=1)
    latency = (mean + 0.4 * second_moment / (2 * (1 - 0.4 * mean))) / 1000
    assert result.summary.latency_mean_s[0] == approx(latency, rel=0.02)
    assert result.points[0].exact["latency_mean_s"] == approx(latency, rel=1e-3)


def test_clients_that_think():
    # Two clients, one CPU, 1 ms of work and of thought: the CPU idles a fifth of the time.
    got = row(f"[cpu: {exp('1ms')}]", f"{{clients: 2, think: {exp('1ms')}}}", cpus=1)
    assert (got.throughput_per_s, got.latency_mean_s) == approx((800, 1.5e-3), rel=0.02)


def test_the_gate_saves_switches_on_computing_and_adds_them_on_blocking():
    def switches(handler, load, threads, limit):
        options = {"port__concurrency": limit, "run__requests": 30_000}
        return row(handler, load, threads=threads, **options).switches_per_request

    # With the gate, only an arrival that finds a parked thread costs a switch: 1 - Erlang C.
    assert switches(CPU, "{rate: 32000/s}", 64, 8) == approx(1 - theory.erlang_c(8, 6.4), abs=0.02)
    # With none, every arrival does, but for the few that find all 64 threads taken.
    assert switches(CPU, "{rate: 32000/s}", 64, "unlimited") == approx(1, abs=0.01)
    # With none, a blocking request switches only on waking. The gate also parks after overshoot.
    assert switches(BLOCKING, "saturated", 128, "unlimited") == approx(1, abs=0.01)
    assert 1.1 < switches(BLOCKING, "saturated", 128, 8) <= 2


def test_every_column_of_a_server_with_no_randomness():
    got = row(
        "[cpu: 100us, block: 200us]",
        "{clients: 1, think: 94us}",
        cpus=2,
        machine__context_switch="3us",
        run__warmup="1ms",
        run__duration="2s",
    )
    assert dict(
        got[
            [
                name
                for name in got.index
                if name.startswith(("latency", "time"))
                and not name.endswith(("ci95", "low", "high"))
            ]
        ]
    ) == approx(
        {
            **{
                f"latency_{name}_s": 306e-6
                for name in ("mean", "p50", "p90", "p95", "p99", "p999", "max")
            },
            **{
                "time_queue_s": 0,
                "time_ready_s": 0,
                "time_cpu_s": 106e-6,
                "time_blocked_s": 200e-6,
            },
        }
    )
    assert (got.throughput_per_s, got.switches_per_request) == approx((2500, 2))
    assert got.switches_per_s == approx(5000)
    assert (got.cpu_busy, got.switch_overhead) == approx((106 / 800, 6 / 800))
    assert (got.active_mean, got.active_max, got.over_limit) == approx((106 / 400, 1, 0))
    assert (got.queue_mean, got.threads_used, got.limited_by) == (0, 1, "the pool")


@pytest.mark.parametrize("seconds", [5e-6, 50])
def test_auto_settings_scale_with_the_scenario(seconds):
    got = row(f"[cpu: {exp(f'{seconds}s')}]", f"{{rate: {1 / seconds}/s}}", cpus=2)
    assert got.latency_mean_s == approx(4 / 3 * seconds, rel=0.02)  # M/M/2 at half load
    assert got.latency_mean_s_ci95 < 0.04 * got.latency_mean_s


def test_a_rare_long_request_is_not_missed():
    kinds = "{usual: {weight: 999, steps: [cpu: 1ms]}, rare: {steps: [cpu: 1ms, block: 1s]}}"
    got = row(kinds, "{rate: 1000/s}", threads=64, run__budget=200_000)
    assert abs(got.latency_mean_s - 2e-3) < got.latency_mean_s_ci95 < 0.3e-3


def test_a_spent_budget_is_mentioned_only_if_it_leaves_a_goal_open():
    result = simulate(CPU, "{rate: 36000/s}", run__budget=20_000)
    assert result.summary.latency_mean_s_ci95[0] > 0.02 * result.summary.latency_mean_s[0]
    assert "run." not in " ".join(result.verdict)
    goal = {"goals.mean": f"{result.summary.latency_mean_s[0]:.9f}s"}
    close = iocpsim.run(result.scenario.set(goal | {"run.replications": 5}), advice=False, jobs=1)
    assert close.verdict[-1] == "To settle it, add --set run.replications=20."


def test_student_t_interval():
    # The standard deviation is sqrt(2.5), and t(4) at 97.5% is 2.7764.
    half = 2.7764 * math.sqrt(2.5 / 5)
    assert Estimate.of([1, 2, 3, 4, 5]) == approx((3, 3 - half, 3 + half), rel=1e-4)
    assert math.isnan(Estimate.of([1]).ci95)
    assert not Estimate.of([1, math.nan]).known


@pytest.mark.parametrize("median", [300, 1e6, 5e10])
def test_percentiles_are_within_half_a_percent(median):
    times = np.random.default_rng(1).lognormal(math.log(median), 1.5, 50_000).round()
    histogram = Histogram()
    for part in np.split(times, 10):
        histogram.add(part)
    for percent in (50, 99):
        truth = np.percentile(times, percent, method="inverted_cdf")
        assert histogram.percentile(1 - percent / 100) == approx(truth, rel=0.005)


def test_a_percentile_with_too_few_samples_is_empty():
    got = row(CPU, run__requests=150)
    assert got.latency_p50_s > 0
    assert math.isnan(got.latency_p99_s)


@pytest.mark.parametrize("rate", ["40000/s", "44000/s", "900M/s"])
def test_overload_gives_the_capacity_and_no_latency(rate):
    got = row(CPU, f"{{rate: {rate}}}")
    assert (got.status, got.limited_by) == ("overloaded", "the CPUs")
    assert got.throughput_per_s == approx(40_000, rel=0.02)
    assert got[["latency_mean_s", "latency_p99_s", "queue_mean", "time_queue_s"]].isna().all()


@pytest.mark.parametrize("run", [{}, {"run__duration": "50ms", "run__warmup": 0}])
def test_overload_below_the_obvious_bounds(run):
    # The CPUs and the pool could each do 8,000/s, but together they reach 92.1% of that.
    got = row(f"[cpu: {exp('1ms')}, block: {exp('1ms')}]", "{rate: 7600/s}", **run)
    assert got.status == "overloaded"
    assert run or got.throughput_per_s == approx(7368, rel=0.02)


@pytest.mark.parametrize("rate", [36_000, 38_800])
def test_a_busy_server_is_not_overloaded(rate):
    assert row(CPU, f"{{rate: {rate}/s}}", run__requests=20_000, run__budget=100_000).status == "ok"


@pytest.mark.parametrize(
    ("changes", "limit"),
    [
        ({"threads": 64}, "the CPUs"),
        ({"threads": 8}, "the pool"),
        ({"threads": 64, "port__concurrency": 2}, "the concurrency value"),
        ({"load": "{rate: 1000/s}", "threads": 64}, "the CPUs"),
        ({"load": "{clients: 100}", "threads": 8}, "the pool"),
    ],
)
def test_the_limit_is_named(changes, limit):
    assert row(BLOCKING, run__requests=3000, **changes).limited_by == limit


def test_every_point_sees_the_same_work():
    def work(**changes):
        load = "{rate: 5000/s, for: 100ms}"
        table = simulate(BLOCKING, load, **changes).replications
        return list(table.requests), list(table.time_cpu_s)

    requests, cpu = work(threads=2, port__concurrency=1)
    assert work(threads=64) == (requests, approx(cpu))
    assert len(set(cpu)) == 5
    assert work(run__seed=2)[1] != approx(cpu)


def test_results_are_identical_for_any_number_of_jobs():
    swept = scenario(BLOCKING, run__requests=1000, extra="sweep: {pool.threads: [4, 16]}")
    one, two = (
        iocpsim.run(swept, jobs=jobs, cache=False, advice=False).replications for jobs in (1, 2)
    )
    assert one.equals(two)


@pytest.mark.parametrize(
    "changes",
    [
        {"handler": "[cpu: 200us]"},
        {"handler": BLOCKING},
        {"handler": CPU, "machine__cache_refill": "5us"},
        {"handler": CPU, "load": "{rate: 40000/s}"},
        {"handler": f"[block: {exp('1ms')}, cpu: {exp('1ms')}]"},
    ],
)
def test_no_exact_curve_outside_a_formulas_assumptions(changes):
    assert exact(scenario(**changes).points[0].model) == {}


def test_no_exact_percentile_where_packets_overtake():
    model = scenario(CPU, "{rate: 32000/s}", port__concurrency=16).points[0].model
    assert exact(model).keys() == {"throughput_per_s", "latency_mean_s"}


def test_a_verdict_does_not_rank_noise():
    result = simulate(CPU, run__requests=3000, extra="sweep: {run.seed: [1, 2, 3]}")
    assert (len(result.found(Comparison).best), result.found(Comparison).worse) == (3, ())


def test_one_replication_ranks_nothing():
    sweep = "sweep: {machine.cpus: [1, 8]}"
    result = simulate(CPU, run__requests=1000, run__replications=1, extra=sweep)
    assert result.found(OneReplication)
    assert not result.found(Comparison)


@pytest.mark.parametrize(("threads", "burst"), [(64, "100us"), (5, exp("20us"))])
def test_threads_that_wait_whole_quanta_for_a_cpu_count_in_the_latency(threads, burst):
    got = row(f"[cpu: {burst}]", cpus=4, threads=threads, port__concurrency="unlimited")
    assert got.latency_mean_s == approx(threads / got.throughput_per_s, rel=0.01)  # Little's law
    assert got.threads_used == threads


@pytest.mark.parametrize("load", ["saturated", "{clients: 3000}"])
def test_constant_waits_do_not_bias_a_short_window(load):
    got = row("[cpu: 1us, block: 100ms]", load, threads=3000, run__requests=4000)
    assert got.throughput_per_s == approx(30_000, rel=0.01)


def test_the_capacity_allows_for_timer_ticks():
    # Each thread sleeps to the next tick, so it serves 64 requests a second.
    sleeper = {"handler": "[cpu: 10us, sleep: 1ms]", "threads": 500, "run__requests": 20_000}
    assert row(load="{rate: 26000/s}", **sleeper).status == "ok"
    overloaded = row(load="{rate: 40000/s}", **sleeper)
    assert (overloaded.status, overloaded.limited_by) == ("overloaded", "the pool")
    assert overloaded.throughput_per_s == approx(32_000, rel=0.02)


def test_the_capacity_allows_for_full_batches():
    batches = {"port__batch": 64, "port__dequeue_cost": "500us", "run__duration": "50ms"}
    assert (
        row("[cpu: 10us]", "{rate: 500k/s}", cpus=16, run__replications=1, **batches).status == "ok"
    )


def test_a_request_of_many_branches_gets_lower_minimums_and_the_same_precision():
    fan = "[{parallel: [[async: 1ms]], copies: 500, waiting: async}]"
    result = simulate(fan, "{clients: 1}", run__replications=2)
    assert result.replications.requests.between(500, 1000).all()  # a tenth of 5,000
    assert result.summary.latency_mean_s[0] == pytest.approx(1e-3)
