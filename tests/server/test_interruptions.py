"""Pauses, a CPU quota and background work, against hand calculation."""

import json

import pytest
from helpers import HOSTILE, exp, row, scenario, simulate, story
from pytest import approx

import iocpsim
from iocpsim import invariants
from iocpsim.experiment.findings.of_points import JobsBehind, Unseen
from iocpsim.present.words.journey import Explainer

PAUSES = {"machine__pauses": {"every": "200ms", "for": "40ms"}}
SOON = {"machine__pauses": {"every": "10ms", "for": "4ms"}}
BRIEF = {"run__requests": 8000, "run__replications": 3}


def test_pauses_under_a_light_load():
    # A fifth of requests meet one, and wait for anything from 0 to 40 ms.
    got = row("[cpu: 1us]", "{rate: 100/s}", **PAUSES, **BRIEF)
    assert (got.latency_mean_s, got.latency_p99_s) == approx((4e-3, 38e-3), rel=0.03)
    assert got.paused_share == approx(0.2, rel=0.01)


def test_a_stopped_thread_keeps_its_place_on_the_port_and_its_io_goes_on():
    kinds = "{work: {steps: [cpu: 12ms]}, wait: {steps: [block: 11ms]}}"
    load = "{arrivals: [{at: 0, kind: wait}, {at: 0, kind: work}, {at: 1ms, kind: work}]}"
    when = story(kinds, load, port__concurrency=1, **SOON)
    assert (when("wake"), when("finish")) == ([11], [14, 16, 36])


@pytest.mark.parametrize(("threads", "throttled", "slowest"), [(8, 0.75, 76e-3), (2, 0, 1e-3)])
def test_a_quota(threads, throttled, slowest):
    load = f"{{clients: {threads}}}"
    got = row("[cpu: 1ms]", load, threads=threads, machine__quota={"cpus": 2}, **BRIEF)
    assert (got.throughput_per_s, got.throttled_share, got.latency_max_s) == approx(
        (2000, throttled, slowest), rel=0.02
    )
    assert got.limited_by == "the CPU quota"


def test_under_a_quota_the_tail_grows_towards_the_period_as_threads_are_added():
    """As in the README of uber-go/automaxprocs, with as many runnable threads as CPUs allow."""
    options = {"machine__quota": 2, "sweep": {"port.concurrency": [2, 8, 24]}, **BRIEF}
    tails = simulate("[cpu: 1ms]", cpus=24, **options).summary.latency_max_s
    assert list(tails) == approx([0.001, 0.076, 0.0927], rel=0.02)  # 1 + 100 (1 - 2 / n) ms


def test_an_idle_server_saves_no_quota_up():
    when = story("[cpu: 80ms]", "{arrivals: [10s]}", machine__quota="500m", length="20s")
    assert when("finish") == approx([10_130], abs=0.1)


def test_dotnet_counts_the_quota_as_its_processors():
    [point] = scenario("[cpu: 1ms]", pool={"policy": "framework"}, machine__quota=2.5).points
    assert (point.model.front.threads, point.model.front.io_threads) == (3, 3)
    assert scenario("[cpu: 1ms]", machine__quota=2.5).points[0].model.front.threads == 16


def test_background_work_holds_requests_up_and_is_not_one_of_them():
    job = {"background": {"export": {"every": "1s", "steps": [{"cpu": "100ms"}]}}}
    got = row("[cpu: 1us]", "{rate: 100/s}", threads=1, **job, run__requests=20_000)
    assert (got.latency_mean_s, got.throughput_per_s) == approx((5e-3, 100), rel=0.03)
    assert (got.cpu_busy, got.latency_max_s) == approx((0.1 / 8, 0.1), rel=0.01)


def test_background_work_that_never_catches_up_is_an_overload():
    job = {"background": {"export": {"every": "1ms", "steps": [{"block": "2ms"}]}}}
    assert (
        row("[cpu: 1ms]", "{clients: 2}", threads=1, **job, run__replications=1).status
        == "overloaded"
    )


def test_a_pause_that_no_run_met_leaves_the_goal_undecided():
    pauses = {"machine__pauses": {"every": "1000min", "for": "30min"}, "goals__p99": "50ms"}
    result = simulate(f"[cpu: {exp('1ms')}]", "{rate: 1000/s}", **pauses, **BRIEF)
    assert (result.summary.goals[0], result.found(Unseen).time) == ("undecided", 1800)


def test_every_view_tells_of_a_pause_and_of_background_work(tmp_path):
    job = {"background": {HOSTILE + '"': {"every": "3ms", "steps": [{"cpu": "2ms"}]}}}
    server = scenario("[cpu: 1ms]", "{arrivals: [3.5ms, 9.5ms]}", threads=1, **job, **SOON)
    recording = iocpsim.trace(server)
    invariants.check(recording.trace)
    assert "request 2 took 6.5 ms, 62% of it stopped by a pause" in recording.verdict[0]
    quicker = recording.survey.by_latency[1]
    assert "100% of their time on the background" in Explainer(recording.survey).headline(quicker)
    iocpsim.save(recording, tmp_path)
    events = json.loads((tmp_path / "trace.json").read_bytes())["traceEvents"]
    assert [(x["ts"], x["dur"]) for x in events if x["name"] == "a pause"] == [(10_000, 4000)]


def test_the_checker_catches_a_thread_that_runs_in_a_pause():
    trace = iocpsim.trace(scenario("[cpu: 12ms]", "{arrivals: [0]}", **SOON)).trace
    trace.records = [each for each in trace.records if each.kind != "stop"]
    with pytest.raises(invariants.Violation, match="during a freeze"):
        invariants.check(trace)


def test_a_job_keeps_the_case_of_its_name():
    server = scenario("[cpu: 1ms]", extra="background: {Export: {Every: 1s, steps: [cpu: 1ms]}}")
    [(name, job)] = server.set({"background.Export.every": "2s"}).points[0].model.background.items()
    assert (name, job.every.time) == ("Export", 2e9)


def test_jobs_that_pile_up_in_a_pool_of_their_own_are_a_danger_that_size_mends():
    text = """
        machine: {cpus: 4}
        pools: {web: {threads: 4}, jobs: {threads: 1}}
        load: {rate: 1000/s}
        handler: [cpu: 100us]
        background: {export: {every: 100ms, steps: [block: 250ms], pool: jobs}}
        goals: {p99: 1s}
        run: {requests: 1000}
    """
    result = iocpsim.run(iocpsim.from_text(text), advice=False, jobs=1)
    assert (result.passes, result.found(JobsBehind).limit) == (False, "the pool jobs")
    assert iocpsim.size(iocpsim.from_text(text), vary="pools.jobs.threads", jobs=1).threads == 3


@pytest.mark.parametrize(
    "pool", ["{threads: 500}", "{policy: per_request, max_threads: 500, create_cost: 0}"]
)
def test_a_job_does_not_make_the_ready_threads_of_a_saturated_server_an_overload(pool):
    text = f"""
        machine: {{cpus: 1}}
        pool: {pool}
        port: {{concurrency: unlimited}}
        load: saturated
        handler: [cpu: 4ms, block: 4ms]
        background: {{export: {{every: 1s, steps: [block: 50ms]}}}}
        run: {{replications: 2}}
    """
    [row] = iocpsim.run(iocpsim.from_text(text), advice=False, jobs=1).summary.itertuples()
    assert (row.status, row.throughput_per_s) == ("ok", approx(1 / 4e-3, rel=0.02))
