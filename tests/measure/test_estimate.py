import math

import pytest
from scipy.stats import t

from iocpsim.measure.estimate import Estimate


@pytest.mark.parametrize("count", [2, 3, 4, 5, 6, 20, 149, 1000])
def test_an_interval_is_students(count):
    samples = [1.0] + [0.0] * (count - 1)  # whose standard error is 1 / count
    assert math.isclose(Estimate.of(samples).ci95, t.ppf(0.975, count - 1) / count, rel_tol=1e-10)
