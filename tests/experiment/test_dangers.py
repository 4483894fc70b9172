"""What a short run does not meet: rare stalls, deadlocks, collapses and the end of growth."""

import pytest
from helpers import exp, row, said, scenario, simulate
from pytest import approx

import iocpsim
from iocpsim.experiment.findings.of_points import (
    Collapses,
    DeadlockRisk,
    HoldCycle,
    StillGrowing,
    Unseen,
)
from iocpsim.experiment.points import PointResult
from iocpsim.experiment.targets import passes
from iocpsim.measure import metrics
from iocpsim.scenario.model.hold_order import deadlocking_cycle


def stalling(stall, one_in, around="{hold: db, steps: [%s]}", **changes):
    step = f"{{block: {{samples: [100us, {stall}], weights: [{one_in - 1}, 1]}}}}"
    changes = {"resources__db": 1, "goals__p99": "5ms", "run__budget": 20_000} | changes
    return simulate(f"[cpu: 100us, {around % step}]", "{rate: 1000/s}", **changes)


@pytest.mark.parametrize(
    "around", ["{hold: db, steps: [%s]}", "{hold: db, steps: [{parallel: [[%s]], waiting: async}]}"]
)
def test_a_stall_that_was_never_drawn_leaves_the_goal_undecided(around):
    result = stalling("300s", 10**7, around)
    got, unseen = result.summary.iloc[0], result.found(Unseen)
    assert (got.status, got.goals, result.passes) == ("undecided", "undecided", False)
    assert result.summary[["latency_mean_s", "latency_p99_s"]].isna().all(axis=None)
    # Every 10,000 s, it holds up the requests of 300 s and of the 40 s that those take to clear.
    assert (unseen.time, unseen.holds_up) == (300, approx(0.034, rel=0.03))
    assert len(result.replications) == 5  # more would not meet it either


def test_a_rare_wait_that_holds_nobody_up_leaves_a_percentile_alone():
    result = stalling("300s", 10**7, "%s")
    assert (result.passes, result.summary.latency_p99_s[0]) == (True, approx(2e-4, rel=0.01))
    assert 2e-4 + 300 / 10**7 < result.summary.latency_mean_s_high[0] < 2.5e-4


def test_a_goal_that_even_the_stall_would_meet_is_met():
    result = stalling("300s", 10**7, goals__p99="10min")
    assert (result.summary.status[0], result.passes) == ("ok", True)
    assert result.verdict[0].startswith("The goal is met: p99 is somewhere from")


def test_a_rare_kind_can_stall_a_server_with_many_short_branches():
    # Once in 1,000 s, it takes all four CPUs for 25 s.
    rare = "[{parallel: [[cpu: 100ms]], copies: 1000, waiting: async}]"
    kinds = f"{{usual: {{weight: 999999, steps: [cpu: 100us]}}, rare: {{steps: {rare}}}}}"
    result = simulate(kinds, "{rate: 1000/s}", 4, goals__p99="5ms", run__requests=1000)
    assert (result.summary.goals[0], result.found(Unseen).kind) == ("undecided", "rare")


def test_a_stall_far_over_the_goal_is_a_miss():
    got = stalling("1s", 10_000, run__budget=60_000).summary.iloc[0]
    # It holds up 11% of requests, for 1 s at first and ever less.
    assert got.goals == "missed"
    assert got.latency_p99_s_low < 0.91 < got.latency_p99_s_high


def test_the_interval_of_a_far_percentile_allows_for_two_stalls_at_once():
    # 4% of requests are caught in a stall of 200 ms, and 4% of stalls come during another. So over
    # a thousandth of requests can take longer than one stall, though a short run has no such pair.
    got = stalling("200ms", 5000, run__requests=5000).summary.iloc[0]
    assert got.latency_p999_s_high > 1.2 * 0.2


def hold(name, *steps, waiting="block"):
    return f"{{hold: {name}, waiting: {waiting}, steps: [{', '.join(steps) or 'cpu: 20us'}]}}"


AB, BC, CA, BA = (hold(one, hold(other)) for one, other in ("ab", "bc", "ca", "ba"))
TWICE, RATE = hold("db", "block: 1ms", hold("db")), "{rate: 20/s}"
SLOTS = {"a": 1, "b": 1, "c": 1, "db": 10}


@pytest.mark.parametrize(
    ("steps", "load", "threads", "cycle"),
    [
        ([AB, BC], RATE, 64, None),
        ([AB, BA], RATE, 64, (2, ("a", "b"))),
        ([AB, BC, CA], RATE, 64, (3, ("a", "b", "c"))),
        ([AB, BA], "{clients: 1}", 64, None),
        ([hold("c", AB), hold("c", BA)], RATE, 64, None),
        ([TWICE], RATE, 10, (10, ("db",))),
        ([TWICE], RATE, 9, None),
        ([TWICE], "{phases: [burst: 9]}", 64, None),
        ([hold("db", hold("db", hold("db")))], RATE, 5, (5, ("db",))),
        ([hold("db", hold("db", waiting="async"))], RATE, 1, (10, ("db",))),
        ([hold("a", f"parallel: [[{hold('a')}]]")], RATE, 64, (1, ("a",))),
    ],
)
def test_the_order_of_holds_shows_a_deadlock(steps, load, threads, cycle):
    server = scenario(f"[{', '.join(steps)}]", load, threads=threads, resources=SLOTS)
    assert deadlocking_cycle(server.points[0].model) == cycle


@pytest.mark.parametrize(
    "steps", [f"{{x: {{weight: 999, steps: [{AB}]}}, y: {{steps: [{BA}]}}}}", f"[{TWICE}]"]
)
def test_a_server_that_can_deadlock_over_slots_is_never_safe(steps):
    result = simulate(steps, RATE, resources=SLOTS, goals__p99="1s", run__requests=500)
    assert (result.summary.status[0], result.summary.goals[0]) == ("ok", "missed")
    assert result.found(HoldCycle)
    assert not iocpsim.run(result.scenario.set({"goals": {}}), jobs=1, advice=False).passes


def test_size_keeps_clear_of_a_deadlock_over_slots():
    server = scenario(f"[{TWICE}]", RATE, threads=12, resources__db=3, goals__mean="1s")
    assert iocpsim.size(server, vary="resources.db", jobs=1).value == 13
    busy = iocpsim.size(server.set({"load.rate": "2500/s"}), jobs=1)
    assert (busy.threads, busy.answers[0].ruled_out.available) == (None, 2)


def test_a_deadlock_in_one_run_misses_every_goal():
    handler = f"[{hold('db', f'block: {exp("5ms")}', hold('db'))}]"
    run = {"run__duration": "8s", "goals": {"p99": "1s", "cpu": "90%"}}
    result = simulate(handler, "{rate: 200/s}", resources__db=7, **run)
    assert set(result.replications.status) == {"ok", "deadlocked"}
    assert result.summary.goals[0] == "missed"


def test_a_deadlock_that_is_expected_within_a_year_misses_the_goal_as_it_does_in_size():
    handler, goal = f"[cpu: 100us, sync_over_async: {exp('5ms')}]", {"goals__p99": "50ms"}
    enough = iocpsim.size(scenario(handler, "{rate: 200/s}", 4, **goal), jobs=1).threads
    sweep = {"pool.threads": [enough - 1, enough]}
    assert list(simulate(handler, "{rate: 200/s}", 4, sweep=sweep, **goal).summary.goals) == [
        "missed",
        "met",
    ]


def test_size_names_the_maximum_that_keeps_a_growing_pool_from_being_safe():
    # Ten threads wait at once on average, so twelve are soon all taken.
    small = scenario("[sync_over_async: 10ms]", "{rate: 1000/s}", threads=4, pool__max_threads=12)
    text = said(iocpsim.size(small, "1s", jobs=1, cache=False))
    assert "No pool keeps p99" in text
    assert "By the same estimate, a maximum of" in text


def test_a_saturated_pool_that_waits_for_itself_comes_with_its_risk():
    result = simulate("[cpu: 1ms, sync_over_async: 1ms]", threads=64, run__requests=300)
    assert (result.summary.status[0], result.found(DeadlockRisk).threads) == ("ok", 64)


RETRIES = f"[cpu: {exp('1ms')}]", "{rate: 300/s, for: 500ms, timeout: 100ms, retries: 3}", 1


def test_a_timed_load_says_how_rare_a_collapse_its_runs_rule_out():
    # 0.549^5 and 0.98^149 are both 5%.
    assert simulate(*RETRIES).found(Collapses).ruled_out == approx(0.451, abs=0.001)
    result = simulate(*RETRIES, goals__mean="1s")
    assert (result.passes, result.found(Collapses).runs) == (True, 149)


def test_a_collapse_in_one_run_of_fifty_is_not_safe():
    [point] = simulate(*RETRIES, goals__mean="1s", run__replications=50).points
    assert passes(point)
    point.outcomes[0].columns[metrics.MEAN] = 0.5
    assert not passes(PointResult(point.point, point.outcomes))


def test_a_pool_that_is_still_growing_has_not_settled():
    def run(most):
        pool = {"pool__max_threads": most, "pool__grow_delay": "100ms", "run__budget": 20_000}
        return simulate(
            "[cpu: 1ms]", cpus=1, port__concurrency="unlimited", run__replications=2, **pool
        )

    assert run(10_000).summary.status[0] == "undecided"
    assert run(10_000).found(StillGrowing)
    assert (run(20).summary.status[0], run(20).summary.threads_mean[0]) == ("ok", 20)


def test_a_rate_far_above_the_capacity_takes_bounded_work():
    load = "{rate: 100000/s, timeout: 1s, retries: 0}"
    [point] = simulate("[cpu: 1s]", load, run__replications=1).points
    assert (point.status, point.outcomes[0].events < 5_000_000) == ("overloaded", True)


@pytest.mark.parametrize(("rate", "share"), [(600, 0.8844), (2000, 0.366)])
def test_an_overloaded_server_wastes_work_on_requests_that_it_does_not_finish(rate, share):
    # One queue lets the same share x of both packets through, where rate (x + x^2) 1 ms = 1.
    got = row("[cpu: 1ms, async: 5ms, cpu: 1ms]", f"{{rate: {rate}/s}}", 1, run__replications=2)
    assert (got.status, got.throughput_per_s) == ("overloaded", approx(rate * share**2, rel=0.02))


@pytest.mark.parametrize(("goal", "ruling"), [("1%", "met"), ("0.01%", "undecided"), (0, "met")])
def test_no_failure_in_a_short_run_does_not_rule_out_rare_ones(goal, ruling):
    options = {"run__requests": 1000, "run__replications": 3, "goals__failed": goal}
    got = row(f"[cpu: {exp('1ms')}]", "{rate: 100/s, timeout: 1s}", **options)
    assert (got.failed_share, got.failed_share_high) == approx((0, 3 / 3000), rel=0.01)
    assert got.goals == ruling
