"""What a fit found, how sure it is, and what the model lacks if nothing fits."""

import math
from collections.abc import Iterator

from iocpsim.experiment.findings.identifying import confounded, unsettled
from iocpsim.experiment.fitting import Solution
from iocpsim.experiment.measured import Check
from iocpsim.measure import metrics
from iocpsim.measure.outcome import OK
from iocpsim.scenario.model.demand import LOAD

from . import measured
from .reach import amount
from .wording import listed

_TAILS = (metrics.P90, metrics.P95, metrics.P99, metrics.P999)


def sentences(solution: Solution, checks: list[Check]) -> Iterator[str]:
    fitted = [check for check in checks if check.measurement.fitted]
    keys = [knob.key for knob in solution.knobs]
    values = listed([_value(solution, index) for index in range(len(keys))])
    if solution.fits:
        yield f"The best match is {values}."
    else:
        yield f"No values fit, so the model must lack something. The nearest are {values}."
    pairs = confounded(solution)
    for a, b in pairs[:3]:
        yield (
            f"These measurements cannot tell {keys[a]} from {keys[b]}: a change in one makes up "
            f"for a change in the other. Fix one of them{_or_measure(fitted)}."
        )
    if loose := [keys[i] for i in unsettled(solution) if not any(i in pair for pair in pairs)]:
        yield f"These measurements say little about {listed(loose)}, so do not rely on that."
    yield from measured.sentences(fitted, "fitted")
    if not solution.fits:
        yield from _what_it_lacks(fitted)
    if held_out := [check for check in checks if not check.measurement.fitted]:
        yield from measured.sentences(held_out, "left out of the fit")
    yield from measured.errors_in_the_test(checks)


def _value(solution: Solution, index: int) -> str:
    knob, doubt = solution.knobs[index], solution.doubts[index]
    said = f"{knob.key} {'with a mean of ' * knob.is_random}{amount(knob, solution.values[index])}"
    if not solution.fits:
        return said
    if doubt < 0.2:
        return f"{said} (+/-{doubt:.1%})"
    return f"{said} ({f'within a factor of {math.exp(doubt):.2g}' if doubt < 2.3 else 'unknown'})"


def _or_measure(checks: list[Check]) -> str:
    if not any(metrics.CPU in check.real for check in checks):
        return ", or measure what sets them apart, such as CPU use or a saturating load"
    return ", or measure a load at which they act differently"


def _what_it_lacks(checks: list[Check]) -> Iterator[str]:
    if any(check.simulated.status != OK for check in checks):
        return
    ordered = sorted(
        checks, key=lambda c: c.simulated[metrics.THROUGHPUT].mean * c.simulated[metrics.MEAN].mean
    )
    lightest, heaviest = _too_slow(ordered[0]), _too_slow(ordered[-1])
    cpu = [check.error(metrics.CPU) for check in checks if metrics.CPU in check.real]
    rates = [check.real.get(metrics.THROUGHPUT, math.nan) for check in ordered]
    limit = ordered[-1].simulated.limited_by
    if heaviest < lightest - 0.15 and rates[-1] < 0.9 * max(rates):
        yield "The real server does less as its load grows: look for a contended lock, or a cache."
    elif heaviest < lightest - 0.15:
        yield (
            "The real server slows down under load sooner than the model: look for a limit that "
            "the model lacks, such as a connection pool, a lock or a smaller thread pool."
        )
    elif heaviest > lightest + 0.15 and limit != LOAD:
        yield f"The real server stands load better than the model, whose limit is {limit}."
    elif (
        max(abs(_too_slow(check)) for check in checks) > 0.1 or max(map(abs, cpu), default=0) > 0.15
    ):
        yield "Vary more keys, or add a step that the handler leaves out."
    else:
        tails = [c.error(name) for c in checks for name in c.real if name.base in _TAILS]
        shape = "narrower" if sum(filter(math.isfinite, tails)) > 0 else "wider"
        yield (
            "The means match and the percentiles do not: try another shape for the steps' times, "
            f"such as a {shape} `lognormal`."
        )


def _too_slow(check: Check) -> float:
    """By how much the model's latency is higher, or its throughput lower, as a logarithm."""
    for name, sign in ((metrics.MEAN, 1), (metrics.P50, 1), (metrics.THROUGHPUT, -1)):
        if name in check.real and check.error(name) > -1:
            return sign * math.log1p(check.error(name))
    return 0
