"""The port's rules, each as a short story. Times are in ms; "parked AB" means B parked last."""

import pytest
import simpy
from bench import Bench, computing, p

from iocpsim.kernel import UNLIMITED, Port, PortClosed, compute, ms, sleep


@pytest.mark.parametrize(("order", "first", "other"), [("lifo", "B", "A"), ("fifo", "A", "B")])
def test_fast_path(order, first, other):
    bench = Bench(cpus=2, limit=1, parked="AB", wake_order=order)
    bench.post(p(1, 10), p(2, 10), p(3, 10))
    bench.run()
    assert bench.ended == {1: (first, 10), 2: (first, 20), 3: (first, 30)}
    assert bench.machine.usage().switches == 1
    assert bench.threads[other].packets == 0


def test_no_stealing():
    bench = Bench(cpus=3)
    got = {}

    def take_one(name):
        got[name] = yield bench.port.get()

    def main():
        yield bench.port.get(timeout=0)
        bench.post(3, 4, 5)
        yield from take_one("M")

    bench.spawn(take_one("A"), parked=True)
    bench.spawn(take_one("B"), parked=True)
    bench.spawn(main())
    bench.run()
    assert got == {"B": 3, "A": 4, "M": 5}


def test_overshoot():
    bench = Bench(cpus=2, limit=1, parked="ABC")
    bench.post(p(1, 2, 3, 2), p(2, 10), p(3, 1))
    bench.run()
    assert bench.started == {1: ("C", 0), 2: ("B", 2), 3: ("B", 12)}
    assert bench.active() == {0: 1, 2: 1, 5: 2, 7: 1, 13: 0}
    assert (7, "C") in bench.history("park")
    assert bench.ended[3] == ("B", 13)


def test_one_replacement():
    bench = Bench(cpus=4, limit=2, parked="ABCDE")
    bench.post(p(1, 2, 50), p(2, 20), p(3, 10), p(4, 10), p(5, 10))
    bench.run()
    assert bench.history("release") == [(0, "E"), (0, "D"), (2, "C")]
    assert [bench.ended[n][1] for n in (3, 2, 4, 5)] == [12, 20, 22, 30]


def test_preempted_still_counts():
    bench = Bench(cpus=1, limit=1, parked="AB")
    bench.post(p(1, 10), p(2, 10))
    bench.at(2, lambda: bench.spawn(computing(5), priority=9))
    bench.run()
    assert bench.ended == {1: ("B", 15), 2: ("B", 25)}


def test_timeout_holds_a_slot():
    bench = Bench(cpus=2, limit=1, parked="W", timer_tick=1 * ms)

    def impatient():
        assert (yield bench.port.get(timeout=5 * ms)) is None
        yield compute(20 * ms)
        yield from bench.worker("T")

    bench.spawn(impatient())
    bench.at(10, lambda: bench.post(p(1, 1)))
    bench.run()
    assert bench.started == {1: ("T", 25)}


def test_each_get_has_its_own_timeout_and_it_ends_on_a_tick():
    bench = Bench(cpus=1)

    def worker():
        for timeout in (100, 20, 40, None):
            yield bench.port.get(timeout and timeout * ms)

    bench.spawn(worker(), "T")
    bench.at(1, lambda: bench.post("first"))
    bench.at(20, lambda: bench.post("second"))
    bench.run()
    assert bench.history("timeout") == [(62.5, "T")]  # the tick after 20 + 40


def test_poll_at_the_limit():
    bench = Bench(cpus=2, limit=1, parked="A")
    bench.post(p(1, 10), p(2, 10))

    def poller():
        assert (yield bench.port.get(timeout=0)) is None
        yield compute(18 * ms)

    bench.at(2, lambda: bench.spawn(poller()))
    bench.run()
    assert (10, "A") in bench.history("park")
    assert bench.started[2] == ("A", 20)


@pytest.mark.parametrize("exits", [False, True])
def test_changing_port(exits):
    bench = Bench(cpus=2, limit=1, parked="A")

    def leaver():
        yield from bench.handle("B", (yield bench.port.get()))
        if not exits:
            yield Port(bench.machine).get()

    bench.spawn(leaver(), parked=True)
    bench.post(p(1, 10), p(2, 10))
    bench.run()
    assert bench.started == {1: ("B", 0), 2: ("A", 10)}


@pytest.mark.parametrize(("batch", "ends"), [(8, [10, 20, 30, 40]), (1, [10, 10, 20, 20])])
def test_batch_hoarding(batch, ends):
    bench = Bench(cpus=2, limit=2)
    bench.post(*(p(n, 10) for n in range(4)))

    def worker(name):
        while True:
            for packet in (yield bench.port.get(batch=batch)):
                yield from bench.handle(name, packet)

    bench.spawn(worker("A"))
    bench.spawn(worker("B"))
    bench.run()
    assert [bench.ended[n][1] for n in range(4)] == ends


def test_close():
    bench = Bench(cpus=2)
    errors = []

    def worker():
        for _ in range(2):
            try:
                yield bench.port.get()
            except PortClosed as error:
                errors.append(error.code)

    bench.spawn(worker(), parked=True)
    bench.spawn(worker(), parked=True)
    bench.port.close()
    bench.run()
    assert errors == ["ERROR_ABANDONED_WAIT_0", "ERROR_INVALID_HANDLE"] * 2


@pytest.mark.parametrize(("concurrency", "at_once"), [(0, 3), (2, 2), (UNLIMITED, 5)])
def test_the_limit(concurrency, at_once):
    bench = Bench(cpus=3, limit=concurrency, parked="ABCDE")
    bench.post(*(p(n, 1) for n in range(6)))
    assert bench.port.active == at_once


def test_posting_does_not_associate():
    bench = Bench(cpus=2, limit=1, parked="A")

    def poster():
        bench.post(p(1, 1))
        yield compute(10 * ms)

    bench.spawn(poster())
    bench.run()
    assert bench.ended == {1: ("A", 1)}


def test_suspending_replaces_and_resuming_overshoots():
    bench = Bench(cpus=2, limit=1, parked="AB")
    bench.post(p(1, 10), p(2, 10))
    bench.at(2, bench.threads["B"].suspend)
    bench.at(5, bench.threads["B"].resume)
    bench.run()
    assert bench.ended == {2: ("A", 12), 1: ("B", 13)}
    assert bench.active()[5] == 2


def test_a_suspended_thread_is_passed_over_and_parks_again_on_top():
    bench = Bench(cpus=2, parked="AB")
    bench.threads["B"].suspend()
    bench.post(p(1, 1))
    bench.at(5, bench.threads["B"].resume)
    bench.at(6, lambda: bench.post(p(2, 1)))
    bench.run()
    assert bench.ended == {1: ("A", 1), 2: ("B", 7)}


def test_a_wait_that_ends_during_a_suspension_does_not_count():
    bench = Bench(cpus=1, parked="A")
    bench.post(p(1, 1, 3, 1))
    bench.at(2, bench.threads["A"].suspend)
    bench.at(9, bench.threads["A"].resume)
    bench.run()
    assert bench.active() == {0: 1, 1: 0, 9: 1, 10: 0}


def test_non_waits_release_nobody():
    bench = Bench(cpus=2, limit=1, parked="A")
    env = bench.machine.env

    def worker():
        yield bench.port.get()
        yield sleep(0)
        yield env.timeout(0)
        yield simpy.Resource(env).request()
        assert (yield env.event().succeed("done")) == "done"
        yield compute(5 * ms)

    bench.spawn(worker(), parked=True)
    bench.post(p(1), p(2, 1))
    bench.run()
    assert bench.started == {2: ("A", 5)}


def test_any_simpy_event_is_a_blocking_wait():
    bench = Bench(cpus=1, limit=1, parked="A")
    env = bench.machine.env
    seen = []

    def query(fails):
        yield env.timeout(4 * ms)
        if fails:
            raise OSError("lost")
        return "rows"

    def worker():
        yield bench.port.get()
        seen.append(((yield env.process(query(False))), bench.now))
        try:
            yield env.process(query(True))
        except OSError as error:
            seen.append((str(error), bench.now))

    bench.spawn(worker(), parked=True)
    bench.post(p(1), p(2, 1))
    bench.run()
    assert bench.started == {2: ("A", 0)}
    assert seen == [("rows", 4), ("lost", 8)]
