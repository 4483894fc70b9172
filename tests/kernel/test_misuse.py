"""Misuse raises an error that names it."""

import numpy as np
import pytest
import simpy

from iocpsim.kernel import Handle, KernelError, Machine, Port, Timer, compute, sleep, wait


def yielding(*calls):
    for call in calls:  # noqa: UP028 (a tuple cannot be sent results)
        yield call


def run(machine, *calls, **options):
    machine.spawn(yielding(*calls), **options)
    machine.run()


def bind_twice(machine):
    handle = Handle("socket")
    handle.bind(Port(machine), 1)
    handle.bind(Port(machine), 2)


def closed(machine):
    port = Port(machine)
    port.close()
    return port


def suspend_itself(machine):
    def program():
        thread.suspend()
        yield 1

    thread = machine.spawn(program())
    machine.run()


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (bind_twice, "socket is already bound"),
        (lambda m: Handle().start(1), "not bound"),
        (lambda m: compute(-1), "non-negative"),
        (lambda m: wait(float("nan")), "finite"),
        (lambda m: compute(0.002), "under 1 ns"),
        (lambda m: sleep("1ms"), "a sleep must be"),
        (lambda m: run(m, -5), "non-negative"),
        (lambda m: run(m, "read"), "yielded 'read'"),
        (lambda m: run(m, simpy.Environment().event()), "another SimPy environment"),
        (lambda m: run(m, 1, parked=True), "first call must be"),
        (lambda m: run(m, wait(1), computes_first=True), "computes first"),
        (lambda m: run(m, closed(m).get()), "is closed"),
        (lambda m: closed(m).post(1), "is closed"),
        (lambda m: closed(m).close(), "is closed"),
        (lambda m: Handle().bind(closed(m), 1), "is closed"),
        (lambda m: Port(m).post(None), "None cannot be a packet"),
        (lambda m: Port(m, -1), "concurrency"),
        (lambda m: Port(m).get(batch=0), "batch"),
        (lambda m: Port(m, wake_order="random"), "wake_order"),
        (lambda m: Machine(0), "cpus"),
        (lambda m: Machine(1, quantum=0), "quantum"),
        (lambda m: m.spawn(yielding), "generator"),
        (lambda m: m.spawn(yielding()).resume(), "not suspended"),
        (suspend_itself, "cannot suspend itself"),
    ],
)
def test_misuse(misuse, message):
    with pytest.raises(KernelError, match=message):
        misuse(Machine(1))


def test_the_clock_stays_an_int():
    machine = Machine(1)
    machine.spawn(yielding(compute(np.int64(5)), wait(2.5e3)))
    machine.run(until=1e4)
    assert type(machine.now) is int


def test_a_timer_cannot_be_started_twice_or_in_the_past():
    machine = Machine(1)
    machine.run(10)
    timer = Timer(machine.env, lambda _: None)
    with pytest.raises(KernelError, match="already 10 ns"):
        timer.start(9)
    timer.start(10)
    with pytest.raises(KernelError, match="still pending"):
        timer.start(11)
