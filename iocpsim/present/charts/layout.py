"""Which swept key runs along x, which tells the lines apart, and which make small multiples."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from iocpsim.errors import InputError
from iocpsim.experiment.points import PointResult, spread
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.present.output.tables import measured_columns
from iocpsim.present.results import Result
from iocpsim.present.words import titles
from iocpsim.present.words.wording import short as short
from iocpsim.scenario import CONCURRENCY, THREADS, VARIANT, Source
from iocpsim.scenario.problems import suggest

_MOST_PANELS = 9
_MOST_LINES = 8
_TITLES = {
    THREADS: "Pool size (threads)",
    CONCURRENCY: "Concurrency value (threads)",
    "load.rate": "Arrival rate (requests/s)",
    "load.scale": "Multiple of the load",
    "load.clients": "Clients",
    "machine.cpus": "CPUs",
    VARIANT: "",
}


class Panel(NamedTuple):
    title: str
    lines: dict[str, list[PointResult]]


class Layout:
    def __init__(self, result: Result, x: str | None = None, by: str | None = None) -> None:
        self._result = result
        axes = result.scenario.axes
        self._index = {axis.key: index for index, axis in enumerate(axes)}
        swept = [axis.key for axis in axes if len(axis.labels) > 1]
        for key in filter(None, (x, by)):
            if key not in swept:
                raise InputError(f"{key} is not swept; the swept keys are {swept}")

        def fitness_for_x(key: str) -> tuple[bool, bool, int, int]:
            index = self._index[key]
            return (
                self.is_numeric(key),
                key in (THREADS, CONCURRENCY),
                len(axes[index].labels),
                index,
            )

        self.x = x or max((key for key in swept if key != by), key=fitness_for_x, default=None)
        rest = [key for key in swept if key != self.x]
        usual = [key for key in (VARIANT, CONCURRENCY, THREADS) if key in rest]
        self.by = by or next(iter(usual + rest[::-1]), None)
        self.x_unit = axes[self._index[self.x]].unit if self.x else ""
        panels = self._panels([key for key in rest if key != self.by])
        self.panels = [
            Panel(title, dict(spread(list(lines.items()), _MOST_LINES)))
            for title, lines in spread(panels, _MOST_PANELS)
        ]
        self.all_panels = panels

    def _panels(self, keys: list[str]) -> list[Panel]:
        panels: dict[str, Panel] = {}
        for result in self._result.points:
            title = ", ".join(f"{short(key)} {self.label(result, key)}".strip() for key in keys)
            lines = panels.setdefault(title, Panel(title, {})).lines
            lines.setdefault(self.label(result, self.by), []).append(result)
        return list(panels.values())

    def label(self, result: PointResult, key: str | None) -> str:
        if key is None:
            return ""
        index = self._index[key]
        return self._result.scenario.axes[index].labels[result.point.levels[index]]

    def is_numeric(self, key: str | None) -> bool:
        return key is not None and (
            key == CONCURRENCY
            or not any(isinstance(p.point.values[key], str) for p in self._result.points)
        )


def checked_columns(result: Result, names: Sequence[str]) -> list[Metric]:
    known = measured_columns(result.points)
    chosen = list(map(metrics.named, [names] if isinstance(names, str) else names))
    for name in chosen:
        if name not in known and not name.owner:  # an overloaded server has no kind's columns
            raise InputError(f"{name!r} is not a column of this result; {suggest(name, known)}")
    return chosen


def points_in(panels: Iterable[Panel]) -> list[PointResult]:
    return [result for panel in panels for line in panel.lines.values() for result in line]


def title_of(result: Result, about: Metric | str, shown: Sequence[PointResult]) -> str:
    """`about` is the message, or the column to take it from."""
    rows = dict(zip(result.points, result.rows, strict=True))
    text = str(about)
    if isinstance(about, Metric):
        text = titles.of_column(result.findings, {point: rows[point] for point in shown}, about)
    total = len(result.points)
    return f"{text} ({len(shown)} of {total} points)" if len(shown) < total else text


def key_title(key: str | None) -> str:
    return _TITLES.get(key, short(key)) if key else ""


def load_key(load: Source) -> str:
    """The key along which to chart it, if one number says how heavy it is."""
    if len(load.stretches) > 1:
        return ""
    return "load.rate" if load.rate else "load.clients" if load.clients else ""


def point_label(result: Result, point: PointResult) -> str:
    names = {THREADS: "minimum"} if point.model.front.policy.grows else {}
    return ", ".join(
        f"{names.get(axis.key, short(axis.key))} {axis.labels[level]}".strip()
        for axis, level in zip(result.scenario.axes, point.point.levels, strict=True)
    )
