"""The model beside the real server, at each load that was measured."""

from dataclasses import replace
from typing import NamedTuple

from iocpsim.measure import metrics
from iocpsim.measure.estimate import Estimate
from iocpsim.measure.metrics import Metric
from iocpsim.scenario import Measurement, Point, Scenario

from .execute.runner import Runner
from .points import PointResult
from .simulate import simulate


class Check(NamedTuple):
    measurement: Measurement
    simulated: PointResult

    @property
    def real(self) -> dict[Metric, float]:
        """Less its failures, if nothing in the model can fail."""
        model = self.measurement.model
        figures = {metrics.by_short_name(n): x for n, x in self.measurement.figures.items()}
        can_fail = model.sheds or model.load.timeout
        return {name: x for name, x in figures.items() if can_fail or name != metrics.FAILED}

    def figure(self, name: Metric) -> Estimate:
        """The model's, as the load tester would have reported it."""
        point, rate = self.simulated, self.simulated[metrics.THROUGHPUT].mean
        if name not in map(metrics.by_short_name, self.measurement.corrected) or not rate:
            return point.figure(name)
        padded = point.latencies("").as_wrk_counts(1e9 * point.model.load.clients / rate)
        return padded.percentile(metrics.PERCENTILES[name])

    def is_inflated(self, name: Metric) -> bool:
        """Whether the load tester's figure is far from what requests really took."""
        return self.figure(name).mean > 1.1 * self.simulated.figure(name).mean

    def error(self, name: Metric) -> float:
        """As a share of the real figure or, for failures, of the requests. NaN if there is none."""
        real, model = self.real[name], self.figure(name).mean
        return model - real if name == metrics.FAILED or not real else model / real - 1


def checks(scenario: Scenario, runner: Runner) -> list[Check]:
    points = [Point(replace(row.model, goals=frozendict()), (), {}) for row in scenario.measured]
    return list(map(Check, scenario.measured, simulate(points, runner), strict=True))
