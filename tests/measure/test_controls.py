"""Control variates, on made-up batches."""

import numpy as np
from pytest import approx

from iocpsim.measure.controls import adjusted, relative_error

TIMES = np.ones(20)


def test_noise_that_a_control_explains_is_taken_out():
    luck = np.random.default_rng(1).normal(size=(20, 1))
    assert adjusted(TIMES, 50 + 7 * luck, luck) == approx(np.full((20, 1), 50))


def test_a_curved_response_leaves_no_bias():
    # For an exponential x of mean 1, x squared has a mean of 2. A plain regression gives 1.8.
    draws = np.random.default_rng(2).exponential(size=(4000, 20, 1))
    estimates = [each.mean() for x in draws if (each := adjusted(TIMES, x**2, x - 1)) is not None]
    assert np.mean(estimates) == approx(2, abs=0.04)


def test_a_control_that_has_missed_its_tail_is_not_used():
    short = np.random.default_rng(3).normal(-5, 1, size=(20, 1))
    assert adjusted(TIMES, 50 + short, short) is None


def test_the_error_of_a_ratio():
    # Residuals of +1 and -1 in 20 batches of 10: sqrt(20 / 19 * 20) over 200.
    assert relative_error(np.array([9.0, 11.0] * 10), TIMES) == approx(20 / 19**0.5 / 200)
