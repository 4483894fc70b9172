"""Finding the values with which the model best matches its measurements.

It is least squares on logarithms, of both the values and the figures. Every trial has the same
random numbers, so that the errors change smoothly with the values.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import least_squares  # slow to import

from iocpsim.errors import InputError
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import DEADLOCKED, OK
from iocpsim.scenario import Knob, Model, Point, Scenario, ScenarioError, limits, trial
from iocpsim.scenario.model.demand import Demand

from .execute.runner import Runner
from .measured import Check
from .points import PointResult

Vector = NDArray[np.floating]

#: How far a load test's figure is taken to stray from run to run, as a standard deviation.
NOISE = {
    metrics.CPU: 0.03,
    metrics.P50: 0.04,
    metrics.P90: 0.05,
    metrics.P95: 0.06,
    metrics.P99: 0.1,
    metrics.P999: 0.2,
}
USUAL_NOISE = 0.02
_ROUGH, _FINE = 3_000, 24_000  # requests at each load
_STEP = 0.08
_FURTHEST = math.log(10_000)
_PULL = 0.2  # towards the first guess, so that noise does not move a value that nothing decides
_FAR_OFF = math.log(1000)  # for a figure that the model does not have


@dataclass
class Solution:
    knobs: list[Knob]
    values: list[float]
    residuals: Vector  # in standard deviations of the noise
    slopes: Vector  # of each residual, by the logarithm of each value

    @property
    def fits(self) -> bool:
        return _fits(self.residuals)

    @property
    def covariance(self) -> Vector:
        """Of the logarithms, from the noise alone."""
        pull = _PULL**2 * np.eye(len(self.values))
        return np.asarray(np.linalg.inv(self.slopes.T @ self.slopes + pull))

    @property
    def doubts(self) -> Vector:
        """95% half-widths of the logarithms, wider if the errors that remain exceed the noise."""
        spare = max(1, len(self.residuals) - len(self.values))
        scatter = max(1, float(self.residuals @ self.residuals) / spare)
        return np.asarray(1.96 * np.sqrt(np.diag(self.covariance) * scatter))


def solve(scenario: Scenario, keys: Sequence[object], runner: Runner) -> Solution:
    fitter = _Fitter(scenario, keys, runner)
    logs = fitter.descend(np.zeros(len(keys)))
    if not _fits(fitter.residuals([logs])[0]):  # it may have started where a value has no effect
        logs = min(logs, fitter.descend(fitter.scan(logs)), key=fitter.cost)
    logs = fitter.settle_counts(logs)
    fitter.requests = _FINE
    logs = fitter.descend(logs, 4, fitter.smooth)
    return Solution(
        fitter.knobs, fitter.values(logs), fitter.residuals([logs])[0], fitter.slopes(logs)
    )


def _fits(residuals: Vector) -> bool:
    return bool(np.mean(residuals**2) < 4 and np.abs(residuals).max() < 5)


class _Fitter:
    """`logs` are the logarithms of the values, over the scenario's own."""

    def __init__(self, scenario: Scenario, keys: Sequence[object], runner: Runner) -> None:
        self._rows = [row for row in scenario.measured if row.fitted]
        if not self._rows:
            raise InputError("fit needs `measured` in the scenario, with a row for each load test")
        if not 1 <= len(keys) <= limits.FITTED_KEYS:
            raise InputError(
                f"vary: give from 1 to {limits.FITTED_KEYS} keys, such as params.query"
            )
        self.knobs = [Knob(self._rows[0].model, key) for key in keys]
        for index, knob in enumerate(self.knobs):
            if knob.key.startswith("load."):
                raise InputError(f"vary: {knob.key}: each row has its own load; use a $param in it")
            if any(
                f"{a}.".startswith(f"{b}.")
                for other in self.knobs[:index]
                for a, b in ((knob.key, other.key), (other.key, knob.key))
            ):
                raise InputError(f"vary: {knob.key}: is varied twice")
        self.smooth = np.array([not knob.whole for knob in self.knobs])
        self.requests, self._runner = _ROUGH, runner
        self._known: dict[tuple[float, ...], Vector] = {}
        self._size = 0

    def values(self, logs: Vector) -> list[float]:
        exact = (knob.value * math.exp(log) for knob, log in zip(self.knobs, logs, strict=True))
        return [
            max(1, round(x)) if k.whole else float(f"{x:.4g}")
            for k, x in zip(self.knobs, exact, strict=True)
        ]

    def cost(self, logs: Vector) -> float:
        return float(np.sqrt(4 + self.residuals([logs])[0] ** 2).sum())  # as `soft_l1` has it

    def descend(
        self, start: Vector, most: int = 15, free: NDArray[np.bool] | None = None
    ) -> Vector:
        moves = np.eye(len(start))[:, np.ones(len(start), bool) if free is None else free]

        def errors(step: Vector) -> Vector:
            logs = start + moves @ step
            return np.concatenate([self.residuals([logs])[0], _PULL * logs])

        def slopes(step: Vector) -> Vector:
            rows = [self.slopes(start + moves @ step), _PULL * np.eye(len(start))]
            return np.asarray(np.vstack(rows) @ moves)

        if not moves.size:
            return start
        found = least_squares(
            errors, np.zeros(moves.shape[1]), slopes, loss="soft_l1", f_scale=2,
            ftol=0.003, xtol=0.04, max_nfev=most,
        )  # fmt: skip
        return np.asarray(start + moves @ found.x)

    def scan(self, logs: Vector) -> Vector:
        """The best that one value at a time can do, in long strides."""
        for axis in np.eye(len(logs)):
            tried = [
                logs + axis * math.log(2) * power for power in (0, -1, 1, -2, 2, -3, -4, 4, -6)
            ]
            self.residuals(tried)
            logs = min(tried, key=self.cost)
        return logs

    def settle_counts(self, logs: Vector) -> Vector:
        """Try each count's neighbours, with the other values fitted anew."""
        free = self.smooth
        best = logs if free.all() else self.descend(logs, 3, free)
        for index in np.flatnonzero(~free).tolist():
            for change in (-1, 1):
                for _ in range(8):
                    moved = self.descend(self._moved(best, index, change), 3, free)
                    if self.cost(moved) > self.cost(best) - 0.1:
                        break
                    best = moved
        return best

    def _moved(self, logs: Vector, index: int, direction: int, step: float = 0.01) -> Vector:
        knob, moved = self.knobs[index], logs.copy()
        moved[index] += direction * step
        if knob.whole:
            count = self.values(logs)[index]
            count = max(1, count + direction * max(1, round(count * step)))
            moved[index] = math.log(count / knob.value)
        return moved

    def slopes(self, logs: Vector) -> Vector:
        """Central differences, since a limit that is just reached matters on one side only."""
        pairs = [[self._moved(logs, i, side, _STEP) for side in (-1, 1)] for i in range(len(logs))]
        found = iter(self.residuals([each for pair in pairs for each in pair]))
        return np.array(
            [-(next(found) - next(found)) / (high - low).sum() for low, high in pairs]
        ).T

    def residuals(self, trials: Sequence[Vector]) -> list[Vector]:
        """Many at once, to keep every core busy."""
        names = [(self.requests, *self.values(logs.clip(-_FURTHEST, _FURTHEST))) for logs in trials]
        new = {name: self._models(name[1:]) for name in names if name not in self._known}
        # Each load has random numbers of its own, so that their luck averages out.
        wanted = [
            (s, 2 * n + half)
            for each in new.values()
            for n, s in enumerate(each)
            for half in (0, 1)
        ]
        outcomes = iter(self._runner.run(wanted))
        for name, models in new.items():
            points = (PointResult(Point(s, (), {}), list(islice(outcomes, 2))) for s in models)
            errors = [
                _residual(c, n) for c in map(Check, self._rows, points, strict=True) for n in c.real
            ]
            self._size = self._size or len(errors)
            self._known[name] = np.array(errors or [2 * _FAR_OFF / USUAL_NOISE] * self._size)
        return [self._known[name] for name in names]

    def _models(self, values: Sequence[float]) -> list[Model]:
        """None at all, for values past a limit."""
        changes = {k.key: k.written(x) for k, x in zip(self.knobs, values, strict=True)}
        try:
            return [trial(row.model, changes | self._window(row.model)) for row in self._rows]
        except ScenarioError:
            if not self._size:
                raise
            return []

    def _window(self, model: Model) -> dict[str, object]:
        if model.run.warmup is not None and model.run.duration:  # as the load test had them
            return {}
        arrivals = 1 if model.load.rate or model.load.think.moments.variance else 0.3
        spread = min(max(arrivals, Demand(model).variability()), 10)
        spread *= min(1, 3 / len(self._rows)) ** 0.5
        requests = round(max(self.requests * spread, _ROUGH) / 2)
        return model.measuring(requests)


def _residual(check: Check, name: Metric) -> float:
    point, real = check.simulated, check.real[name]
    model, noise = check.figure(name).mean, NOISE.get(name.base, USUAL_NOISE)
    if name.unit == "%":  # a small share is known only roughly
        model, real, noise = model + 0.01, real + 0.01, 0.3 if name == metrics.FAILED else noise
    if model > 0:
        return math.log(model / real) / noise
    if point.status == OK:  # too few requests for this percentile
        return 0
    # The further it is from keeping up, the worse: that shows the way back.
    served = 1 if point.status == DEADLOCKED else point[metrics.THROUGHPUT].mean
    return (_FAR_OFF + math.log(1 + point.model.load.rate / (served or 1))) / noise
