"""Each bundled scenario answers the question that it asks."""

import jsonschema
import pytest
from pytest import approx
from ruamel.yaml import YAML

import iocpsim
from iocpsim.experiment.findings.of_advice import Advice, TimeSlice, TimeSpent
from iocpsim.experiment.findings.of_points import DeadlockRisk, Standing, StormRisk
from iocpsim.experiment.findings.of_sweeps import Choice, Cliff, Comparison, PoolSizes, RuleOfThumb
from iocpsim.scenario import bundled, json_schema, starter
from iocpsim.scenario.catalogue import BY_QUESTION


def run(name, advice=False, **changes):
    changes = {key.replace("__", "."): value for key, value in changes.items()}
    return iocpsim.run(iocpsim.load(name, changes), jobs=1, cache=False, advice=advice)


def labels(levels):
    return [level.label for level in levels]


def enough(result):
    return [sweep.enough.threads for sweep in result.found(PoolSizes).sweeps]


def recommended(result):
    return [action.kind for action in result.found(Advice).changes[0].actions]


@pytest.mark.parametrize("path", [*bundled().values(), starter()], ids=lambda path: path.stem)
def test_it_asks_a_question_and_fits_the_schema(path):
    assert "?" in iocpsim.load(path).question
    jsonschema.validate(YAML(typ="safe").load(path), json_schema())
    jsonschema.validate(YAML(typ="safe").load(iocpsim.load(path).to_yaml()), json_schema())


def test_each_is_listed_under_one_question():
    assert sorted(name for names in BY_QUESTION.values() for name in names) == sorted(bundled())


def test_shop():
    """700 requests a second, of 10.5 ms each, keep 7.35 of its 8 threads busy."""
    result = run("shop", run__requests=5000)
    assert (result.summary.goals[0], result.summary.limited_by[0]) == ("missed", "the pool")
    assert result.summary.cpu_busy[0] == approx(700 * 0.0005 / 4, rel=0.02)


def test_monday():
    result = run("monday", advice=True)
    assert result.verdict[0].startswith("The simulation agrees with the log:")
    # With no queue, a request takes 0.35 * 325 + 0.15 * 759 + 0.5 * 2 ms.
    assert (recommended(result), result.advice["after"][0]) == (
        ["threads"],
        approx(0.229, rel=0.05),
    )


def test_rule_of_thumb():
    result = run("rule-of-thumb", advice=True, sweep__params__wait=["0.5ms", "1ms", "4ms"])
    rule = result.found(RuleOfThumb)
    assert (rule.holds_up_to, rule.fails_from) == (0.5, 1)
    assert [each.double.share for each in rule.sweeps] == approx([0.997, 0.921, 0.4], abs=0.005)
    assert [(each.enough.threads, each.exact) for each in rule.sweeps[1:]] == [(24, 18), (48, 43)]
    assert result.summary.switch_overhead.max() < 0.01
    assert not result.found(Advice)  # a lesson has no server to advise on


def test_concurrency():
    result = run("concurrency", pool__threads="8x", sweep__port__concurrency=[6, 8, 16])
    below, at, above = result.points
    assert labels(result.found(Comparison).best)[0] == "8"
    assert below.status == "overloaded"
    assert not at["throughput_per_s"].differs_from(above["throughput_per_s"])
    for column in ("switches_per_request", "latency_p99_s"):
        assert above[column].mean > at[column].mean
        assert above[column].differs_from(at[column])


def test_lifo_vs_fifo():
    lifo, fifo = run("lifo-vs-fifo", load__rate="8000/s").summary.itertuples()
    assert lifo.threads_used <= 8
    assert fifo.threads_used == 256
    reload = 0.8e-6 + (256 + 16) * 1024 / 8e9  # on each request, from memory
    assert fifo.cache_overhead == approx(8000 * reload / 8, rel=0.03)
    assert lifo.cache_overhead < fifo.cache_overhead / 100


def test_switch_cost():
    result = run("switch-cost", sweep__pool__threads=[48, 256], run__precision="2%")
    got = result.summary.pivot_table("throughput_per_s", "pool.threads", "variant")
    # With no gate each request has one switch, and beyond the cliff one reload of 34.8 us.
    assert list(got["thread per client"]) == approx([8 / 63.4e-6, 8 / 98.2e-6], rel=0.02)
    assert got.port[256] == approx(got.port[48], rel=0.01)
    assert got["thread per client"][256] < got["FIFO pool"][256] < 0.9 * got.port[256]
    cliff, choice = result.found(Cliff), result.found(Choice).row
    assert [fall[1:3] for fall in cliff.falls] == [(48, 256)] * 2
    assert labels(cliff.spared[0]) == labels(choice.case) == ["port"]
    assert (choice.threads, choice.concurrency) == (48, 8)


def test_fast_path():
    [got] = run("fast-path").summary.itertuples()
    assert (got.threads_used, got.switches_per_request) == (1, 0)


def test_overshoot():
    [got] = run("overshoot").summary.itertuples()
    assert (got.active_max, got.over_limit) == approx((2, 2 / 13))


def test_lifo_stack():
    # T4 takes three. T3 takes the one that finds it busy, parks after it, and so takes the rest.
    assert run("lifo-stack").points[0].thread_shares == [0.5, 0.5]


def test_blocking_vs_async():
    assert enough(run("blocking-vs-async")) == [48, 8]  # 48 is the first tried above 8 x (1 + 4)


def test_starvation():
    means = run("starvation").summary.pivot_table("latency_mean_s", "machine.cpus", "variant")
    # Microsoft measured 0.533, 3.48 and 15.42 s, and did not say on how many CPUs.
    assert list(means.awaited) == approx([0.533] * 3, rel=0.1)
    assert (means.blocking[4], means.polling[4]) == approx((3.48, 15.42), rel=0.25)


def test_hill_climbing():
    result = run("hill-climbing", sweep__pool__threads=[4, 24], run__replications=8)
    assert enough(result) == [24]
    assert list(result.summary.latency_mean_s) == approx([0.68, 0.0307], rel=0.3)  # the real pool's


def test_pool_deadlock():
    result = run("pool-deadlock", advice=True)
    summary = result.summary
    assert recommended(result) == ["async"]
    assert result.found(DeadlockRisk).clients == (48, 49)
    assert list(summary.status == "deadlocked") == list(summary["pool.threads"] <= 48)


def test_cold_burst():
    result = run("cold-burst", sweep__pool__threads=[8, 40])
    small, large = result.summary.itertuples()
    assert enough(result) == [40]
    assert (small.status, small.limited_by) == ("ok", "the pool")
    assert small.latency_p99_s > 3
    assert small.timeout_share > 0.25
    assert large.latency_p99_s == approx(0.2, rel=0.05)  # that of the query itself


def test_long_requests():
    result = run("long-requests", advice=True, sweep__port__concurrency=["1x", "4x"])
    gated, open_ = result.points
    assert recommended(result) == ["concurrency"]
    assert result.found(TimeSlice).after > result.found(Advice).changes[0].after.value
    assert open_["short.latency_p99_s"].mean < gated["short.latency_p99_s"].mean / 10
    assert open_["long.latency_mean_s"].mean > gated["long.latency_mean_s"].mean
    assert open_["long.latency_mean_s"].differs_from(gated["long.latency_mean_s"])


def test_thread_per_request():
    pool, each = run("thread-per-request", load__clients=40).summary.itertuples()
    # 200 us of work, 13 us to create the thread, and two switches of 3.4 us.
    assert each.throughput_per_s == approx(8 / 219.8e-6, rel=0.02)
    assert pool.throughput_per_s > 1.05 * each.throughput_per_s


def test_lock_convoy():
    result = run("lock-convoy", port__concurrency=0, sweep__pool__threads=[8, 32])
    few, many, _, unfair = result.summary.throughput_per_s
    assert min(few, unfair) > 1.08 * many
    assert [s.tried[-1].is_enough for s in result.found(PoolSizes).sweeps] == [False, True]
    assert list(result.summary.spin_overhead > 0) == [False, False, True, True]
    # Where each heir finds an idle CPU, the lock is held for its 4 us, a switch and a refill.
    roomy = {"machine__cpus": 16, "pool__threads": 32, "port__concurrency": 0}
    [convoy] = run("lock-convoy", variant="fair lock", **roomy).summary.throughput_per_s
    assert convoy == approx(1 / 7.4e-6, rel=0.03)


def test_runtimes():
    result = run("runtimes", advice=True, run__replications=2, run__budget=200_000)
    summary = result.summary.set_index("variant")
    assert [row.threads for _, row in result.found(Comparison).rows] == [16, 16, 1, 16, 16, 16]
    assert result.found(Advice).is_sound
    assert list(summary.index[summary.status == "overloaded"]) == ["libuv"]
    # Its queue lets a share x of each kind of packet through, where 18,000 (x + x^2) 150 us = 1.
    assert summary.throughput_per_s["libuv"] == approx(18_000 * 0.2876**2, rel=0.03)
    assert summary.cache_overhead.idxmax() == "Java executor"
    assert summary.threads_mean[".NET"] >= 16


def test_retry_storm():
    result = run("retry-storm", run__replications=1)
    got = result.summary.set_index("variant")
    assert [row.recovery.stays_down for row in result.rows] == [True, False, False, False, False]
    assert result.found(Standing).storm
    assert [labels(case) for case in result.found(StormRisk).cases] == [
        ["higher minimum"],
        ["async"],
    ]
    assert list(got.failed_share[["higher minimum", "async"]]) == [0, 0]
    # For 20 s of the 90, nearly all that arrive are turned away.
    assert got.failed_share["queue limit"] == approx(20 / 90, rel=0.1)
    assert got.recovered_after_s["queue limit"] < 2 < got.recovered_after_s["retry budget"]


def test_two_pools():
    result = run("two-pools", run__requests=20_000)
    one, two = result.summary["quick.latency_p99_s"]
    assert two == approx(50e-6 * 4.6, rel=0.1)  # that of its own parsing
    assert one > 5 * two
    assert labels(result.found(Comparison).best) == ["two pools"]


def test_fan_out():
    # The slowest of 10 is under its p99 when each is under its 99.9th: 5 ms x 10^(3.089 / 2.326).
    one, ten = run("fan-out", sweep__params__calls=[1, 10]).summary.latency_p99_s
    assert (one, ten) == approx((0.05, 0.1064), rel=0.1)


def test_child_tasks():
    result = run("child-tasks", run__replications=1)
    assert [row.recovery.stays_down for row in result.rows] == [False, True, False]
    # Starvation adds about a thread a second for as long as it is down, and each takes a request.
    assert result.summary.threads_max[1] > 40


def test_port_per_core():
    result = run("port-per-core", sweep__params__work=["1us", "100us"], run__requests=3000)
    tiny, usual = (each for each in result.findings if isinstance(each, Comparison))
    assert (labels(tiny.best), labels(usual.best)) == (
        ["a port for each core"],
        ["one shared port"],
    )
    assert result.summary.throughput_per_s[0] == approx(1 / 360e-9, rel=0.01)


def test_container():
    result = run("container", advice=True, run__budget=100_000)
    assert result.summary.cpu_busy[0] * 16 == approx(300 * (0.002 * 199 + 0.24) / 200, rel=0.1)
    assert result.found(TimeSpent).parts[0].what == "the CPU quota"
    assert ["quota"] in ([a.kind for a in x.actions] for x in result.found(Advice).changes)


def test_gc_pauses():
    result = run("gc-pauses", advice=True, run__budget=50_000)
    assert (result.found(TimeSpent).parts[0].what, recommended(result)) == ("a pause", ["pauses"])
    assert "threads" in [each[0].kind for each in result.found(Advice).no_help]


def test_framework():
    result = run("framework", run__replications=2)
    old, new = result.summary.latency_mean_s
    assert old > 30 > 0.1 > new  # about a thread a second, until most of the 100 clients have one
    assert labels(result.found(Comparison).best) == [".NET 10"]
