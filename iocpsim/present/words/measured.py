"""How far the model is from the real server, and where."""

import math
from collections.abc import Iterator

from iocpsim.experiment.measured import Check
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import OK
from iocpsim.scenario import Scenario

from . import wording
from .wording import brief_name, listed, load_name

CLOSE = 0.15
_MAIN = (metrics.THROUGHPUT, metrics.GOODPUT, metrics.MEAN)


def worst(checks: list[Check]) -> dict[Metric, Check]:
    """For each figure, where the model is furthest off."""
    pairs = [(n, c) for c in checks for n in c.real if not math.isnan(c.error(n))]
    found = dict(sorted(pairs, key=lambda pair: abs(pair[1].error(pair[0]))))
    return {name: found[name] for name, _ in pairs}


def is_far_off(checks: list[Check]) -> bool:
    errors = {name: abs(check.error(name)) for name, check in worst(checks).items()}
    main = [error for name, error in errors.items() if name.base in _MAIN] or errors.values()
    tail = max((error for name, error in errors.items() if name.base == metrics.P99), default=0)
    return (
        max(main, default=0) > CLOSE
        or tail > 3 * CLOSE
        or any(check.simulated.status != OK for check in checks)
    )


def sentences(checks: list[Check], which: str = "measured") -> Iterator[str]:
    where = f"the load {which}" if len(checks) == 1 else f"the {len(checks)} loads {which}"
    if failing := [check for check in checks if check.simulated.status != OK]:
        loads = listed([load_name(check.simulated.model.load) for check in failing[:4]])
        yield f"The model is {failing[0].simulated.status} at {loads}, unlike the real server."
    if not (furthest := worst(checks)):
        return
    errors = {name: abs(check.error(name)) for name, check in furthest.items()}
    bounds = listed(
        [f"{max(0.01, math.ceil(100 * x) / 100):.0%} in {brief_name(n)}" for n, x in errors.items()]
    )
    how = (
        "does not match the real server: it is off by up to" if is_far_off(checks) else "is within"
    )
    name = max(errors, key=lambda n: errors[n] * (3 if n.base in _MAIN else 1))
    yield f"At {where}, the model {how} {bounds}. {_miss(furthest[name], name)}."


def verdict(scenario: Scenario, checks: list[Check]) -> tuple[list[str], list[str]]:
    """What goes before a result, and what after: a model of some other server matters most."""
    said = list(sentences(checks))
    if not is_far_off(checks):
        return [], said
    if changed := scenario.changed_server:
        return [], [
            f"With {listed(changed)} changed, this is not the server that was measured.",
            *said,
        ]
    return said, []


def _miss(check: Check, name: Metric) -> str:
    model, real = (
        wording.quantity(name, x) for x in (check.simulated.figure(name).mean, check.real[name])
    )
    load = load_name(check.simulated.model.load)
    return f"At {load} its {brief_name(name)} is {model}, against a real {real}"


def errors_in_the_test(checks: list[Check]) -> Iterator[str]:
    unexplained = [c for c in checks if metrics.FAILED not in c.real]
    check = max(unexplained, key=lambda c: c.measurement.figures.get("failed", 0), default=None)
    if check and (failed := check.measurement.figures.get("failed", 0)) > 0.01:
        yield (
            f"In the test at {load_name(check.simulated.model.load)}, {wording.percent(failed)} of "
            "requests failed. Its rate and latencies count them, and in the model none can fail."
        )
