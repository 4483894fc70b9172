"""Summary columns over a grid of two swept keys."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from iocpsim.experiment.points import spread
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import OK
from iocpsim.present.results import Result
from iocpsim.scenario import CONCURRENCY, THREADS

from . import style
from .curves import column_title
from .layout import Layout, Panel, checked_columns, key_title, points_in, title_of
from .style import Drawn, Target, plain

_FAILS = "✕"
_USES = (metrics.CPU, metrics.USE)  # which are neither good nor bad
_GOOD, _BUSY = ("far worse", "half as good", "the best"), ("idle", "half busy", "fully busy")
_USUAL = (metrics.THROUGHPUT, metrics.OVERHEAD, metrics.P99)


@style.chart
def heatmap(
    result: Result,
    names: Sequence[str] = _USUAL,
    ax: Target = None,
    *,
    x: str = THREADS,
    y: str = CONCURRENCY,
) -> Drawn:
    """One row of maps for each column in `names`, and one map across for each other point.

    In all of them, the colour is how near a value comes to the best of its row of maps.
    For the use of the CPUs or of a resource, it is that share itself.
    """
    layout = Layout(result, x, y)
    narrow = isinstance(ax, style.Narrow)
    panels = spread(layout.all_panels, 1 if narrow else 3)
    points = points_in(panels)
    shown = [
        name
        for name in checked_columns(result, names)
        if any(point[name].known for point in points)
    ]
    row_height = min(1.4 + 0.27 * len(panels[0].lines), 4)
    title = title_of(result, shown[0], points)
    axes = style.grid(ax, title, 0.5 + len(shown) * row_height, len(shown), len(panels))
    for row, name in enumerate(shown):
        values = [point[name].mean for point in points if point[name].known]
        cells = axes[row * len(panels) :][: len(panels)]
        for cell, panel in zip(cells, panels, strict=True):
            _draw(cell, layout, panel, name, values, room=5 if narrow else 12 // len(panels))
        cells[0].set_ylabel(plain(key_title(y), 20))
    bar = axes[0].figure.colorbar(
        axes[0].images[0], ax=axes, location="bottom", aspect=40, fraction=0.04, pad=0.03
    )
    scales = dict.fromkeys(_BUSY if name.base in _USES else _GOOD for name in shown)
    bar.set_ticks([0, 0.5, 1], labels=list(map(", or ".join, zip(*scales, strict=True))))
    if any(point.status != OK for point in points):
        bar.set_label(f"{_FAILS} marks a server that is overloaded or deadlocked", size=8)
    return style.drawn(axes)


def _merit(name: Metric, value: float, among: list[float]) -> float:
    """From 0 to 1. A share that is lost is judged by the share that it leaves."""
    if name.base in _USES:
        return value
    if name.base in (metrics.THROUGHPUT, metrics.GOODPUT):
        return value / (max(among) or 1)
    if name.unit == "%":
        return (1 - value) / (1 - min(among) or 1)
    return min(among) / value if value else 1


def _draw(
    ax: Axes, layout: Layout, panel: Panel, name: Metric, among: list[float], room: int
) -> None:
    rows = list(panel.lines.values())
    merits = np.array([[_merit(name, point[name].mean, among) for point in row] for row in rows])
    merits[np.isnan(merits) & [[point.status != OK for point in row] for row in rows]] = 0
    ax.imshow(merits, cmap="cividis", vmin=0, vmax=1, aspect="auto", origin="lower")
    for key, points, set_ticks, most in (
        (layout.x, rows[0], ax.set_xticks, room),
        (layout.by, [row[0] for row in rows], ax.set_yticks, 12),
    ):
        labels = []
        for point in points:
            value = point.point.values[str(key)]
            cpus = point.model.machine.cpus
            mark = " (CPUs)" if value == cpus else " (2×)" if value == 2 * cpus else ""
            marked = key in (THREADS, CONCURRENCY) and room > 5
            text = layout.label(point, key) + mark * marked
            labels.append(plain(text, 9 if key == layout.x else 14))
        places = spread(range(len(labels)), most + 2)
        set_ticks(places, [labels[place] for place in places])
    ax.set_xlabel(plain(key_title(layout.x), 30))
    ax.set_title(
        "\n".join(filter(None, (column_title(name, 6 * room + 2), plain(panel.title, 7 * room))))
    )
    if len(rows[0]) > room + 3 * isinstance(ax.figure, style.Narrow) or len(rows) > 12:
        return
    for y, row in enumerate(rows):
        for x, point in enumerate(row):
            mean = point[name].mean
            text = style.quantity(name, mean).removesuffix("/s")
            if point.status != OK:
                fits = room > (2 if text else 1) * len(row) + 1
                text = " ".join(filter(None, (text, f"({point.status})" if fits else _FAILS)))
            colour = "white" if merits[y, x] < 0.55 else "black"
            ax.text(
                x, y, text, ha="center", va="center", fontsize=8 - (len(row) > room), color=colour
            )
