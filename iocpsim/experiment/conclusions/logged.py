"""How a replayed log's own latencies compare with the simulated ones."""

from collections.abc import Iterator, Mapping
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from iocpsim.experiment.execute.runner import Runner
from iocpsim.experiment.findings.of_fits import BesideTheLog, DamagedLines, Unmatched
from iocpsim.experiment.findings.parts import Finding
from iocpsim.experiment.points import PointResult
from iocpsim.experiment.simulate import simulate
from iocpsim.measure import metrics
from iocpsim.scenario import Scenario

from .point import case_of

_NEAR = 0.25  # of the logged mean
_NEAR_IN_A_PERIOD = 2  # times
_IN_A_PERIOD = 30  # requests
_MOST_PERIODS = 0.8
_ROUNDING = 0.001  # a log's durations are often whole milliseconds


def _of_the_reading(scenario: Scenario) -> Iterator[Finding]:
    logs = [log for point in scenario.points if (log := point.model.load.log)]
    if kinds := tuple(dict.fromkeys(kind for log in logs for kind in log.unmatched)):
        yield Unmatched(kinds)
    if damaged := max((log.damaged for log in logs), default=0):
        yield DamagedLines(damaged)


def warnings(scenario: Scenario, runner: Runner) -> Iterator[Finding]:
    """For a search, which does not otherwise replay the log as it was."""
    own = scenario.own_point
    log = own and not scenario.changed_server and own.model.load.log
    today = simulate([own], runner) if own and log and len(log.latencies(0)[0]) else []
    for found in findings(scenario, today, next(iter(today), None)):
        if not (isinstance(found, BesideTheLog) and found.agrees_on_average):
            yield found


def findings(
    scenario: Scenario, points: list[PointResult], today: PointResult | None
) -> Iterator[Finding]:
    yield from _of_the_reading(scenario)
    for point in [today] if today else points[:1]:
        log, course = point.model.load.log, point.course
        if log and log.scale == 1 and metrics.LOGGED_MEAN in course and point[metrics.MEAN].known:
            _, latencies = log.latencies(point.model.timed_warmup)
            logged, simulated = float(latencies.mean()), point[metrics.MEAN].mean
            near = _near(course, len(latencies))
            p99, busiest = point[metrics.P99], np.argmax(course[metrics.SENT])
            yield BesideTheLog(
                case_of(scenario, point.point),
                (logged, simulated),
                (float(np.percentile(latencies, 99)), p99.mean) if p99.known else None,
                near,
                abs(simulated - logged) <= _NEAR * logged + _ROUNDING / 2,
                near >= _MOST_PERIODS,
                is_changed=bool(scenario.changed_server) or not today,
                rates=(log.mean_rate, float(course[metrics.SENT][busiest])),
                busiest_at=f"{log.start + timedelta(seconds=course[metrics.TIME][busiest]):%T}",
            )


def _near(course: Mapping[str, NDArray[np.float64]], requests: int) -> float:
    """The share of the time, in periods that have enough requests for their means to be steady."""
    means = np.array([course[metrics.MEAN], course[metrics.LOGGED_MEAN]]) + _ROUNDING
    rows = np.flatnonzero(np.isfinite(means).all(axis=0))
    periods = np.array_split(rows, max(1, min(len(rows), requests // _IN_A_PERIOD)))
    sums = np.array([means[:, each] @ course[metrics.THROUGHPUT][each] for each in periods])
    return float(np.mean(sums.max(axis=1) <= _NEAR_IN_A_PERIOD * sums.min(axis=1)))
