"""The controller alone, on servers whose throughput is a known function of their threads."""

from pytest import approx

from iocpsim.server.policies.dotnet.hill_climbing import HillClimbing


def goals(throughput, samples, start=10, floor=4, most=1000, cpu=50):
    """One sample a second."""
    hill, history = HillClimbing(most, lambda: 100), [start]
    for _ in range(samples):
        history.append(hill.update(history[-1], 1, throughput(history[-1]), floor, cpu)[0])
    return history[1:]


def test_it_only_waves_until_it_has_nine_samples():
    assert goals(lambda n: 1000 * n, 8) == [10, 11, 11, 10, 10, 11, 11, 10]


def test_where_threads_pay_in_proportion_it_first_gains_2_9_a_second():
    # A gain of 1 less the bias, squared, times 4: the control goes from 10 to 12.89.
    assert goals(lambda n: 1000 * n, 9)[-1] == 12
    assert goals(lambda n: 1000 * n, 200)[-1] > 60


def test_where_they_make_no_difference_the_bias_lowers_it():
    # 0.15 squared, times 4, is 0.09 a second from the ninth sample on, at full confidence.
    history = goals(lambda _: 10_000, 108, start=50)
    assert 50 - 0.09 * 100 - 1 <= min(history[-4:]) < 50


def test_where_they_do_harm_it_falls_to_the_floor_and_samples_less_often():
    hill, goal, intervals = HillClimbing(100, lambda: 100), 8, []
    for _ in range(60):
        goal, interval = hill.update(goal, 1, 100_000 // goal, 4, 50)
        intervals.append(interval)
    assert goal <= 5
    assert max(intervals) == approx(1000, rel=0.01)


def test_it_never_rises_on_full_cpus_or_past_the_maximum():
    assert max(goals(lambda n: 1000 * n, 100, cpu=96)) == 11
    assert max(goals(lambda n: 1000 * n, 100, most=20)) == 20


def test_a_sample_with_too_few_completions_is_carried_over():
    hill = HillClimbing(100, lambda: 100)
    hill.update(10, 1, 5, 4, 0)
    assert hill.update(10, 1, 60, 4, 0) == (10, 10)  # 9 threads in mid-item are 15% of 60
    assert hill.update(10, 1, 1, 4, 0) == (11, 100)


def test_it_carries_on_from_a_forced_goal():
    hill = HillClimbing(100, lambda: 100)
    hill.force(30)
    assert hill.update(30, 1, 1000, 4, 0)[0] == 30
