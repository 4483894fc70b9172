"""Steps that happen by chance, time out, or wait for a timer."""

import pytest
from helpers import exp, row, scenario, simulate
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
