"""The formulas, against published values and hand calculation."""

import math

import pytest
from helpers import RATIOS, RULE_OF_THUMB
from pytest import approx

from iocpsim import theory


def test_erlang_c():
    assert theory.erlang_c(14, 10) == approx(0.17413, abs=1e-5)


def test_mm8():
    assert theory.mmc_mean(8, 32_000, 200e-6) == approx(257.2e-6, abs=0.05e-6)
    assert theory.mmc_percentile(8, 32_000, 200e-6, 99) == approx(1030e-6, abs=0.5e-6)


def test_mm1_latency_is_exponential():
    assert theory.mmc_percentile(1, 0.75, 1, 50) == approx(4 * math.log(2))


def test_a_wait_and_a_service_of_equal_rates():
    # M/M/2 at 1 erlang: a third wait, so P(T > t) = exp(-t) (1 + t/3).
    time = theory.mmc_percentile(2, 1, 1, 90)
    assert math.exp(-time) * (1 + time / 3) == approx(0.1)


def test_md1_waits_half_as_long_as_mm1():
    assert theory.mg1_mean(0.5, 1, 0) == approx(1.5)
    assert theory.mg1_mean(0.5, 1, 1) == approx(2)


@pytest.mark.parametrize("cpus", RULE_OF_THUMB)
def test_finite_source(cpus):
    for ratio, use, fewest in zip(RATIOS, *RULE_OF_THUMB[cpus], strict=True):
        assert theory.finite_source_use(cpus, 2 * cpus, ratio) == approx(use, abs=5e-4)
        below, at = (theory.finite_source_use(cpus, n, ratio) for n in (fewest - 1, fewest))
        assert below < 0.95 <= at


@pytest.mark.parametrize(
    ("limit", "threads", "values"),
    [(2, 6, (11_380.7, 2.2761, 0.2960)), (4, 16, (23_072.1, 4.6144, 0.4199))],
)
def test_gate(limit, threads, values):
    assert theory.gate(limit, threads, 100e-6, 200e-6, 100e-6) == approx(values, rel=2e-4)


def test_overload_has_no_formula():
    with pytest.raises(ValueError, match="overload"):
        theory.mmc_mean(2, 2, 1)


def test_mmck():
    assert theory.mmck_rejection(3, 7, 4) == approx(0.2910, abs=1e-4)
