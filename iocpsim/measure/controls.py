"""Control variates: taking out of a run's totals the noise that the luck of its inputs put in.

A control is a total whose true mean is 0, such as the CPU time used, less what the finished
requests should have used on average. Each other total is regressed on the controls, over batches.
"""

import math

import numpy as np
from numpy.typing import NDArray

Batches = NDArray[np.float64]  # a row for each batch

_IMPLAUSIBLE = 5  # standard errors


def adjusted(times: Batches, totals: Batches, controls: Batches) -> Batches | None:
    """The totals of each batch, had its controls been 0; None if no control can be used.

    Each batch is adjusted with slopes fitted to the others, and sums are divided only afterwards.
    Either shortcut leaves a bias that intervals this narrow would show.
    """
    controls = controls[:, [_is_usable(each) for each in controls.T]]
    if not controls.size:
        return None
    regressors = np.column_stack([times, controls])
    regressors /= np.linalg.norm(regressors, axis=0)
    inverse = np.linalg.pinv(regressors, 1e-7)
    slopes, leverages = inverse @ totals, regressors * inverse.T
    left_out = (totals - regressors @ slopes) / (1 - leverages.sum(axis=1)).clip(0.1)[:, None]
    own_pull = leverages[:, 1:].sum(axis=1)[:, None] * left_out
    return np.asarray(totals - regressors[:, 1:] @ slopes[1:] + own_pull)


def relative_error(amounts: Batches, per: Batches) -> float:
    """The standard error of the ratio of two totals, as a share of it."""
    residuals = amounts - per * amounts.sum() / (per.sum() or 1)
    return float(residuals.std(ddof=1) * math.sqrt(len(amounts)) / abs(amounts.sum() or 1))


def _is_usable(control: Batches) -> bool:
    """Far from 0, it has yet to meet the rare long times that its mean allows for."""
    error = control.std(ddof=1) / math.sqrt(len(control))
    return bool(error > 0 and abs(control.mean()) < _IMPLAUSIBLE * error)
