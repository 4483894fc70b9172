"""The dispatcher's rules. Times are in ms."""

import pytest
from bench import Bench, computing, p

from iocpsim.kernel import boosted, compute, events_scheduled, ms, sleep, wait


def test_head_or_tail():
    bench = Bench(cpus=1, quantum=30 * ms)
    bench.spawn(computing(50), "X")
    bench.spawn(computing(50), "Y")
    bench.at(10, lambda: bench.spawn(computing(5), "H", priority=9))
    bench.run()
    runs = [(0, "X"), (10, "H"), (15, "X"), (35, "Y"), (65, "X"), (85, "Y")]
    assert bench.history("run") == runs
    assert bench.history("exit")[-1] == (105, "Y")


@pytest.mark.parametrize(("boost", "ends"), [(1, (7, 14)), (0, (14, 12))])
def test_boost(boost, ends):
    bench = Bench(cpus=1, limit=1, parked="AB", wake_boost=boost)
    bench.post(p(1, 2, 3, 2), p(2, 10))
    bench.run()
    assert (bench.ended[1][1], bench.ended[2][1]) == ends


def test_a_boost_decays_one_level_a_quantum():
    bench = Bench(cpus=1, quantum=10 * ms)

    def reader():
        yield boosted(wait(1 * ms), 2)
        yield compute(25 * ms)

    bench.spawn(reader(), "R")
    bench.spawn(computing(100), "X")
    bench.run()
    assert bench.history("run")[:5] == [(0, "R"), (0, "X"), (1, "R"), (21, "X"), (30, "R")]


def test_tick():
    bench = Bench(cpus=1)

    def sleeper():
        yield compute(2 * ms)
        yield sleep(1 * ms)
        yield sleep(16 * ms)

    bench.spawn(sleeper(), "S")
    bench.run()
    assert bench.history("wake") == [(15.625, "S"), (46.875, "S")]


def test_sleep_zero_lets_an_equal_thread_run():
    bench = Bench(cpus=1)

    def polite():
        yield sleep(0)

    bench.spawn(polite(), "P")
    bench.spawn(computing(5), "X")
    bench.run()
    assert bench.history("exit") == [(5, "X"), (5, "P")]


def test_a_lone_thread_outlasts_its_quanta_with_no_switch_and_few_events():
    bench = Bench(cpus=1, quantum=1 * ms)
    bench.spawn(computing(10_000))
    bench.run()
    assert bench.machine.usage().switches == 1
    assert events_scheduled(bench.machine.env) < 10


def test_quanta_keep_their_rhythm_while_nobody_else_is_ready():
    bench = Bench(cpus=1, quantum=30 * ms)
    bench.spawn(computing(200), "X")
    bench.at(100, lambda: bench.spawn(computing(1), "Y"))
    bench.run()
    assert bench.history("exit") == [(121, "Y"), (201, "X")]


def test_switch_time_is_not_charged_to_the_quantum():
    bench = Bench(cpus=1, quantum=10 * ms, context_switch=1 * ms)
    bench.spawn(computing(15), "X")
    bench.spawn(computing(10), "Y")
    bench.run()
    assert bench.history("exit") == [(22, "Y"), (28, "X")]
    assert bench.machine.usage().switch_ns == 3 * ms


def test_a_woken_thread_gets_a_fresh_quantum():
    bench = Bench(cpus=1, quantum=10 * ms, parked="A")
    bench.post(p(1, 8, 1, 9))
    bench.at(9.5, lambda: bench.spawn(computing(50)))
    bench.run()
    assert bench.ended[1] == ("A", 18)


def test_a_thread_prefers_its_last_cpu():
    bench = Bench(cpus=2, parked="AB")
    bench.post(p(1, 3), p(2, 1, 4, 1))  # A runs on CPU 1, and CPU 0 is the last to go idle
    bench.run()
    assert [r.detail[0] for r in bench.trace.records if r.kind == "run"] == [0, 1, 1]


def test_the_lowest_priority_is_preempted():
    bench = Bench(cpus=3)
    for name, priority in [("middle", 6), ("low", 4), ("high", 7)]:
        bench.spawn(computing(10), name, priority=priority)
    bench.at(1, lambda: bench.spawn(computing(1), priority=9))
    bench.run()
    assert bench.history("preempt") == [(1, "low")]


@pytest.mark.parametrize(("other", "refills"), [(0, 0), (1, 1), (30, 4)])
def test_cache_refill_follows_what_others_displaced(other, refills):
    bench = Bench(cpus=1, cache_refill=4 * ms, parked="A")
    bench.post(p(1, 1, 50, 1))
    if other:  # this one leaves the CPU `other` ms after it came
        bench.at(10, lambda: bench.at(other, bench.spawn(computing(99)).suspend))
    bench.run()
    assert bench.ended[1] == ("A", 4 + 1 + 50 + refills + 1)


@pytest.mark.parametrize("computes_first", [False, True])
def test_computes_first_changes_no_time(computes_first):
    bench = Bench(cpus=1, context_switch=1 * ms)

    def program():
        yield compute(2 * ms)
        yield wait(3 * ms)
        yield compute(0)
        return bench.now

    done = bench.spawn(program(), computes_first=computes_first).join()
    bench.run()
    assert done.value == 1 + 2 + 3 + 1
