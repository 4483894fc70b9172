"""Locks that spin, and that are not fair. Times are worked by hand."""

import pytest
from helpers import exp, row, scenario
from pytest import approx

import iocpsim
from iocpsim import invariants
from iocpsim.kernel import us
from iocpsim.scenario import Slots

HOLD = "[{hold: lock, steps: [cpu: 10us]}]"


def story(lock, arrivals, handler=HOLD, **changes):
    extra = f"resources: {{lock: {lock}}}"
    recording = iocpsim.trace(
        scenario(handler, f"{{arrivals: {arrivals}}}", extra=extra, **changes)
    )
    invariants.check(recording.trace)
    return recording.trace


def acquisitions(trace):
    return [(r.detail[0].number, r.time / us) for r in trace.records if r.kind == "acquire"]


def test_a_newcomer_takes_an_unfair_lock_while_its_waiter_is_switched_in():
    # With 4 us switches they reach the lock at 4, 5 and 16. The first frees it at 14.
    arrivals, switch = "[0, 1us, 12us]", {"machine__context_switch": "4us"}
    assert acquisitions(story(1, arrivals, **switch)) == [(1, 4), (2, 14), (3, 28)]
    unfair = story("{slots: 1, fair: false}", arrivals, **switch)
    assert acquisitions(unfair) == [(1, 4), (3, 16), (2, 30)]


@pytest.mark.parametrize("fair", ["true", "false"])
def test_a_spin_ends_when_the_lock_is_freed_or_else_blocks(fair):
    def blocks(spin, **changes):
        trace = story(f"{{slots: 1, fair: {fair}, spin: {spin}}}", "[0, 4us]", **changes)
        assert acquisitions(trace) == [(1, 0), (2, 10)]
        spun = [record.detail / us for record in trace.records if record.kind == "spun"]
        return spun, any(record.kind == "block" for record in trace.records)

    assert blocks("20us") == ([6], False)
    assert blocks("2us") == ([2], True)


def test_one_cpu_never_spins():
    handler = "[{hold: lock, steps: [block: 10us]}]"
    trace = story("{slots: 1, spin: 5us}", "[0, 0]", handler, cpus=1)
    assert not any(record.kind == "spin" for record in trace.records)


def test_spinning_is_its_own_share_of_the_cpus():
    got = row(
        HOLD, "{arrivals: [0, 4us]}", cpus=2, extra="resources: {lock: {slots: 1, spin: 1ms}}"
    )
    assert (got.spin_overhead, got.cpu_busy) == approx((6 / 40, 26 / 40))


@pytest.mark.parametrize("waiting", ["block", "async"])
def test_with_free_switches_an_unfair_lock_keeps_the_mean_of_m_m_1(waiting):
    handler = f"[{{hold: lock, waiting: {waiting}, steps: [cpu: {exp('100us')}]}}]"
    unfair = "resources: {lock: {slots: 1, fair: false}}"
    got = row(handler, "{rate: 5000/s}", threads=64, extra=unfair)
    assert got.latency_mean_s == approx(200e-6, rel=0.04)


def test_unfair_locks_taken_in_two_orders_deadlock():
    kinds = (
        "{ab: {steps: [{hold: A, steps: [cpu: 1ms, {hold: B, steps: [cpu: 1ms]}]}]},"
        " ba: {steps: [{hold: B, steps: [cpu: 1ms, {hold: A, steps: [cpu: 1ms]}]}]}}"
    )
    lock = "{slots: 1, fair: false, spin: 2us}"
    assert (
        row(kinds, "{clients: 4}", extra=f"resources: {{A: {lock}, B: {lock}}}").status
        == "deadlocked"
    )


def test_setting_one_key_of_a_resource_keeps_its_slots():
    changed = scenario(HOLD, extra="resources: {lock: 3}", resources__lock__fair=False)
    assert changed.points[0].model.resources["lock"] == Slots(3, fair=False, spin=0)


def test_the_checker_notices_spinning_that_took_no_cpu_time():
    trace = story("{slots: 1, spin: 20us}", "[0, 4us]")
    trace.records[:] = [r._replace(detail=us) if r.kind == "spun" else r for r in trace.records]
    with pytest.raises(invariants.Violation, match="spinning is CPU time"):
        invariants.check(trace)


@pytest.mark.parametrize("fair", ["true", "false"])
def test_a_spinner_that_lost_its_cpu_looks_again_as_it_comes_back(fair):
    kinds = "{a: {steps: [{hold: lock, steps: [block: 1500us]}]}, b: {steps: [cpu: 50ms]}}"
    arrivals = f"[{'{at: 0, kind: a}, ' * 2}{'{at: 1us, kind: b}, ' * 3}]"
    trace = story(
        f"{{slots: 1, fair: {fair}, spin: 20ms}}",
        arrivals,
        kinds,
        cpus=2,
        threads=5,
        machine__quantum="1ms",
        port__concurrency="unlimited",
    )
    assert max(r.time for r in trace.records if r.kind == "free") < 10_000 * us
