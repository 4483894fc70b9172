"""The sizing search, against pools whose answer theory gives."""

import json

import pytest
from helpers import RATIOS, RULE_OF_THUMB, exp, scenario
from pytest import approx
from scipy.stats import binom

import iocpsim
from iocpsim import theory
from iocpsim.experiment.points import PointResult
from iocpsim.experiment.search.criteria import lead_on_the_best
from iocpsim.measure.metrics import MEAN
from iocpsim.measure.outcome import Outcome


def size(*args, p99=None, **kwargs):
    return iocpsim.size(scenario(*args, **kwargs), p99, jobs=1, cache=False)


@pytest.mark.parametrize(("cpus", "ratio"), [(2, 0.25), (2, 4), (8, 1), (8, 2)])
def test_the_smallest_pool_that_reaches_95_percent(cpus, ratio):
    found = size(f"[cpu: {exp('1ms')}, block: {exp(f'{ratio}ms')}]", cpus=cpus)
    assert abs(found.threads - RULE_OF_THUMB[cpus][1][RATIOS.index(ratio)]) <= 1
    assert found.concurrency == cpus
    assert [(rule.value, rule.concurrency) for rule in found.answers[0].rules.values()] == [
        (2 * cpus, cpus),
        (round(cpus * (1 + ratio)), cpus),
    ]


def test_the_smallest_pool_that_meets_a_p99():
    assert theory.mmc_percentile(11, 10, 1, 99) > 5.5 > 5.1 > theory.mmc_percentile(12, 10, 1, 99)
    found = size(f"[block: {exp('1ms')}]", "{rate: 10000/s}", p99="5.5ms", run__budget=100_000)
    assert found.threads == 12


def test_the_smallest_pool_that_keeps_up():
    found = size("[cpu: 0.1ms, block: 0.9ms]", "{rate: 10500/s}", run__budget=150_000)
    assert found.threads == 11
    assert found.answers[0].one_fewer.status == "overloaded"
    # Constant times halve Erlang C's wait, nearly.
    queued = found.answers[0].found.queued
    assert queued.low < theory.erlang_c(11, 10.5) / 500 / 2 < queued.high


def test_a_pool_that_deadlocks_is_not_enough():
    assert size("[cpu: 1ms, sync_over_async: 1ms]", "{clients: 20}", cpus=2).threads == 21


def test_the_concurrency_value_leaves_the_cpu_count_only_when_it_must():
    # Two long requests fill both slots. A third slot lets the short ones in after a quantum.
    kinds = "{long: {weight: 0, steps: [cpu: 10s]}, short: {steps: [cpu: 1us]}}"
    load = f"{{arrivals: [{'{at: 0, kind: long}, ' * 2}{'1ms, ' * 1000}]}}"
    found = size(kinds, load, cpus=2, p99="1s")
    assert (found.threads, found.concurrency) == (3, 3)


@pytest.mark.parametrize(
    ("handler", "rate", "p99", "limit"),
    [
        (
            "[cpu: 1ms]",
            9000,
            None,
            "The limit is the CPUs: the load keeps 9 CPUs busy, and it has 8",
        ),
        (
            "[{hold: db, steps: [block: 1ms]}]",
            3000,
            "1s",
            "The limit is the resource db: the load keeps 3 slots",
        ),
        ("[block: 5ms]", 100, "4ms", "The handler's own steps are too slow"),
    ],
)
def test_when_nothing_is_enough_the_limit_is_named(handler, rate, p99, limit, tmp_path):
    found = size(handler, f"{{rate: {rate}/s}}", p99=p99, resources__db=2)
    assert found.verdict[0].startswith("No pool")
    assert limit in found.verdict[0]
    assert found.requests_simulated == 0  # the demands alone show it
    iocpsim.save(found, tmp_path)
    assert json.loads((tmp_path / "size.json").read_bytes())["threads"] is None


def test_each_variant_gets_an_answer_and_the_pool_sweep_is_ignored(tmp_path):
    extra = (
        "variants: {two: {machine.cpus: 2}, four: {machine.cpus: 4}}\nsweep: {pool.threads: [1, 9]}"
    )
    iocpsim.save(size("[cpu: 1ms]", extra=extra), tmp_path)
    saved = json.loads((tmp_path / "size.json").read_bytes())
    assert (saved["threads"], saved["concurrency"]) == (2, 2)
    assert [(answer["point"], answer["threads"]) for answer in saved["answers"]] == [
        ("two", 2),
        ("four", 4),
    ]
    assert saved["requests_simulated"] == sum(a["requests_simulated"] for a in saved["answers"]) > 0


def test_a_load_that_only_the_pool_limits_has_no_answer():
    with pytest.raises(iocpsim.InputError, match="no size is enough"):
        size("[block: 1ms]")


def test_a_growing_pool_gets_a_concurrency_value_above_its_minimum():
    kinds = "{long: {weight: 0, steps: [cpu: 10s]}, short: {steps: [cpu: 1us]}}"
    load = f"{{arrivals: [{'{at: 0, kind: long}, ' * 2}{'1ms, ' * 1000}]}}"
    found = size(kinds, load, cpus=2, p99="1s", pool__policy="growing")
    assert (found.threads, found.concurrency) == (1, 3)


def test_a_burst_is_sized_by_its_latency():
    # With n threads, 20 - n of the 20 wait one turn more: 18 make the mean 10% longer.
    load = "{phases: [burst: 20, {rate: 0, for: 5s}]}"
    assert size("[block: 20ms]", load).threads in (18, 19)


def test_only_one_thread_is_safe_from_a_lock_order_deadlock():
    def nested(outer, inner):
        return {
            "steps": [
                {
                    "hold": outer,
                    "steps": [{"cpu": "1ms"}, {"hold": inner, "steps": [{"cpu": "1ms"}]}],
                }
            ]
        }

    crossed = scenario("[cpu: 1ms]", "{clients: 8}", extra="resources: {a: 1, b: 1}").set(
        {"handler": {"x": nested("a", "b"), "y": nested("b", "a")}}
    )
    assert iocpsim.size(crossed, jobs=1).threads == 1


def test_a_pools_maximum_is_named_as_the_limit():
    found = size("[block: 100ms]", "{rate: 400/s, for: 3s}", p99="500ms", pool__max_threads=20)
    assert (found.threads, found.answers[0].fullest[0][0]) == (None, "the pool")


def test_no_minimum_below_the_default_is_advised_for_dotnet():
    found = size("[cpu: 1ms]", "{clients: 2}", pool__policy="dotnet")
    assert (found.threads, found.answers[0].is_the_default) == (8, True)


def test_a_slowly_growing_pool_is_kept_above_what_would_stall_it():
    def sized(**pool):
        handler = f"[cpu: 1ms, sync_over_async: {exp('2ms')}]"
        return size(handler, "{rate: 900/s, for: 1s}", cpus=4, **pool)

    growing = sized(pool__grow_delay="500ms")
    assert growing.threads == sized().threads  # as a fixed pool is, to last a year
    assert "should go a year without a stall" in growing.verdict[0]


def test_a_pool_is_kept_clear_of_a_collapse_that_its_own_runs_missed():
    # The whole burst is ahead of every completion, so a waiter for each thread is a deadlock.
    # The largest need of 16 runs is passed by one run in 17.
    kinds = "{waits: {steps: [sync_over_async: 1us]}, computes: {steps: [cpu: 1ms]}}"
    found = size(kinds, "{phases: [burst: 100]}", cpus=2)
    assert binom.sf(found.threads - 1, 100, 0.5) < 1 / 1000
    assert found.threads < 100  # which could never deadlock
    assert found.answers[0].brink.status == "deadlocked"


def test_what_the_goals_alone_need_is_given_beside_a_stall_free_minimum():
    handler = f"[cpu: 1ms, sync_over_async: {exp('2ms')}]"
    found = size(
        handler, "{rate: 900/s, for: 0.2s}", cpus=4, goals__mean="100min", pool__grow_delay="500ms"
    )
    assert found.threads > 10
    assert found.answers[0].bare.value == 1


def test_a_saturated_pool_outlasts_runs_far_longer_than_its_trials():
    fan_out = "{parallel: [[async: {uniform: [60us, 540us]}]], copies: 4, waiting: block}"
    server = scenario(f"[cpu: {exp('0.8ms')}, block: {exp('0.65ms')}, {fan_out}]")
    found = iocpsim.size(server, jobs=1, cache=False)
    setting = {"pool.threads": found.threads, "port.concurrency": found.concurrency}
    longer = server.set(setting | {"run.requests": 50_000, "run.replications": 2, "run.seed": 2})
    assert iocpsim.run(longer, jobs=1, advice=False).summary.status[0] == "ok"


def test_a_pool_leads_a_best_one_that_deadlocks_in_a_later_run():
    [point] = scenario("[cpu: 1ms]", "{arrivals: [0]}").points
    fine, stuck = Outcome("ok", {MEAN: 0.5}, 1), Outcome("deadlocked", {}, 0)
    ours, best = PointResult(point, [fine, fine]), PointResult(point, [fine, stuck])
    assert lead_on_the_best(ours, best, MEAN, 1.1).mean == approx((0.05 + 0.5) / 2)


def test_a_rule_of_thumb_under_which_most_requests_fail_gets_one_run():
    load = "{rate: 500/s, for: 2s, timeout: 200ms, retries: 0}"
    server = scenario(f"[cpu: 100us, block: {exp('20ms')}]", load, cpus=1)
    [answer] = iocpsim.size(server, jobs=1).answers
    assert answer.rules["The 2x rule"].replications == 1
    assert answer.found.replications >= 4


def test_it_says_when_failures_decided_which_pool_is_the_best():
    """One call in e^3 takes over 3 ms, whatever the pool."""
    call = f"block: {exp('1ms')}"
    said = [
        iocpsim.size(scenario(f"[{step}]", "{clients: 2}", 1, run__budget=20_000), jobs=1).verdict[
            0
        ]
        for step in (call, f"{{{call}, timeout: 3ms}}")
    ]
    assert ["not counting pools in which more requests fail" in x for x in said] == [False, True]
