"""Steps that happen by chance, time out, or wait for a timer."""

import math

import pytest
from helpers import exp, row, scenario, simulate, story
from pytest import approx

import iocpsim
from iocpsim.experiment.findings.of_points import Unseen
from iocpsim.scenario.model.demand import Demand

BRIEF = {"run__requests": 4000, "run__replications": 3}


def test_a_chance_of_a_wait():
    got = row("[cpu: 1ms, {chance: 20%, steps: [block: 10ms]}]", "{clients: 1}", **BRIEF)
    assert (got.latency_mean_s, got.latency_p50_s, got.latency_p90_s) == approx(
        (3e-3, 1e-3, 11e-3), rel=0.01
    )


def test_the_steps_of_a_chance_happen_together_and_chances_inside_it_multiply():
    inner = "{hold: db, steps: [block: 2ms]}, {chance: 50%, steps: [async: 4ms]}"
    server = scenario(
        f"[cpu: 1ms, {{chance: 40%, steps: [{inner}]}}]", "{clients: 1}", resources__db=1
    )
    assert Demand(server.points[0].model).total == approx(2.6e6)
    journeys = iocpsim.trace(server, length="3s").survey.journeys.of.values()
    latencies = [each.latency for each in journeys if each.job.ended]
    assert set(latencies) == {1e6, 3e6, 7e6}
    assert latencies.count(7e6) / len(latencies) == approx(0.2, abs=0.03)


@pytest.mark.parametrize(("chance", "mean"), [(0, 1e-3), ("100%", 3e-3)])
def test_a_chance_that_is_no_chance(chance, mean):
    handler = f"[cpu: 1ms, {{chance: {chance}, steps: [block: 2ms]}}]"
    assert row(handler, "{arrivals: [0]}").latency_mean_s == approx(mean)


def test_a_chance_can_lead_to_another_pool():
    text = """
        machine: {cpus: 4, context_switch: 0}
        pools: {quick: {threads: 2}, slow: {threads: 1}}
        load: {clients: 1}
        handler: [{chance: 25%, steps: [post: slow]}, block: 2ms]
    """
    got = iocpsim.run(iocpsim.from_text(text, {"run.requests": 2000}), advice=False, jobs=1)
    assert got.points[0].fullness["the pool slow"] == approx(0.25, abs=0.1)


def test_a_slow_path_that_no_run_took_leaves_the_goal_undecided():
    rare = "{chance: 0.00001%, steps: [{hold: lock, steps: [block: 5min]}]}"
    handler = f"[{{hold: lock, steps: [cpu: {exp('100us')}]}}, {rare}]"
    result = simulate(handler, "{rate: 1000/s}", resources__lock=1, goals__p99="10ms", **BRIEF)
    assert (result.summary.goals[0], result.found(Unseen).one_in) == ("undecided", approx(1e7))


@pytest.mark.parametrize("form", ["block", "async", "sync_over_async"])
def test_the_share_of_waits_that_reach_their_timeout(form):
    handler = f"[{{{form}: {exp('10ms')}, timeout: 20ms}}]"
    got = row(handler, "{clients: 4}", run__requests=10_000, run__replications=3)
    assert got.failed_share == got.step_timeout_share == approx(math.exp(-2), rel=0.03)
    assert got.latency_max_s < 0.02


@pytest.mark.parametrize("waiting", ["block", "async"])
@pytest.mark.parametrize("lock", [1, {"slots": 1, "fair": False, "spin": "1ms"}])
def test_the_timeout_of_a_hold_covers_only_the_wait_for_the_slot(waiting, lock):
    handler = f"[{{hold: db, waiting: {waiting}, timeout: 5ms, steps: [block: 8ms]}}]"
    when = story(handler, "{arrivals: [0, 1ms, 4ms]}", resources__db=lock)
    assert (when("abort"), when("finish")) == ([6], [8, 16])


def test_an_attempt_that_times_out_frees_what_it_holds_and_is_retried():
    handler = "[{hold: db, steps: [{block: 1s, timeout: 5ms}, cpu: 1ms]}]"
    load = "{arrivals: [0], timeout: 1s, retries: 2, backoff: 1ms}"
    when = story(handler, load, resources__db=1)
    assert when("free") == when("abort") == [5, 11, 18]
    assert not when("finish")


@pytest.mark.parametrize("waiting", ["block", "async"])
@pytest.mark.parametrize(
    ("second", "timeout", "aborts"),
    [("{block: 4ms}", "5ms", [5]), ("{block: 4ms, timeout: 2ms}", "never", [2, 2])],
)
def test_branches_go_on_after_their_request_has_timed_out(waiting, second, timeout, aborts):
    step = f"{{parallel: [[block: 9ms], [{second}]], waiting: {waiting}, timeout: {timeout}}}"
    when = story(f"[{step}, cpu: 1ms]", "{arrivals: [0]}")
    assert (when("abort"), when("branch_end")[-1], when("finish")) == (aborts, 9, [])


def test_a_timeout_ends_what_would_be_a_deadlock():
    got = row("[{sync_over_async: 1ms, timeout: 30ms}]", "{clients: 1}", threads=1, **BRIEF)
    assert (got.status, got.failed_share, got.throughput_per_s) == ("ok", 1, 0)


def test_a_timer_ends_on_a_tick():
    assert story("[{async: 20ms, timer: true}]", "{arrivals: [0]}")("finish") == [31.25]


@pytest.mark.parametrize(("timer", "ends"), [(False, [8, 8, 8]), (True, [8, 16, 16])])
def test_only_the_first_due_timer_overtakes_requests(timer, ends):
    kinds = f"{{wait: {{steps: [{{async: 1ms, timer: {timer}}}]}}, work: {{steps: [cpu: 8ms]}}}}"
    arrivals = [{"at": 0, "kind": kind} for kind in ["wait"] * 3 + ["work"] * 2]
    pool = {"policy": "dotnet", "hill_climbing": False}
    when = story(kinds, cpus=1, pool=pool, machine__timer_tick=0, load={"arrivals": arrivals})
    assert when("finish") == sorted([8, 16, *ends])


def test_waits_that_time_out_at_any_load_are_no_backlog():
    load = "{phases: [{rate: 200/s, for: 1s}, {rate: 100/s, for: 2s}]}"
    [got] = simulate(f"[{{block: {exp('10ms')}, timeout: 20ms}}]", load).rows
    assert not got.recovery.stays_down


def test_a_timer_is_not_called_io():
    recording = iocpsim.trace(scenario("[{async: 20ms, timer: true}]", "{arrivals: [0]}"))
    assert "100% of it awaiting a timer" in recording.verdict[0]
    assert "I/O" not in " ".join(recording.narration())


def test_size_says_when_failures_are_what_misses_a_goal_for_latency():
    server = scenario(f"[{{async: {exp('10ms')}, timeout: 20ms}}]", "{rate: 100/s, for: 3s}")
    found = iocpsim.size(server, "1s", jobs=1)
    assert "with few enough failures. Even at best, 1" in found.verdict[0]  # about 13.5% fail
