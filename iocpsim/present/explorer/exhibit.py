"""One scenario's sliders, with the figures, the sentence and the reel that each position shows."""

from collections.abc import Mapping, Sequence
from typing import Any

from iocpsim.experiment.exploring import Stop
from iocpsim.experiment.points import PointResult
from iocpsim.measure import metrics
from iocpsim.measure.meanings import MEANINGS
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import OK
from iocpsim.present.replay.reel import Cut, Reel
from iocpsim.present.words import legend, wording
from iocpsim.present.words.state import sentence
from iocpsim.present.words.text import typeset, unbroken
from iocpsim.scenario import CONCURRENCY, THREADS, VARIANT, Scenario

from .curves import curve

_MOST_STEPS = 80
_NAMES = {
    THREADS: "Threads in the pool",
    CONCURRENCY: "Concurrency value",
    "port.wake_order": "Wake order",
    "load.rate": "Arrival rate",
    "load.scale": "Multiple of the load",
    "load.clients": "Clients",
    "machine.cpus": "CPUs",
    VARIANT: "Variant",
}
_FIGURES = (
    metrics.THROUGHPUT, metrics.CPU, metrics.OVERHEAD, metrics.SWITCHES, metrics.MEAN, metrics.P99,
    metrics.FAILED, metrics.THREADS_USED,
)  # fmt: skip


class Exhibit:
    def __init__(self, scenario: Scenario, stops: Sequence[Stop]) -> None:
        self.scenario, self.stops = scenario, stops
        self.points = [stop.point for stop in stops]
        self._reels = [Reel([_cut(stop)]) for stop in stops]
        self.legend = legend.of({*reel.states for reel in self._reels})
        self._has_no_queue = any(point.model.load.saturated for point in self.points)

    @property
    def reels(self) -> list[dict[str, Any]]:
        return [reel.data() for reel in self._reels]

    def at(self, *labels: object) -> PointResult:
        """The point with those values, in the order of the swept keys."""
        wanted = list(map(str, labels))
        return next(
            x.point for x in self.stops if wanted == [y.label for y in x.state.standing.row.case]
        )

    def data(
        self,
        figures: Sequence[str] = _FIGURES,
        charts: Sequence[str] | None = None,
        names: Mapping[str, str] = frozendict(),
    ) -> dict[str, Any]:
        """By default it charts throughput, the switches' overhead and, given a queue, p99."""
        usual = [metrics.THROUGHPUT, metrics.OVERHEAD, *[metrics.P99] * (not self._has_no_queue)]
        shown, charted = self._known(figures), self._known(usual if charts is None else charts)
        own = self.scenario.own_point or self.scenario.points[0]
        return {
            "keys": [self._key(key, names) for key in self.scenario.swept],
            "figures": [(self._heading(column), MEANINGS[column]) for column in shown],
            "charts": [
                (
                    self._heading(x) + " (requests/s)" * (x.unit == "/s"),
                    shown.index(x),
                    *curve(x, [point[x].mean for point in self.points]),
                )
                for x in charted
            ],
            "points": [self._point(stop, shown) for stop in self.stops],
            "first": self.scenario.points.index(own),
        }

    def _known(self, columns: Sequence[str]) -> list[Metric]:
        return [metrics.named(x) for x in columns if any(point[x].known for point in self.points)]

    def _heading(self, column: Metric) -> str:
        name = "Switch overhead" if column == metrics.OVERHEAD else wording.heading(column)
        return name + ", without the queue" * (self._has_no_queue and column.backlog)

    def _key(self, key: str, names: Mapping[str, str]) -> dict[str, object]:
        name = names.get(key) or _NAMES.get(key) or wording.short(key)
        if key == THREADS and all(point.model.front.policy.grows for point in self.points):
            name = "Minimum of the pool"
        values = {point.point.values[key] for point in self.points} - {"unlimited"}
        return {
            "key": key,
            "name": name,
            "labels": self.scenario.axes[self.scenario.swept[key]].labels,
            "isOrdered": not any(isinstance(value, str) for value in values),
        }

    def _point(self, stop: Stop, columns: list[Metric]) -> dict[str, object]:
        point = stop.point
        return {
            "levels": [point.point.levels[index] for index in self.scenario.swept.values()],
            "figures": [_figure(point, column) for column in columns],
            "sentence": unbroken(sentence(stop.state)),
            "status": "" if point.reported_status == OK else point.reported_status,
            "isTwiceTheCpus": point.model.front.least == 2 * point.model.machine.cpus,
        }


def _figure(point: PointResult, column: Metric) -> tuple[str, str]:
    """With its 95% interval, where a table of the report has that."""
    has_one = column in (metrics.THROUGHPUT, metrics.MEAN, metrics.P99)
    value = wording.quantity(column, point[column].mean)
    margin = wording.margin(column, point[column]) if value and has_one else ""
    return typeset(value or "\N{EN DASH}"), typeset(margin)


def _cut(stop: Stop) -> Cut:
    steps = range(1, len(stop.excerpt.steps))
    kept = steps[-_MOST_STEPS:] if stop.excerpt.lanes.deadlock else steps[:_MOST_STEPS]
    return Cut(stop.excerpt, [0, *kept])
