"""Working sets that outgrow the shared cache."""

import pytest
from helpers import row, scenario
from pytest import approx

import iocpsim
from iocpsim import invariants

RING = "[cpu: 2.2us, block: 1ns]"  # so that each request is one turn on the CPU
MACHINE = {"cpus": 1, "machine__context_switch": "2.6us", "machine__working_set": "256KiB"}
RELOAD_US = 256 * 1024 / 8000


def turn(threads, **changes):
    quick = {"run__requests": 2000, "run__replications": 1, "port__concurrency": "unlimited"}
    return 1e6 / row(RING, threads=threads, **MACHINE | quick | changes).throughput_per_s


@pytest.mark.parametrize(("threads", "measured"), [(4, 5.4), (32, 5.8), (1024, 35.3)])
def test_a_turn_costs_what_it_did_on_a_real_machine(threads, measured):
    assert turn(threads) == approx(measured, rel=0.2)


def test_the_cliff_is_where_the_sets_fill_the_cache():
    assert (turn(128), turn(129)) == approx((4.8, 4.8 + RELOAD_US), rel=0.002)
    assert turn(129, machine__cache_refill="1us") == approx(5.8 + RELOAD_US, rel=0.002)
    assert turn(129, machine__shared_cache="64 mib") == approx(4.8, rel=0.002)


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
    _, *rest = trace.records[place].detail
    trace.records[place] = trace.records[place]._replace(detail=(1000, *rest))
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
