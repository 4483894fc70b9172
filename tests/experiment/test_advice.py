"""Advice, on servers where a guess from the symptoms goes wrong."""

import json
from dataclasses import asdict
from pathlib import Path

import advice_audit
import pytest
from helpers import exp, scenario, simulate
from pytest import approx

import iocpsim
from iocpsim import theory
from iocpsim.cli import main
from iocpsim.experiment.findings.of_advice import Advice, TimeSpent
from iocpsim.experiment.findings.of_points import Standing


def advised(*args, **kwargs):
    return simulate(*args, advice=True, **kwargs)


def kinds(actions):
    return [action.kind for action in actions]


def first(result):
    return result.found(Advice).changes[0]


def test_a_tail_that_one_query_makes_is_cut_by_that_query_and_not_by_cpus():
    hit = f"{{weight: 4, steps: [cpu: {exp('1ms')}]}}"
    miss = f"{{steps: [cpu: {exp('1ms')}, async: {{lognormal: {{p50: 10ms, p99: 100ms}}}}]}}"
    result = advised(f"{{hit: {hit}, miss: {miss}}}", "{rate: 1200/s}", 2, goals__p99="36ms")
    advice, spent = result.found(Advice), result.found(TimeSpent)
    assert first(result).set == {
        "handler.miss.steps.1.async": {"lognormal": {"p50": "5ms", "p99": "50ms"}}
    }
    # The slowest 1% are the slowest 5% of misses: 10 ms x 10^(1.645 / 2.326) = 51 ms, and 2 more.
    changed = iocpsim.run(result.scenario.set(dict(first(result).set)), advice=False, jobs=1)
    assert (advice.before, changed.summary.latency_p99_s[0]) == approx((0.053, 0.0275), rel=0.07)
    assert first(result).after.low < 0.0275 < first(result).after.high
    assert first(result).meets_goals
    assert ["threads"] in map(kinds, advice.no_help)
    assert (spent.slowest, spent.parts[0].state, spent.commonest[0]) == (0.01, "io", "miss")


def test_quick_requests_behind_slow_ones_get_threads():
    mix = f"{{quick: {{weight: 4, steps: [cpu: 200us]}}, slow: {{steps: [block: {exp('50ms')}]}}}}"
    result = advised(mix, "{rate: 1000/s}", 4, 14, goals__quick__p99="2ms", run__requests=10_000)
    assert (kinds(first(result).actions), first(result).meets_goals) == (["threads"], True)
    # Under 1% may find every thread taken, with 10.2 of them busy on average.
    assert theory.erlang_c(first(result).set["pool.threads"], 10.2) < 0.01
    assert result.found(TimeSpent).parts[0].state == "queue"


def test_two_limits_that_hide_each_other_are_raised_together():
    handler = f"[cpu: 100us, {{hold: db, steps: [block: {exp('5ms')}]}}]"
    result = advised(
        handler,
        "{rate: 1420/s}",
        threads=8,
        resources__db=8,
        goals__p99="28ms",
        run__requests=20_000,
    )
    assert theory.mmc_percentile(8, 1.42, 5, 99) > 28 > theory.mmc_percentile(12, 1.42, 5, 99)
    assert (kinds(first(result).actions), first(result).meets_goals) == (["threads", "slots"], True)


def test_a_starving_pool_needs_a_minimum_and_not_cores():
    load = "{phases: [{rate: 50/s, for: 2s}, {rate: 300/s, for: 10s}]}"
    result = advised("[cpu: 1ms, block: 100ms]", load, threads=8, pool__policy="dotnet")
    by_kind = {kinds(change.actions)[0]: change for change in result.found(Advice).changes}
    assert first(result) is by_kind["threads"]
    assert 30 < first(result).set["pool.threads"] < 50  # 300/s x 101 ms
    assert [by_kind[kind].after.value for kind in ("threads", "async")] == approx(
        [0.101] * 2, rel=0.06
    )
    assert "cpus" not in by_kind
    assert f"ThreadPool.SetMinThreads({first(result).set['pool.threads']}, " in result.verdict[3]
    assert result.found(Standing).row.recovery.stays_down


def test_the_change_that_ends_a_retry_storm_is_named():
    phases = "[{rate: 100/s, for: 3s, params: {sql: 400ms}}, {rate: 100/s, for: 6s}]"
    load = f"{{phases: {phases}, timeout: 500ms, retries: 3}}"
    result = advised("[cpu: 1ms, block: $sql]", load, threads=8, extra="params: {sql: 30ms}")
    assert result.found(Standing).storm
    assert (result.advice.metric[0], result.advice.kinds[0]) == ("failed_share", ["threads"])
    assert first(result).after.value < 0.002
    assert first(result).set["pool.threads"] > 100 * 0.4


def test_a_lock_whose_holder_has_no_thread_for_its_task_is_not_blamed():
    handler = "[{hold: cache, steps: [parallel: [[cpu: 5ms]]]}]"
    pool = {"pool__policy": "dotnet", "pool__cooperative_blocking": False}
    result = advised(handler, "{phases: [burst: 12]}", 2, 2, resources__cache=1, **pool)
    assert 12 < first(result).set["pool.threads"] < 17
    assert first(result).after.value == approx(5e-3 * 6.5)  # twelve in turn
    assert result.found(TimeSpent).holders.what.endswith("a task that has no thread to run it")


def test_requests_that_wait_for_their_own_cores_thread_are_seen_to():
    pools = {"accept": {"threads": 1}} | {f"core{n}": {"threads": 1} for n in range(5)}
    steps = {
        f"c{n}": {"steps": [{"post": f"core{n}"}, {"cpu": {"exponential": "1ms"}}]}
        for n in range(5)
    }
    changes = {"pool": None, "pools": pools, "handler": steps, "run.requests": 5000}
    result = iocpsim.run(scenario("[cpu: 1ms]", "{rate: 3000/s}").set(changes), jobs=1)
    spent = result.found(TimeSpent)
    # Each core is an M/M/1 queue that is 60% busy, so that is the share of time spent queueing.
    assert (spent.wait.state, spent.wait.share) == ("queue", approx(0.6, abs=0.1))
    assert (spent.held_back, spent.cpu_busy) == (False, approx(3 / 8, rel=0.03))
    assert kinds(first(result).actions) == ["threads"]
    assert result.found(Standing).kinds == tuple(steps)


def test_threads_are_not_advised_alone_where_the_concurrency_value_would_idle_them():
    result = advised(f"[cpu: {exp('1ms')}]", "{rate: 3000/s}", threads=1, port__concurrency=1)
    advice = result.found(Advice)
    assert (advice.before, kinds(first(result).actions)) == (None, ["threads", "concurrency"])
    assert ["threads"] in map(kinds, advice.no_help)


def test_a_sound_server_is_told_how_much_more_it_can_take():
    # M/M/1 has a mean of 1 / (1000 - rate) s, which is 2.5 ms at 600/s.
    result = advised(f"[cpu: {exp('1ms')}]", "{rate: 300/s}", 1, 1, goals__mean="2.5ms")
    advice = result.found(Advice)
    assert (advice.is_sound, advice.changes) == (True, ())
    assert advice.headroom.load.rate == approx(570, rel=0.1)
    assert result.advice.empty


def test_turning_requests_away_does_not_count_as_a_gain():
    result = advised(
        f"[block: {exp('5ms')}]",
        "{rate: 3000/s, timeout: 10s}",
        goals__mean="6ms",
        run__requests=3000,
    )
    assert result.found(Advice).changes
    assert not any("admission" in each for each in result.advice.kinds)


def test_a_faster_step_keeps_the_slowdown_of_its_phase():
    load = "{phases: [{rate: 50/s, for: 1s}, {rate: 50/s, for: 1s, params: {sql: 40ms}}]}"
    result = advised("[block: $sql]", load, extra="params: {sql: 10ms}")
    assert first(result).set == {"load.phases.1.params.sql": "20ms", "params.sql": "5ms"}


VARIANTS = """
machine: {cpus: 2, context_switch: 0}
params: {calls: [[{block: 8ms}]]}
load: {clients: 12}
variants:
  today: {handler: [{cpu: 100us}, {parallel: $calls, waiting: async}]}
  idle: {handler: [{cpu: 1us}]}
sweep: {pool.threads: [2x, 64]}
run: {requests: 2000}
"""


def test_each_change_can_be_typed_and_does_what_it_promises(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("s.yaml").write_text(VARIANTS, encoding="utf-8")
    assert main(["run", "s.yaml", "--out", "out", "--jobs", "1"]) == 0
    advice = json.loads(Path("out/advice.json").read_bytes())
    assert (advice["metric"], advice["before"]) == ("throughput_per_s", approx(4 / 8e-3, rel=0.03))
    assert {"threads", "async", "step"} <= {*change["kinds"] for change in advice["changes"]}
    monkeypatch.setattr(iocpsim, "save", lambda result, *_: saved.append(result) or [Path()])
    for change in advice["changes"]:
        saved, options = [], [*("--set", f"{k}={json.dumps(x)}") for k, x in change["set"].items()]
        assert main(["run", "s.yaml", "--no-advice", "--jobs", "1", *options]) == 0
        assert list(saved[0].summary.throughput_per_s) == approx([change["after"]], rel=0.01)
        assert saved[0].advice.empty


def test_findings_are_frozen_and_json_can_hold_them():
    result = iocpsim.run(iocpsim.from_text(VARIANTS), jobs=1)
    for finding in [*result.findings, *iocpsim.size(result.scenario, jobs=1).findings]:
        json.dumps(asdict(finding), allow_nan=False)
        with pytest.raises(AttributeError):
            finding.anything = 1


def test_advice_does_not_depend_on_the_number_of_jobs():
    server = scenario(f"[block: {exp('5ms')}]", "{rate: 2900/s}", run__requests=2000)
    one, two = (iocpsim.run(server, jobs=jobs, cache=False).findings for jobs in (1, 2))
    assert one == two


@pytest.mark.parametrize("seed", [7010, 7018, 7027])
def test_a_few_seeds_of_the_audit(seed):
    _, checks, _ = advice_audit.audit(seed, [], jobs=1)
    assert {"effects", "harmless", "near the best"} <= {topic for topic, _, _ in checks}
    assert [check for check in checks if not check[1]] == []


def test_where_time_goes_in_a_long_timed_load_is_said_of_its_worst_moment():
    phases = "{phases: [{rate: 100/s, for: 20s}, {burst: 100}, {rate: 100/s, for: 20s}]}"
    result = simulate("[block: 5ms]", phases, threads=1, advice=True)
    assert result.found(TimeSpent).is_at_the_worst
    assert "At the worst moment, requests spend" in " ".join(result.verdict)
    whole = simulate("[block: 5ms]", "{phases: [burst: 100]}", threads=1, advice=True)
    assert not whole.found(TimeSpent).is_at_the_worst
