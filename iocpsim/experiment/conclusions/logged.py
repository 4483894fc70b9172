"""How a replayed log's own latencies compare with the simulated ones."""

from collections.abc import Iterator

import numpy as np

from iocpsim.experiment.findings.of_fits import BesideTheLog, DamagedLines
from iocpsim.experiment.findings.parts import Finding
from iocpsim.experiment.points import PointResult
from iocpsim.measure import metrics
from iocpsim.scenario import Scenario

from .point import case_of

_NEAR = 0.25  # of the logged mean
_NEAR_IN_A_PERIOD = 2  # times
_MOST_PERIODS = 0.8
_ROUNDING = 0.001  # a log's durations are often whole milliseconds


def damage(scenario: Scenario) -> Iterator[DamagedLines]:
    logs = (point.model.load.log for point in scenario.points)
    if damaged := max((log.damaged for log in logs if log), default=0):
        yield DamagedLines(damaged)


def findings(
    scenario: Scenario, points: list[PointResult], today: PointResult | None
) -> Iterator[Finding]:
    yield from damage(scenario)
    for point in [today] if today else points[:1]:
        log, course = point.model.load.log, point.course
        if log and log.scale == 1 and metrics.LOGGED_MEAN in course and point[metrics.MEAN].known:
            _, latencies = log.latencies(point.model.timed_warmup)
            logged, simulated = float(latencies.mean()), point[metrics.MEAN].mean
            ratios = (course[metrics.MEAN] + _ROUNDING) / (course[metrics.LOGGED_MEAN] + _ROUNDING)
            off = np.abs(np.log(ratios[np.isfinite(ratios)]))
            near = float(np.sum(off <= np.log(_NEAR_IN_A_PERIOD)) / max(1, len(off)))
            p99 = point[metrics.P99]
            yield BesideTheLog(
                case_of(scenario, point.point),
                (logged, simulated),
                (float(np.percentile(latencies, 99)), p99.mean) if p99.known else None,
                near,
                abs(simulated - logged) <= _NEAR * logged + _ROUNDING / 2,
                near >= _MOST_PERIODS,
                is_changed=bool(scenario.changed_server) or not today,
            )
