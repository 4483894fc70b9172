"""Rules on which a source corrects the obvious guess."""

from bench import Bench, computing

from iocpsim.kernel import compute, ms, sleep


def test_sleep_0_lets_a_lower_priority_run():
    def polite():
        yield sleep(0)
        yield compute(1 * ms)

    bench = Bench(1)
    high = bench.spawn(polite(), "high", priority=9)
    bench.spawn(computing(2), "low")
    bench.run()
    assert bench.history("exit") == [(2, "low"), (3, "high")]
    assert high.priority == 9


def test_a_suspension_does_not_put_off_the_timeout_of_a_get():
    def waiter():
        yield bench.port.get(10 * ms)

    bench = Bench(1, timer_tick=0)
    thread = bench.spawn(waiter(), "A")
    bench.at(2, thread.suspend)
    bench.at(6, thread.resume)
    bench.run()
    assert bench.history("timeout") == [(10, "A")]
