"""Working sets that outgrow the shared cache."""

import pytest
from helpers import row, scenario
from pytest import approx

import iocpsim
from iocpsim import invariants

RING = "[cpu: 2.2us, block: 1ns]"  # so that each request is one turn on the CPU
MACHINE = {"cpus": 1, "machine__context_switch": "2.6us", "machine__working_set": "256KiB"}
RELOAD_US = (256 + 16) * 1024 / 8000


def turn(threads, **changes):
    quick = {"run__requests": 2000, "run__replications": 1, "port__concurrency": "unlimited"}
    return 1e6 / row(RING, threads=threads, **MACHINE | quick | changes).throughput_per_s


@pytest.mark.parametrize(
    ("kib", "work", "threads", "measured"),
    [(256, 2.2, 32, 5.8), (256, 2.2, 64, 10.8), (256, 2.2, 1024, 35.3), (16, 0.1, 1024, 6.9)],
)
def test_a_turn_costs_what_it_did_on_a_real_machine(kib, work, threads, measured):
    changes = {"machine__working_set": f"{kib}KiB", "handler__0__cpu": f"{work}us"}
    assert turn(threads, **changes) == approx(measured, rel=0.2)


def test_the_cost_rises_as_the_sets_fill_from_two_fifths_of_the_cache_to_all_of_it():
    hundred = {"machine__shared_cache": f"{100 * (256 + 16)} kib"}
    costs = [turn(threads, **hundred) - 4.8 for threads in (40, 70, 100, 200)]
    assert costs == approx([0, RELOAD_US / 2, RELOAD_US, RELOAD_US], abs=0.05)
    assert turn(200, machine__cache_refill="1us") == approx(5.8 + RELOAD_US, rel=0.002)


def test_a_lone_thread_reloads_nothing_however_large_its_set():
    assert turn(1, machine__working_set="1GiB") == approx(4.8, rel=0.002)


def test_lifo_release_keeps_a_large_pool_in_the_cache():
    lifo, fifo = (
        row("[cpu: 10us]", "{rate: 1000/s}", threads=500, port__wake_order=order, **MACHINE)
        for order in ("lifo", "fifo")
    )
    assert lifo.cache_overhead == 0
    assert fifo.cache_overhead == approx(fifo.switches_per_s * RELOAD_US / 1e6, rel=0.002)


def test_a_new_thread_has_nothing_to_reload():
    assert (
        row("[cpu: 10us]", "{rate: 1000/s}", pool__policy="per_request", **MACHINE).cache_overhead
        == 0
    )


def test_the_checker_notices_a_reload_that_is_not_due():
    trace = iocpsim.trace(
        scenario(RING, threads=200, port__concurrency="unlimited", **MACHINE)
    ).trace
    invariants.check(trace)
    [place] = [n for n, record in enumerate(trace.records) if record.kind == "cache"]
    _, _, *rest = trace.records[place].detail
    trace.records[place] = trace.records[place]._replace(detail=(400, 1000, *rest))
    with pytest.raises(invariants.Violation, match="displaced"):
        invariants.check(trace)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("working_set", 256, "has no unit"),
        ("working_set", "256K", "unknown unit"),
        ("shared_cache", 0, "no size at all"),
        ("memory_speed", "8Gb/s", "may mean bits"),
        ("memory_speed", "8GB", "unknown unit"),
    ],
)
def test_bad_sizes_are_named(key, value, message):
    with pytest.raises(iocpsim.InputError, match=message):
        scenario(RING, **{f"machine__{key}": value})
