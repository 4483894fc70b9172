"""How well a model matches the real server, and which fitted values the measurements leave open."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from iocpsim.experiment.findings.of_fits import (
    Error,
    FailuresInTest,
    Fitted,
    Inflated,
    Match,
    Misfit,
    Value,
)
from iocpsim.experiment.findings.parts import Finding
from iocpsim.experiment.fitting import Solution, Vector
from iocpsim.experiment.measured import Check
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import OK

from .point import load_of

_OPEN = 0.3  # a 95% half-width, of the logarithm
_TIED = 0.9  # a correlation
_CLOSE = 0.15
_MAIN = (metrics.THROUGHPUT, metrics.GOODPUT, metrics.MEAN)
_TAILS = (metrics.P90, metrics.P95, metrics.P99, metrics.P999)


def findings(solution: Solution, checks: list[Check]) -> Iterator[Finding]:
    fitted = [check for check in checks if check.measurement.fitted]
    keys = [knob.key for knob in solution.knobs]
    values = zip(solution.knobs, solution.values, solution.doubts, strict=True)
    yield Fitted(
        tuple(Value(k.key, k.unit, k.is_random, x, math.exp(min(d, 20))) for k, x, d in values),
        solution.fits,
        tuple(keys[index] for index in _unsettled(solution)),
        tuple((keys[a], keys[b]) for a, b in _confounded(solution)),
        any(metrics.CPU in check.real for check in fitted),
    )
    if not solution.fits and all(check.simulated.status == OK for check in fitted):
        yield _misfit(fitted)
    yield match(fitted, "fitted")
    if held_back := [check for check in checks if not check.measurement.fitted]:
        yield match(held_back, "held back")
    yield from about_the_tests(checks)


def match(checks: list[Check], which: str) -> Match:
    errors: dict[Metric, Error] = {}
    for check in checks:
        for name, real in check.real.items():
            error, load = check.error(name), load_of(check.simulated.model.load)
            if abs(error) >= (abs(errors[name].error) if name in errors else 0):
                errors[name] = Error(name, error, load, check.figure(name).mean, real)
    sizes = {name: abs(each.error) for name, each in errors.items()}
    main = [size for name, size in sizes.items() if name.base in _MAIN] or sizes.values()
    tail = max((size for name, size in sizes.items() if name.base == metrics.P99), default=0)
    fails = tuple(load_of(c.simulated.model.load) for c in checks if c.simulated.status != OK)
    far_off = max(main, default=0) > _CLOSE or tail > 3 * _CLOSE or bool(fails)
    return Match(which, len(checks), tuple(errors.values()), fails, far_off)


def about_the_tests(checks: list[Check]) -> Iterator[Finding]:
    """Where a load test's figures are not what they seem."""
    inflated = [(check, name) for check in checks for name in check.real if check.is_inflated(name)]
    for check, name in sorted(inflated, key=lambda each: each[1] != metrics.P99)[:1]:
        load, true = load_of(check.simulated.model.load), check.simulated[name].mean
        yield Inflated(load, name, check.real[name], true)
    unexplained = [c for c in checks if metrics.FAILED not in c.real]
    worst = max(unexplained, key=lambda c: c.measurement.figures.get("failed", 0), default=None)
    if worst and (failed := worst.measurement.figures.get("failed", 0)) > 0.01:
        yield FailuresInTest(load_of(worst.simulated.model.load), failed)


def _misfit(checks: list[Check]) -> Misfit:
    def in_flight(check: Check) -> float:
        return check.simulated[metrics.THROUGHPUT].mean * check.simulated[metrics.MEAN].mean

    ordered = sorted(checks, key=in_flight)
    errors = list(map(_too_slow, ordered))
    cpu = [abs(check.error(metrics.CPU)) for check in checks if metrics.CPU in check.real]
    rates = [check.real.get(metrics.THROUGHPUT, math.nan) for check in ordered]
    if errors[-1] < errors[0] - _CLOSE:
        how = "collapses" if rates[-1] < 0.9 * max(rates) else "slows"
    elif errors[-1] > errors[0] + _CLOSE:
        how = "copes"
    elif max(map(abs, errors)) > 0.1 or max(cpu, default=0) > _CLOSE:
        how = "means"
    else:
        tails = [c.error(name) for c in checks for name in c.real if name.base in _TAILS]
        how = "narrower" if sum(filter(math.isfinite, tails)) > 0 else "wider"
    return Misfit(how, ordered[-1].simulated.limited_by)


def _too_slow(check: Check) -> float:
    """By how much the model's latency is higher, or its throughput lower, as a logarithm."""
    for name, sign in ((metrics.MEAN, 1), (metrics.P50, 1), (metrics.THROUGHPUT, -1)):
        if name in check.real and check.error(name) > -1:
            return sign * math.log1p(check.error(name))
    return 0


def in_doubt(solution: Solution) -> list[str]:
    """The keys whose values are not to be relied on."""
    keys = [knob.key for knob in solution.knobs]
    return [keys[index] for index in _unsettled(solution)] if solution.fits else keys


def _unsettled(solution: Solution) -> list[int]:
    return np.flatnonzero(1.96 * np.sqrt(np.diag(solution.covariance)) > _OPEN).tolist()


def _confounded(solution: Solution) -> list[tuple[int, int]]:
    """Pairs of which each would be known if the other were, but one can make up for the other."""
    covariance, loose = solution.covariance, set(_unsettled(solution))
    matters = np.linalg.norm(solution.slopes, axis=0) * _OPEN > 1.96 / 2
    precision = np.linalg.inv(covariance)

    def tied(matrix: Vector, a: int, b: int) -> bool:
        return bool(matrix[a, b] ** 2 > _TIED**2 * matrix[a, a] * matrix[b, b])

    return [
        (a, b)
        for a, b in combinations(range(len(solution.values)), 2)
        if loose & {a, b}
        and matters[[a, b]].all()
        and (tied(covariance, a, b) or tied(precision, a, b))
    ]
