"""Goals, and the search for how far a key can go. Expected values are M/M/c's."""

import json
from pathlib import Path

import pytest
from helpers import exp, row, scenario, simulate
from pytest import approx
from scipy.optimize import brentq

import iocpsim
from iocpsim import theory
from iocpsim.cli import main
from iocpsim.experiment.findings.of_sweeps import PoolSizes
from iocpsim.experiment.points import PointResult
from iocpsim.experiment.targets import ruling
from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.outcome import Outcome

WORK = f"[cpu: {exp('1ms')}]"


def size(vary, goals, *args, **kwargs):
    return iocpsim.size(scenario(*args, goals=goals, **kwargs), vary=vary, jobs=1, cache=False)


def test_each_point_meets_its_goals_or_misses_them():
    # M/M/1 has a mean of 1 / (1000 - rate) s: 1.25 ms, 2.5 ms and none.
    rates = ["200/s", "600/s", "1100/s"]
    result = simulate(WORK, "{rate: 1/s}", 1, 1, goals={"mean": "2ms"}, sweep={"load.rate": rates})
    assert list(result.summary.goals) == ["met", "missed", "missed"]
    assert result.verdict[0] == "The goals are met with a load of 200/s."
    [line] = [each for each in iocpsim.plot.goals(result).lines if each.get_label() == "goal"]
    assert line.get_ydata()[0] == 0.002


def test_a_point_on_its_goal_gets_more_replications_and_is_then_undecided():
    on_it = {"goals": {"mean": "2ms"}, "run__requests": 1000, "sweep": {"run.seed": [1, 2, 3, 4]}}
    result = simulate(WORK, "{rate: 500/s}", 1, 1, **on_it)
    undecided = [point for point in result.points if ruling(point) == "undecided"]
    assert len(undecided) >= 3  # one interval in twenty lies to one side by chance
    assert {len(point.outcomes) for point in undecided} == {20}
    assert list(result.summary.goals == "met") == list(result.summary.latency_mean_s_high <= 0.002)
    asked_for_five = simulate(WORK, "{rate: 500/s}", 1, 1, run__replications=5, **on_it)
    assert len(asked_for_five.replications) == 4 * 5


@pytest.mark.parametrize("vary", ["pool.threads", "load.rate"])
def test_the_answer_of_size_passes_a_strict_run(vary, monkeypatch):
    monkeypatch.setattr("iocpsim.experiment.search.judge._REQUESTS_AT_A_VALUE", 100_000)
    # With runs this short, one of them is far less sure than the search's own trials.
    brief = {"run__requests": 400, "run__replications": 5}
    server = scenario(
        f"[block: {exp('1ms')}]", "{rate: 2000/s}", threads=4, goals__mean="1.15ms", **brief
    )
    found = iocpsim.size(server, vary=vary, jobs=1, cache=False)
    answer = server.set({vary: found.threads or f"{found.value}/s"})
    assert iocpsim.run(answer, advice=False, jobs=1).passes


def test_size_takes_no_more_threads_than_a_strict_run_needs():
    # With 5 threads the mean is 1.02 ms, which only a long run can tell from the goal.
    goal, long = {"goals__mean": "1.0225ms"}, {"run__requests": 40_000, "run__replications": 5}
    assert theory.mmc_mean(5, 2000, 0.001) == approx(1.02e-3, rel=1e-3)
    server = scenario(f"[block: {exp('1ms')}]", "{rate: 2000/s}", **goal, **long)
    threads = iocpsim.size(server, jobs=1).threads
    result = iocpsim.run(
        server.set({"sweep.pool.threads": [threads - 1, threads]}), advice=False, jobs=1
    )
    assert list(result.summary.goals == "met") == [False, True]


def test_a_request_that_failed_counts_as_too_slow():
    def ruling(**goals):  # M/M/1/2 at a load of 1 turns a third away, and keeps the rest quick
        return row(WORK, "{rate: 1000/s}", 1, 1, admission__max_queue=1, goals=goals).goals

    assert ruling(p99="1s") == ruling(mean="1s") == ruling(failed="30%") == "missed"
    assert ruling(p50="1s", failed="40%", throughput="600/s") == "met"


def test_a_kind_has_goals_of_its_own():
    kinds = "{Quick: {steps: [block: 1ms]}, slow: {steps: [block: 9ms]}}"
    assert row(kinds, "{clients: 1}", goals__Quick__p99="2ms", goals__failed=0).goals == "met"
    assert row(kinds, "{clients: 1}", extra="goals: {Slow.P99: 2ms}").goals == "missed"


def test_a_percentile_with_too_few_requests_is_not_met():
    assert row("[block: 1ms]", "{rate: 50/s, for: 1s}", goals__p999="1s").goals == "undecided"


def test_a_pool_that_misses_the_goal_is_not_called_enough():
    result = simulate(
        "[block: 5ms]", "{rate: 100/s}", goals__p99="4ms", sweep={"pool.threads": [8, 16]}
    )
    assert result.found(PoolSizes).sweeps[0].enough is None


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ("p98=1ms", "--goal: goals.p98: is an unknown key; did you mean"),
        ("cpu=70", "write a share as 70%"),
        ("p99=50", "has no unit"),
        ("p99<=5ms", "is not NAME=VALUE"),
        ("reads.p99=5ms", "names no kind"),
    ],
)
def test_bad_goals(goal, message, capsys):
    assert main(["run", "fast-path", "--goal", goal]) == 2
    assert message in capsys.readouterr().err


def test_strict_is_a_check_for_ci(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "machine: {cpus: 1}\nload: {rate: 10/s}\nhandler: [cpu: 1ms]\ngoals: {cpu: 50%}"
    Path("s.yaml").write_text(text, encoding="utf-8")
    monkeypatch.setattr(iocpsim, "save", lambda *_: [Path("drawing takes long")])

    def status(*options):
        return main(["run", "s.yaml", "--jobs", "1", *options])

    assert status("--strict") == status("--goal", "mean=0.5ms") == 0
    assert status("--strict", "--goal", "mean=0.5ms") == 3
    assert status("--strict", "--set", "goals={}", "--set", "load.rate=2000/s") == 3


def test_the_highest_rate():
    exact = brentq(lambda rate: theory.mmc_mean(2, rate, 0.001) - 0.0015, 1, 1999)
    found = size("load.rate", {"mean": "1.5ms"}, WORK, "{clients: 3}", 2, "1x")
    assert (found.key, found.value) == ("load.rate", approx(exact, rel=0.02))
    assert found.verdict[0].startswith("The highest rate that keeps mean latency within 1.5 ms is")
    assert found.answers[0].fullest[0] == ("the CPUs", approx(exact / 2000, rel=0.03))


def test_the_fewest_cpus(tmp_path):
    assert theory.mmc_percentile(6, 5, 1, 99) > 5.5 > theory.mmc_percentile(7, 5, 1, 99)
    iocpsim.save(size("machine.cpus", {"p99": "5.5ms"}, WORK, "{rate: 5000/s}", 2, "1x"), tmp_path)
    saved = json.loads((tmp_path / "size.json").read_bytes())
    assert (saved["key"], saved["value"]) == ("machine.cpus", 7)
    assert not any(t["replications"] for t in saved["answers"][0]["trials"] if t["value"] <= 5)


def test_the_longest_query_and_the_fewest_connections():
    def found(key):
        handler = "[{hold: db, steps: [block: $query]}]"
        extra = "resources: {db: 6}\nparams: {query: {uniform: [1ms, 1ms]}}"
        return size(key, {"throughput": "2900/s"}, handler, "{clients: 8}", extra=extra)

    assert found("params.query").value == approx(6 / 2900, rel=0.01)
    assert found("resources.db").value == 3


def test_goals_that_pull_opposite_ways_leave_a_window():
    # Each client adds 100/s and 10% of the one CPU, so only 6 give 550/s within 65%.
    goals = {"throughput": "550/s", "cpu": "65%"}
    assert size("load.clients", goals, "[cpu: 1ms, block: 9ms]", "{clients: 1}", 1, 32).value == 6


def test_a_key_that_makes_no_difference():
    handler = "[block: 1ms, {hold: lock, steps: [cpu: 1ns]}]"
    found = size("resources.lock", {"mean": "2ms"}, handler, "{clients: 2}", resources__lock=2)
    assert found.verdict[0].startswith("The number of slots in lock makes no difference")


def test_a_goal_that_nothing_meets_needs_no_simulation():
    found = size("machine.cpus", {"p99": "4ms"}, WORK, "{rate: 100/s}")
    assert (found.value, found.requests_simulated) == (None, 0)
    assert found.answers[0].ruled_out.best == approx(4.605e-3, rel=0.02)  # ln(100) ms


def test_a_pool_is_varied_at_its_own_concurrency_value():
    found = size("pool.threads", {"throughput": "4500/s"}, "[block: 1ms]", port__concurrency=3)
    assert (found.value, found.threads, found.concurrency) == (5, 5, 3)


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("machine.cpu", "did you mean `cpus`"),
        ("resources.db", "is not under `resources`"),
        ("port.wake_order", "cannot be varied as a number"),
        ("handler", "is not a number"),
        ("run.seed", "is no part of the server"),
    ],
)
def test_keys_that_cannot_be_varied(key, message):
    with pytest.raises(iocpsim.InputError, match=message):
        size(key, {"p99": "1s"}, WORK)


@pytest.mark.parametrize(
    ("server", "key", "value"),
    [
        # 3.5 erlangs, in requests of many quanta.
        (
            scenario("[cpu: 700ms]", "{rate: 5/s}", cpus=2, machine__quantum="client"),
            "machine.cpus",
            4,
        ),
        # 9.5 erlangs, where a long stride would fall below the minimum of 8.
        (
            scenario("[block: 10ms]", "{rate: 950/s}", threads=8, pool__max_threads=100),
            "pool.max_threads",
            10,
        ),
        (
            scenario("[block: 10ms]", "{rate: 950/s}", threads=8, pool__policy="growing"),
            "pool.max_threads",
            10,
        ),
    ],
)
def test_a_search_gets_past_what_might_stop_it(server, key, value):
    server = server.set({"run.requests": 5000})
    assert iocpsim.size(server, vary=key, jobs=1, cache=False).value == value


def test_the_scenarios_own_gate_rules_no_pool_out():
    gated = scenario("[cpu: 1ms]", "{rate: 4000/s}", port__concurrency=1)
    assert iocpsim.size(gated, jobs=1, cache=False).threads == 5


def test_a_pool_that_meets_the_goals_is_enough_though_a_larger_one_is_quicker():
    # M/M/11 at 10 erlangs has a mean of 1.7 ms, and an ample pool one of 1 ms.
    result = simulate(
        f"[block: {exp('1ms')}]",
        "{rate: 10000/s}",
        extra="goals: {mean: 3ms}\nsweep: {pool.threads: [9, 11, 12]}",
        run__requests=10_000,
    )
    assert result.found(PoolSizes).sweeps[0].enough.threads == 11


def test_a_goal_is_missed_by_an_outage_in_some_replications():
    # Two runs of five are a hundred times over. Student's interval alone would reach the goal.
    [point] = scenario("[cpu: 1ms]", "{rate: 10/s, for: 1s}", goals__mean="1s").points
    runs = [{metrics.MEAN: mean, metrics.REQUESTS: 10} for mean in (100, 100, 0.1, 0.1, 0.1)]
    result = PointResult(point, [Outcome("ok", columns, 10) for columns in runs])
    assert Estimate.of([run[metrics.MEAN] for run in runs]).low < 1
    assert ruling(result) == "missed"
