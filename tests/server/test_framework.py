""".NET Framework's pools, against hand calculation, published figures and the 3.1 runtime."""

from statistics import median

import dotnet_pool
import pytest
from helpers import row, scenario, story
from pytest import approx

import iocpsim

FRAMEWORK = {"pool": {"policy": "framework"}}


def burst(count):
    return f"{{phases: [burst: {count}]}}"


def test_io_needs_no_worker_but_a_timer_does():
    options = {"cpus": 1, "machine__timer_tick": 0, "length": "2s", **FRAMEWORK}
    assert story("[sync_over_async: 5ms]", burst(1), **options)("finish") == [5]
    assert story("[{sync_over_async: 5ms, timer: true}]", burst(1), **options)("finish") == [1000]


def test_blocked_io_threads_are_added_twice_a_second():
    """As reported in dotnet/coreclr issue 1754."""
    when = story("[async: 1ms, block: 60s]", burst(9), cpus=4, length="2100ms", **FRAMEWORK)
    assert when("block") == [1, 1, 1, 1, 501, 1001, 1501, 2001]


def test_the_port_gates_io_threads_at_the_processor_count():
    pool = {"policy": "framework", "io_threads": 16}
    when = story("[async: 1ms, cpu: 10ms]", burst(4), cpus=2, pool=pool, machine__quantum="1ms")
    assert when("finish") == [11, 11, 21, 21]


def test_the_published_burst_on_framework_4_8():
    """Toub, Performance Improvements in .NET 6: 48 items wait until a 49th runs, on 12 cores."""
    when = story("[sync_over_async: 60s]", burst(49), cpus=12, length="50s", **FRAMEWORK)
    assert when("dequeue")[48] == approx(32_500, rel=0.25)


def test_a_burst_that_waits_for_tasks_queued_behind_it():
    """As in npgsql/npgsql issue 376. The 59th new thread is the first to find a task."""
    got = row("[parallel: [[cpu: 1ms]]]", burst(64), 6, machine__context_switch="3us", **FRAMEWORK)
    assert got.latency_mean_s == approx(59, rel=0.02)


def test_size_sets_both_minimums():
    server = scenario("[async: 1ms, block: 100ms]", burst(20), cpus=2, **FRAMEWORK)
    assert iocpsim.size(server.set({"goals.mean": "102ms"}), jobs=1).threads == 20


@pytest.mark.parametrize(
    ("cpus", "workload"),
    [(2, "child_wait 50 0 6 clients 30 10"), (1, "timer_wait 500 0 8 clients 60 10")],
)
def test_the_real_runtime(cpus, workload):
    real = median(run["mean_s"] for run in dotnet_pool.stored()["3.1", cpus, workload])
    server = dotnet_pool.scenario("3.1", cpus, workload).set({"run.replications": 3})
    got = iocpsim.run(server, advice=False, jobs=1).summary.latency_mean_s[0]
    assert got == approx(real, rel=0.25)
