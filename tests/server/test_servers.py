"""Async I/O, resources, mixes, timed loads and growing pools, against hand calculation."""

import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from multiprocessing import get_context

import pytest
from helpers import exp, row, scenario, simulate
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx

import iocpsim
from iocpsim import invariants
from iocpsim.experiment.replicate.replication import replicate
from iocpsim.kernel import ms


def at(*times):
    return f"{{arrivals: [{', '.join(times)}]}}"


def times_of(kind, *args, length="100s", **kwargs):
    """When, in ms, each record of this kind occurs."""
    trace = iocpsim.trace(scenario(*args, **kwargs), length=length).trace
    invariants.check(trace)
    return [record.time / ms for record in trace.records if record.kind == kind]


def test_async_handlers_match_the_open_network():
    # Two visits to an M/M/2 at 1 erlang, each 4/3 ms, and the I/O.
    handler = f"[cpu: {exp('1ms')}, async: {{uniform: [0, 4ms]}}, cpu: {exp('1ms')}]"
    result = simulate(handler, "{rate: 500/s}", cpus=2, threads=2)
    assert result.summary.latency_mean_s[0] == approx(14 / 3000, rel=0.02)
    assert result.points[0].exact["latency_mean_s"] == approx(14 / 3000)


@pytest.mark.parametrize(
    ("waiting", "step", "threads"), [("block", "block", 32), ("async", "async", 2)]
)
def test_a_saturated_resource_gives_slots_over_holding_time(waiting, step, threads):
    handler = f"[cpu: 10us, {{hold: db, waiting: {waiting}, steps: [{step}: {exp('2ms')}]}}]"
    got = row(handler, "{clients: 32}", threads=threads, extra="resources: {db: 5}")
    assert (got.throughput_per_s, got["db.use"]) == approx((2500, 1), rel=0.02)
    assert got["db.wait_mean_s"] == approx(27 / 2500, rel=0.02)  # by Little's law
    assert got.limited_by == "the resource db"


def test_a_preempted_holder_makes_a_convoy():
    kinds = "{locks: {steps: [{hold: lock, steps: [cpu: 12ms]}]}, long: {steps: [cpu: 10ms]}}"
    load = at("{at: 0, kind: locks}", "{at: 1ms, kind: locks}", "{at: 1ms, kind: long}")
    options = {"machine__quantum": "10ms", "port__concurrency": "unlimited", "resources__lock": 1}
    assert times_of("acquire", kinds, load, cpus=1, threads=3, **options) == [0, 22]


def test_sleep_ends_on_a_tick():
    assert times_of("finish", "[cpu: 2ms, sleep: 1ms, sleep: 16ms]", at("0")) == [46.875]


@pytest.mark.parametrize(("boost", "ends"), [(1, [7, 14]), (0, [12, 14])])
def test_a_boost_on_waking(boost, ends):
    kinds = "{a: {steps: [cpu: 2ms, block: 3ms, cpu: 2ms]}, b: {steps: [cpu: 10ms]}}"
    load = at("{at: 0, kind: a}", "{at: 0, kind: b}")
    assert times_of("finish", kinds, load, cpus=1, machine__wake_boost=boost) == ends


def test_sync_over_async_needs_a_second_thread():
    handler = "[cpu: 1ms, sync_over_async: 5ms, cpu: 1ms]"
    got = row(handler, at("0"), threads=2, machine__context_switch="0.1ms")
    assert (got.latency_mean_s, got.threads_used) == approx((7.3e-3, 2))
    alone = row(handler, at("0"), threads=1)
    assert (alone.status, alone.deadlock_at_s) == ("deadlocked", 1e-3)
    assert "T1 waits for a task" in alone.detail


def test_a_lock_order_deadlock_is_found_while_other_threads_are_free():
    def nested(outer, inner):
        second = f"{{hold: {inner}, steps: [cpu: 1ms]}}"
        return f"{{steps: [{{hold: {outer}, steps: [cpu: 1ms, {second}]}}]}}"

    kinds = f"{{ab: {nested('A', 'B')}, ba: {nested('B', 'A')}}}"
    got = row(
        kinds, at("{at: 0, kind: ab}", "{at: 0, kind: ba}", "9s"), extra="resources: {A: 1, B: 1}"
    )
    assert (got.status, got.deadlock_at_s) == ("deadlocked", 1e-3)
    assert "Whoever holds A waits for B" in got.detail
    assert "T16 waits for B" in got.detail


def test_a_holder_stuck_in_a_waiters_batch_is_a_deadlock():
    kinds = "{locks: {steps: [{hold: lock, steps: [async: 2ms]}]}, long: {steps: [cpu: 5ms]}}"
    load = at("{at: 0, kind: locks}", "{at: 1ms, kind: long}", "{at: 1.5ms, kind: locks}")
    got = row(kinds, load, cpus=1, threads=4, port__batch=8, resources__lock=1)
    assert got.status == "deadlocked"


def test_kinds_have_their_own_latency_and_share():
    kinds = "{a: {weight: 3, steps: [block: 1ms]}, b: {steps: [block: 5ms]}}"
    got = row(kinds, "{clients: 4}")
    assert (got["a.latency_mean_s"], got["b.latency_p99_s"]) == approx((1e-3, 5e-3))
    assert got.latency_mean_s == approx(2e-3, rel=0.02)


def test_phases_send_what_their_rates_say():
    load = "{phases: [{rate: 1000/s, for: 1s}, {ramp_to: 9000/s, for: 2s}, {ramp_to: 0, for: 1s}]}"
    point = simulate("[cpu: 1us]", load).points[0]
    assert point["requests"].mean == approx(1000 + 10_000 + 4500, rel=0.01)
    series = point.course
    for second, rate in [(0, 1000), (1, 3000), (2, 7000), (3, 4500)]:
        during = series["time_s"].astype(int) == second
        assert series["throughput_per_s"][during].mean() == approx(rate, rel=0.04)


def test_a_burst_is_a_backlog_not_an_overload_and_timeouts_are_counted():
    load = "{phases: [burst: 100], timeout: 30ms}"
    result = simulate("[cpu: 1ms]", load, cpus=1)
    got = result.summary.iloc[0]
    assert (got.status, got.limited_by, got.timeouts, got.timeout_share) == (
        "ok",
        "the CPUs",
        70,
        0.7,
    )
    assert (got.latency_mean_s, got.throughput_per_s) == approx((50.5e-3, 1000))
    assert result.replications.warmup_s[0] == 0


def test_a_pool_grows_after_its_delay_and_shrinks_after_its_timeout():
    pool = {"pool__max_threads": 3, "pool__grow_delay": "10ms", "pool__idle_timeout": "1s"}
    options = {"threads": 1, "pool__create_cost": "2ms", "machine__timer_tick": 0, **pool}
    story = "[block: 100ms]", at("0", "0", "0", "0")
    assert times_of("grow", *story, **options) == [10, 20]
    assert times_of("finish", *story, **options) == [100, 112, 122, 200]
    assert times_of("exit", *story, **options) == [1112, 1122]


@pytest.mark.parametrize(("most", "ends"), [(100, [12, 12, 12]), (2, [12, 12, 24])])
def test_thread_per_request(most, ends):
    pool = {"pool__policy": "per_request", "pool__create_cost": "2ms", "pool__max_threads": most}
    assert times_of("exit", "[block: 10ms]", at("0", "0", "0"), **pool) == ends
    assert row("[block: 10ms]", at("0", "0", "0"), **pool).threads_used == 3


@pytest.mark.parametrize(("batch", "per_request"), [(1, 30e-6), (10, 12e-6)])
def test_a_batch_shares_the_cost_of_a_dequeue(batch, per_request):
    got = row("[cpu: 10us]", cpus=1, port__batch=batch, port__dequeue_cost="20us")
    assert got.throughput_per_s == approx(1 / per_request, rel=0.005)


def test_the_largest_machines_work():
    run = {"run__warmup": "1ms", "run__duration": "4ms", "run__replications": 1}
    got = row("[cpu: 1ms]", cpus=1024, threads=32_767, port__concurrency="unlimited", **run)
    assert (got.throughput_per_s, got.active_max) == (1_024_000, 32_767)


def peak_memory(pool, requests):
    [point] = scenario("[cpu: 100us]", "{rate: 40000/s}", run__requests=requests, **pool).points
    tracemalloc.start()
    replicate(point.model, 0)
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return most


@pytest.mark.parametrize(
    "pool", [{}, {"pool__policy": "per_request"}, {"pool__idle_timeout": "20s"}]
)
def test_memory_is_flat_in_the_length_of_a_run(pool, monkeypatch):
    monkeypatch.setenv("PYTHON_JIT", "0")  # or the code that it compiles would count
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        # The first run loads what the others share.
        _, long, short = process.map(peak_memory, [pool] * 3, (100, 75_000, 25_000))
    assert long < 1.2 * short


times = st.sampled_from(["0", "1us", "5us", exp("3us"), "{samples: [0, 2us]}"])
timeouts = st.sampled_from(["never", "never", "2us", "7us"])
timed_steps = st.one_of(
    st.builds("{{{}: {}}}".format, st.sampled_from(["cpu", "cpu", "sleep"]), times),
    st.builds("{{block: {}, timeout: {}}}".format, times, timeouts),
    st.builds(
        "{{{}: {}, timeout: {}, timer: {}}}".format,
        st.sampled_from(["async", "sync_over_async"]), times, timeouts, st.booleans(),
    ),
)  # fmt: skip
waiting = st.sampled_from(["block", "async"])
handlers = st.recursive(
    st.lists(timed_steps, min_size=1, max_size=3).map(", ".join),
    lambda inner: st.one_of(
        st.builds(
            "{}, {{hold: {}, waiting: {}, timeout: {}, steps: [{}]}}".format,
            timed_steps, st.sampled_from("AB"), waiting, timeouts, inner,
        ),
        st.builds(
            "{}, {{parallel: [[{}]], copies: 2, waiting: {}, timeout: {}}}".format,
            timed_steps, inner, waiting, timeouts,
        ),
        st.builds("{}, {{chance: 50%, steps: [{}]}}".format, timed_steps, inner),
    ),
    max_leaves=3,
)  # fmt: skip
LOCKED_JOB = {"every": "9us", "steps": [{"hold": "A", "timeout": "3us", "steps": [{"cpu": "2us"}]}]}


@settings(max_examples=300)
@given(
    handler=handlers,
    load=st.sampled_from(
        [
            "saturated",
            "{rate: 400k/s}",
            "{rate: 400k/s, connections: 2}",
            "{clients: 5}",
            "{clients: 3, think: 2us}",
            "{phases: [burst: 9]}",
        ]
    ),
    start=st.sampled_from([None, None, "7us"]),
    options=st.fixed_dictionaries(
        {
            "cpus": st.integers(1, 3),
            "threads": st.integers(1, 5),
            "machine__quantum": st.sampled_from(["2us", "server"]),
            "machine__context_switch": st.sampled_from(["0", "1us"]),
            "machine__cache_refill": st.sampled_from(["0", "2us"]),
            "machine__working_set": st.sampled_from(["0", "8kB", "16kB"]),
            "machine__shared_cache": st.just("16kB"),
            "resources__A__fair": st.booleans(),
            "resources__B__fair": st.booleans(),
            "resources__A__spin": st.sampled_from(["0", "1us", "5us"]),
            "resources__B__spin": st.sampled_from(["0", "3us"]),
            "machine__timer_tick": st.just("4us"),
            "machine__wake_boost": st.integers(0, 2),
            "port__concurrency": st.sampled_from([0, 1, "unlimited"]),
            "port__wake_order": st.sampled_from(["lifo", "fifo"]),
            "port__batch": st.integers(1, 2),
            "port__dequeue_cost": st.sampled_from(["0", "1us"]),
            "pool__policy": st.sampled_from(
                ["fixed", "fixed", "growing", "dotnet", "framework", "per_request"]
            ),
            "pool__io_threads": st.integers(1, 2),
            "pool__copies": st.sampled_from([1, 1, 2]),
            "port__lock_time": st.sampled_from(["0", "0", "1us"]),
            "resources__A__per": st.sampled_from(["server", "connection"]),
            "machine__pauses": st.sampled_from(
                ["off", {"every": "6us", "for": {"uniform": [0, "7us"]}}]
            ),
            "machine__quota": st.sampled_from(["off", {"cpus": 0.6, "period": "5us"}]),
            "background": st.sampled_from([{}, {"job": LOCKED_JOB}]),
            "pool__max_threads": st.just(8),
            "pool__grow_delay": st.just("3us"),
            "pool__idle_timeout": st.just("5us"),
        }
    ),
)
def test_random_scenarios_keep_the_invariants_and_can_be_told(handler, load, start, options):
    try:
        random = scenario(f"[{handler}]", load, extra="resources: {A: 1, B: 2}", **options)
        recording = iocpsim.trace(random, start=start, length="60us")
    except iocpsim.InputError as error:
        assert any(cause in str(error) for cause in ("closed loop", "without bound", "start:"))
        assume(False)
    invariants.check(recording.trace)
    assert all(line.endswith(".") for line in recording.narration())
    journeys = recording.survey.journeys
    for journey in journeys.of.values():
        assert sum(part.time for part in journeys.parts(journey)) == journey.latency
    for spans in recording.lanes.cpus:
        assert all(one.end <= other.start for one, other in pairwise(spans))
    busy = sum(span.end - span.start for spans in recording.lanes.cpus for span in spans)
    assert busy == recording.trace.last.cpus.busy_ns - recording.trace.first.cpus.busy_ns


def test_an_idle_timeout_leaves_a_pool_at_its_minimum_alone():
    got = row("[cpu: 1ms]", "{rate: 100/s}", cpus=4, threads=64, pool__idle_timeout="100ms")
    assert got.threads_used <= 4
    assert got.switches_per_request == approx(1, rel=0.01)


def test_a_kind_that_only_the_script_sends_is_accounted_for():
    kinds = "{a: {steps: [cpu: 1ms]}, b: {weight: 0, steps: [block: 10ms]}}"
    assert row(kinds, at("{at: 0, kind: b}")).time_blocked_s == 0.01


def test_a_pool_with_unused_threads_is_not_the_limit():
    handler = f"[cpu: 100us, sync_over_async: {exp('1ms')}]"
    got = row(handler, "{clients: 16}", cpus=2, threads=64, port__batch=4, run__requests=3000)
    assert got.limited_by != "the pool"


@pytest.mark.parametrize(("threads", "limit"), [(8, "the pool"), (64, "the CPUs")])
def test_the_limit_of_a_timed_run(threads, limit):
    got = row("[cpu: 1ms, block: 2ms]", "{rate: 10000/s, for: 200ms}", cpus=4, threads=threads)
    assert got.limited_by == limit
