"""A swept key as a chart's x axis."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from iocpsim.experiment.points import PointResult
from iocpsim.scenario import CONCURRENCY, THREADS

from . import style
from .layout import Layout, key_title
from .style import GREY, plain

_PAPER = {"color": "white", "pad": 0}  # behind a label, where the other line would cross it


class SweepAxis:
    """Places points by their value, as multiples of the CPU count where that varies."""

    def __init__(self, layout: Layout, points: list[PointResult]) -> None:
        self.key = str(layout.x)
        self.counts_threads = self.key in (THREADS, CONCURRENCY)
        self.relative = self.counts_threads and len({p.model.machine.cpus for p in points}) > 1
        finite = [self._value(p) for p in points if p.point.values[self.key] != "unlimited"]
        self.unlimited = 2 * max(finite, default=1)
        self.values = sorted({self.of(point) for point in points})
        self.shows_unlimited = len(finite) < len(points)
        self.log = self.values[0] > 0 and self.values[-1] >= 6 * self.values[0]

    def scale(self, point: PointResult) -> int:
        return point.model.machine.cpus if self.relative else 1

    def _value(self, point: PointResult) -> float:
        return float(point.point.values[self.key]) / self.scale(point)

    def of(self, point: PointResult) -> float:
        return self.unlimited if point.point.values[self.key] == "unlimited" else self._value(point)

    def draw(self, ax: Axes, unit: str, cpus: int, across: int) -> None:
        if self.log:
            ax.set_xscale("log")
        style.show_unit(ax.xaxis, unit)
        long_labels = unit or self.values[-1] >= 1000
        ticks = spaced(self.values, self.log, (8 if long_labels else 14) / across)
        labels = [style.tick_label(tick, unit) + "x" * self.relative for tick in ticks]
        if self.shows_unlimited:
            labels[-1] = "∞" if across > 1 else "unlimited"
        ax.set_xticks(ticks, labels)
        title = key_title(self.key)
        ax.set_xlabel(plain(title.replace("threads", "× CPUs") if self.relative else title, 40))
        if self.counts_threads:
            one = 1 if self.relative else cpus
            self._mark(ax, one, "CPUs", height=0.96)
            self._mark(ax, 2 * one, "2× CPUs", height=0.045)

    def _mark(self, ax: Axes, place: int, label: str, height: float) -> None:
        end = self.unlimited * 0.9 if self.shows_unlimited else 2 * self.values[-1]
        if self.values[0] / 2 <= place <= end:
            ax.axvline(place, color=GREY, linewidth=0.8, linestyle=":")
            where = ax.get_xaxis_transform()
            ax.annotate(
                label, (place, height), (3, 0), xycoords=where, textcoords="offset points",
                color=GREY, fontsize=8, bbox=_PAPER, zorder=1.9,
            )  # fmt: skip


def spaced(values: Sequence[float], log: bool, most: float) -> list[float]:
    """The sorted values, less those whose labels would touch."""
    places = np.log(values) if log else np.array(values)
    gap = (places[-1] - places[0]) / (most * 1.25)
    kept = [len(places) - 1]
    for index in reversed(range(len(places) - 1)):
        if places[kept[-1]] - places[index] >= gap:
            kept.append(index)
    return [values[index] for index in reversed(kept)]
