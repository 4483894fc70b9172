"""Findings that must be true of the server, not only of the points that were tried."""

from helpers import exp, row, said, simulate
from pytest import approx

import iocpsim
from iocpsim.experiment.findings.of_advice import Advice, TimeSpent
from iocpsim.experiment.findings.of_points import LatencyWithoutQueue, Standing
from iocpsim.experiment.findings.of_sweeps import Choice, Comparison, PoolSizes, RuleOfThumb


def bundled(name, changes):
    return iocpsim.run(iocpsim.load(name, changes), jobs=1, cache=False, advice=False)


def test_the_least_bad_pool_is_not_enough():
    changes = {"pool.max_threads": 20, "sweep.pool.threads": [8, 20], "run.replications": 2}
    [sweep] = bundled("cold-burst", changes).found(PoolSizes).sweeps
    assert sweep.enough is None
    assert sweep.ample.threads > 600 * 0.05


def test_the_2x_rule_is_judged_against_what_the_server_could_do():
    changes = {"sweep.params.wait": ["1ms", "9ms"], "sweep.pool.threads": ["1x", "2x"]}
    result = bundled("rule-of-thumb", changes)
    rule = result.found(RuleOfThumb)
    assert (rule.holds_up_to, rule.fails_from) == (None, 1)
    assert [each.double.share for each in rule.sweeps] == approx([0.921, 0.2], abs=0.005)
    assert "params." not in said(result)


def test_a_resource_that_is_not_full_can_be_the_limit():
    handler = f"[cpu: 10us, {{hold: a, steps: [block: {exp('1ms')}]}}]"
    load = f"{{clients: 30, think: {exp('30ms')}}}"
    result = simulate(handler, load, threads=64, resources__a=1, run__requests=10_000)
    assert result.summary.limited_by[0] == "the resource a"


def test_a_comparison_names_what_changed_most():
    variants = "variants: {before: {params.c: 1ms}, after: {params.c: 3ms}}"
    result = simulate("[cpu: $c, block: 100ms]", "{rate: 2000/s}", threads=400, extra=variants)
    found = result.found(Comparison)
    assert found.columns[0] == "cpu_busy"
    assert [row.figures["cpu_busy"] for _, row in found.rows] == approx([0.25, 0.75], rel=0.01)


def test_a_mean_that_the_p99_hides_is_named_but_a_saturated_latency_ranks_nothing():
    result = simulate(
        f"[cpu: {exp('200us')}]", threads=200, extra="sweep: {port.concurrency: [0, 200]}"
    )
    found = result.found(Comparison)
    gated, open_ = (row.figures["latency_mean_s"] for _, row in found.rows)
    assert (found.worse, open_ / gated) == ((), approx(200 / 8, rel=0.03))
    assert result.found(LatencyWithoutQueue)
    assert "mean latency (no queue)" in result.table()


def test_a_higher_concurrency_value_is_chosen_where_it_wins():
    costs = {"machine__cache_refill": "8us", "machine__context_switch": "3us"}
    sweep = "sweep: {port.concurrency: [0, 200]}"
    result = simulate(
        f"[cpu: {exp('50us')}, block: {exp('50us')}]", threads=200, extra=sweep, **costs
    )
    assert [level.label for level in result.found(Comparison).best] == ["200"]


def test_async_handlers_wait_as_long_as_blocking_ones():
    sweep = "sweep: {params.wait: [1ms, 4ms], pool.threads: [1x, 2x]}"
    result = simulate(f"[cpu: {exp('1ms')}, async: $wait]", extra=sweep, run__requests=2000)
    sweeps = result.found(PoolSizes).sweeps
    assert [(sweep.wait_ratio, sweep.enough.threads) for sweep in sweeps] == [(1, 8), (4, 8)]


def test_an_idle_pool_keeps_no_timer_running():
    assert row("[cpu: 1ms]", "{rate: 0.00001/s}", pool__policy="dotnet").status == "ok"


def test_a_full_queue_is_not_the_limit_of_a_full_pool():
    got = row("[block: 10ms]", "{rate: 1000/s, spacing: even}", threads=4, admission__max_queue=1)
    assert got.limited_by == "the pool"
    assert (
        row("[block: 10ms]", "{rate: 1000/s}", admission__max_in_flight=4).limited_by
        == "the admission limit"
    )


def test_a_long_tail_that_times_out_is_no_incident():
    load = "{phases: [{rate: 100/s, for: 2s}, {rate: 100/s, for: 20s}], timeout: 150ms}"
    result = simulate("[block: {lognormal: {p50: 30ms, p99: 200ms}}]", load, threads=64)
    assert result.summary.recovered_after_s[0] == 0
    assert not result.rows[0].recovery.stays_down


def test_a_timeout_shorter_than_the_steps_is_named():
    result = simulate(
        "[block: 50ms]", "{rate: 200/s, for: 1s, timeout: 20ms, retries: 2}", threads=64
    )
    assert result.found(Standing).too_slow == (0.05, 0.02)
    assert iocpsim.size(result.scenario, jobs=1).threads is None


def test_a_p99_that_rejections_spoil_is_said_to_be():
    result = simulate("[block: 50ms]", "{rate: 500/s, for: 3s}", admission__max_in_flight=10)
    told = said(iocpsim.size(result.scenario, "100ms", jobs=1))
    assert "of requests fail" in told
    assert "the admission limit" in told


def test_a_grid_of_pools_and_concurrency_values_chooses_a_pair():
    sweep = "sweep: {port.concurrency: [1, 2, unlimited], pool.threads: [2, 4, 12, 24]}"
    # Each request keeps a thread for 4 ms and a CPU for 1, so two CPUs need eight threads.
    blocking = simulate("[cpu: 1ms, block: 3ms]", cpus=2, extra=sweep, run__replications=2)
    choice = blocking.found(Choice).row
    assert (choice.threads, choice.concurrency) == (12, 2)


def test_the_minimum_advised_for_a_burst_that_waits_for_tasks_mends_it():
    def outage(**pool):
        handler = "[cpu: 1ms, {hold: db, steps: [sync_over_async: 30ms]}]"
        load = "{phases: [burst: 60, {rate: 20/s, for: 5s}]}"
        return simulate(handler, load, 4, resources__db=5, pool__policy="dotnet", **pool)

    changes = outage(threads=4, advice=True).found(Advice).changes
    [advised] = [
        each.set["pool.threads"] for each in changes if each.set.keys() == {"pool.threads"}
    ]
    # Five slots get through the burst in 60 x 30 / 5 = 360 ms.
    assert outage(threads=advised).summary.latency_max_s[0] < 0.5


def test_a_batch_that_keeps_work_from_idle_threads_is_made_smaller():
    load = "{clients: 40, think: 1ms}"
    result = simulate("[cpu: 500us, sleep: 200us]", load, 1, 64, port__batch=16, advice=True)
    assert result.advice.set[0] == {"port.batch": 1}


def test_time_spent_in_branches_is_that_of_the_last_to_end():
    # Two rounds of 10 ms, where ample threads would need one.
    forks = "[{parallel: [[block: 10ms]], copies: 8, waiting: async}]"
    result = simulate(forks, "{rate: 10/s, for: 6s, spacing: even}", threads=4, advice=True)
    assert (result.found(TimeSpent).wait.state, result.found(TimeSpent).wait.share) == (
        "queue",
        0.5,
    )
