"""Distributions, against scipy's."""

import itertools
import math

import pytest
from helpers import row, scenario
from pytest import approx
from scipy.stats import lognorm

import iocpsim

TRUE = lognorm(s=0.6, scale=1000)  # in us
FIGURES = {"mean": TRUE.mean()} | {
    f"p{n}": TRUE.ppf(float(f"0.{n}")) for n in (50, 75, 90, 95, 99, 999)
}


def time_of(text):
    return scenario(f"[block: {text}]").points[0].model.kinds[""].steps[0].time


@pytest.mark.parametrize("pair", list(itertools.combinations(FIGURES, 2)), ids="-".join)
def test_any_two_figures_give_the_same_lognormal(pair):
    given = ", ".join(f"{name}: {FIGURES[name]:.3f}us" for name in pair)
    mean, variance, p99 = time_of(f"{{lognormal: {{{given}}}}}").moments
    wanted = (TRUE.mean(), TRUE.std(), TRUE.ppf(0.99))
    assert (mean / 1e3, math.sqrt(variance) / 1e3, p99 / 1e3) == approx(wanted, rel=1e-4)


@pytest.mark.parametrize(
    ("time", "message"),
    [
        ("{lognormal: {mean: 1ms}}", "needs exactly two"),
        ("{lognormal: {mean: 1ms, p50: 2ms}}", "p50: is at most the mean"),
        ("{lognormal: {mean: 1ms, p95: 4ms}}", "at most 3.87 times the mean"),  # e^(1.645^2 / 2)
        ("{lognormal: {p50: 1us, p75: 1s}}", "limit of 10,000 times"),
        ("{samples: [1ms, 2ms], weights: [1]}", "a number for each sample"),
    ],
)
def test_what_no_distribution_fits_is_refused(time, message):
    with pytest.raises(iocpsim.InputError, match=message):
        time_of(time)


def test_weighted_samples():
    got = row("[block: {samples: [1ms, 11ms], weights: [9, 1]}]")
    assert (got.latency_mean_s, got.latency_p50_s) == approx((0.002, 0.001), rel=0.02)
