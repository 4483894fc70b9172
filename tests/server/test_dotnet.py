"""The .NET pool, against hand calculation, published figures and the real runtime's."""

import json
from pathlib import Path
from statistics import median

import pytest
from helpers import row, scenario, simulate
from pytest import approx

import iocpsim
from iocpsim import invariants
from iocpsim.kernel import ms, s
from iocpsim.server import Server

RUNS = Path(__file__).parents[2] / "benchmarks" / "dotnet_pool" / "runs.jsonl"


def dotnet(handler, load, cpus=2, **changes):
    return scenario(handler, load, cpus, "1x", pool__policy="dotnet", **changes)


def story(*args, length="10s", **changes):
    recording = iocpsim.trace(dotnet(*args, **changes), length=length)
    invariants.check(recording.trace)
    return recording


def when(kind, recording):
    return [record.time / ms for record in recording.trace.records if record.kind == kind]


def burst(count):
    return f"{{phases: [burst: {count}]}}"


def test_threads_are_made_when_needed_and_retire_to_none():
    recording = story("[cpu: 1ms]", "{arrivals: [1s]}", cpus=8, length="60s", machine__timer_tick=0)
    # The first worker asks for a second, which finds nothing to do.
    assert (when("spawn", recording), when("exit", recording)) == ([1000] * 2, [21_000, 21_001])


def test_an_idle_pool_costs_no_events():
    server = Server(dotnet("[cpu: 1ms]", "{arrivals: [0, 600min]}").points[0].model)
    server.run(60 * s)
    server.machine.env.step()  # the mark that ended the run
    assert server.machine.env.peek() == 36_000 * s  # the next arrival


def test_starvation_adds_a_worker_every_second_duty():
    recording = story("[block: 60s]", burst(5))
    assert when("spawn", recording) == [0, 0, 1000, 2000, 3000, 4000]  # the fifth asks for one more
    told = " ".join(recording.narration())
    assert "The gate thread saw no progress for 500 ms, so the goal is now 3" in told
    assert "adds no worker: a worker started or finished an item in the last 500 ms" in told


def test_with_full_cpus_it_waits_a_second_for_each_worker():
    recording = story("[cpu: 60s]", burst(4), length="7s")
    assert when("spawn", recording) == [0, 0, 2500, 6000]
    assert "the CPUs are over 80% busy" in " ".join(recording.narration())


def test_any_completion_puts_off_starvation():
    recording = story("[block: 400ms]", burst(40), length="5s", pool__hill_climbing=False)
    assert when("spawn", recording) == [0, 0]


@pytest.mark.parametrize(
    ("tick", "times"),
    [(0, [25, 50, 100, 150, 225]), ("15.625ms", [31.25, 62.5, 125, 187.5, 265.625])],
)
def test_task_waits_are_made_up_for_ever_more_slowly(tick, times):
    recording = story("[sync_over_async: 60s]", burst(9), length="280ms", machine__timer_tick=tick)
    assert when("spawn", recording) == [0, 0, 0, 0, *times]


def test_the_goal_falls_again_when_the_waits_end():
    records = story("[sync_over_async: 1s]", burst(6), pool__hill_climbing=False).trace.records
    goals = [record.detail[0] for record in records if record.kind == "goal"]
    assert (max(goals), goals[-1]) == (8, 2)


def test_a_completion_overtakes_requests():
    # The first request's I/O ends at 2 ms, while the second computes. The third waits its turn.
    recording = story(
        "[cpu: 1ms, async: 1ms, cpu: 1ms]", burst(4), cpus=1, pool__hill_climbing=False
    )
    taken = [r.detail.number for r in recording.trace.records if r.kind == "dequeue"]
    assert taken == [1, 2, 1, 2, 3, 4, 3, 4]


def test_local_work_is_stolen_only_when_nothing_else_waits():
    # The first holder frees the lock at 1 ms, queueing its heir locally, and then blocks.
    held = "[{hold: lock, waiting: async, steps: [cpu: 1ms]}, block: 50ms]"
    kinds = f"{{held: {{steps: {held}}}, other: {{steps: [cpu: 2ms]}}}}"
    load = (
        "{arrivals: [{at: 0, kind: held}, {at: 0, kind: held}" + ", {at: 0, kind: other}" * 3 + "]}"
    )
    recording = story(kinds, load, resources__lock=1, pool__hill_climbing=False)
    taken = [r.detail.number for r in recording.trace.records if r.kind == "dequeue"]
    assert taken == [1, 2, 3, 4, 5, 2]


@pytest.mark.parametrize(("cooperative", "order"), [(True, "1c23"), (False, "123c")])
def test_a_worker_that_waits_for_its_own_task_puts_it_first(cooperative, order):
    kinds = (
        "{parent: {steps: [{parallel: [[cpu: 1ms]], waiting: block}]}, other: {steps: [cpu: 2ms]}}"
    )
    load = "{arrivals: [{at: 0, kind: parent}, {at: 0, kind: other}, {at: 0, kind: other}]}"
    records = story(kinds, load, cpus=1, pool__cooperative_blocking=cooperative).trace.records
    taken = [r.detail for r in records if r.kind == "dequeue"]
    assert "".join(getattr(task, "label", "c") for task in taken) == order


def test_the_checker_catches_work_taken_out_of_turn():
    trace = story("[cpu: 1ms]", burst(5), cpus=1).trace
    one, other = [n for n, record in enumerate(trace.records) if record.kind == "dequeue"][-2:]
    trace.records[one] = trace.records[one]._replace(detail=trace.records[other].detail)
    with pytest.raises(invariants.Violation, match="oldest first"):
        invariants.check(trace)


@pytest.mark.parametrize(("cooperative", "seconds"), [(True, 1.365), (False, 32.5)])
def test_the_published_burst_on_windows(cooperative, seconds):
    """Toub, Performance Improvements in .NET 6: 48 items wait until a 49th runs, on 12 cores."""
    options = {"cpus": 12, "length": "50s", "pool__cooperative_blocking": cooperative}
    taken = when("dequeue", story("[sync_over_async: 60s]", burst(49), **options))
    assert taken[48] / 1000 == approx(seconds, rel=0.2)


@pytest.mark.parametrize(
    ("workload", "handler", "load", "cpus"),
    [
        (
            "block 30 0 0 rate 400 40",
            "block: {uniform: [24ms, 36ms]}",
            "{rate: 400/s, for: 40s}",
            4,
        ),
        (
            "sync_over_async 100 0 0 rate 500 30",
            "sync_over_async: {uniform: [80ms, 120ms]}",
            "{rate: 500/s, for: 30s}",
            8,
        ),
    ],
)
def test_the_real_runtime(workload, handler, load, cpus):
    runs = map(json.loads, RUNS.read_text(encoding="utf-8").splitlines())
    real = median(run["mean_s"] for run in runs if run["workload"] == workload)
    options = {
        "machine__timer_tick": 0,
        "run__replications": 12 if "block" in handler else 2,
        "pool__policy": "dotnet",
    }
    assert row(f"[cpu: 20us, {handler}]", load, cpus, "1x", **options).latency_mean_s == approx(
        real, rel=0.25
    )


def test_hill_climbing_finds_the_threads_that_a_steady_blocking_load_needs():
    def run(**changes):
        options = {"pool__policy": "dotnet", "run__replications": 2, **changes}
        return simulate(
            "[cpu: 2ms, block: 30ms]", "{rate: 800/s}", 4, "1x", **options
        ).summary.iloc[0]

    got = run(run__requests=5000)
    assert (got.status, got.threads_mean > 800 * 0.032) == ("ok", True)
    assert run(pool__hill_climbing=False, run__budget=20_000).throughput_per_s == approx(
        125, rel=0.01
    )


def test_its_port_never_gates_and_a_late_trace_knows_its_queues():
    busy = dotnet("[cpu: 1ms, block: 20ms]", "{rate: 500/s}", port__concurrency=1)
    assert busy.points[0].model.front.port.concurrency > 10**9
    recording = iocpsim.trace(busy, start="1s")
    invariants.check(recording.trace)
    assert max(recording.lanes.queue[0].values()) > 300
