"""Summary columns over a grid of two swept keys."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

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

_USUAL = (metrics.THROUGHPUT, metrics.SWITCHES, metrics.P99)


@style.chart
def heatmap(
    result: Result,
    names: Sequence[str] = _USUAL,
    ax: Target = None,
    *,
    x: str = THREADS,
    y: str = CONCURRENCY,
) -> Drawn:
    """One row of maps for each column in `names`, and one map across for each other point."""
    layout = Layout(result, x, y)
    panels = spread(layout.all_panels, 3)
    points = points_in(panels)
    shown = [
        name
        for name in checked_columns(result, names)
        if any(point[name].known for point in points)
    ]
    row_height = min(1.2 + 0.27 * len(panels[0].lines), 4)
    title = title_of(result, "Map", len(points))
    axes = style.grid(ax, title, 0.5 + len(shown) * row_height, len(shown), len(panels))
    for row, name in enumerate(shown):
        values = [point[name].mean for point in points if point[name].known]
        scale = Normalize(0, max(values) or 1)
        cells = axes[row * len(panels) :][: len(panels)]
        for cell, panel in zip(cells, panels, strict=True):
            _draw(cell, layout, panel, name, scale, room=12 // len(panels))
        cells[0].set_ylabel(plain(key_title(y), 20))
        bar = cells[0].figure.colorbar(cells[0].images[0], ax=cells, pad=0.01, aspect=12)
        bar.set_label(column_title(name, 22))
        style.show_unit(bar.ax.yaxis, name.unit)
    return style.drawn(axes)


def _draw(
    ax: Axes, layout: Layout, panel: Panel, name: Metric, scale: Normalize, room: int
) -> None:
    rows = list(panel.lines.values())
    values = np.array([[point[name].mean for point in row] for row in rows])
    ax.imshow(values, cmap="cividis", norm=scale, aspect="auto", origin="lower")
    for key, points, set_ticks, most in (
        (layout.x, rows[0], ax.set_xticks, room),
        (layout.by, [row[0] for row in rows], ax.set_yticks, 12),
    ):
        labels = []
        for point in points:
            value = point.point.values[str(key)]
            cpus = point.setup.machine.cpus
            mark = " (CPUs)" if value == cpus else " (2×)" if value == 2 * cpus else ""
            text = f"{value}{mark}" if key in (THREADS, CONCURRENCY) else layout.label(point, key)
            labels.append(plain(text, 7 if key == layout.x else 14))
        places = spread(range(len(labels)), most + 2)
        set_ticks(places, [labels[place] for place in places])
    ax.set_xlabel(plain(key_title(layout.x), 30))
    ax.set_title(plain(panel.title, 7 * room))
    if len(rows[0]) > room or len(rows) > 12:
        return
    for y, row in enumerate(rows):
        for x, point in enumerate(row):
            mean = point[name].mean
            text = style.quantity(name, mean).removesuffix("/s")
            if point.status != OK:
                roomy = text and room > 2 * len(row)
                text = f"{text} ({point.status})" if roomy else text or point.status
            colour = "white" if scale(mean) < 0.55 else "black"
            ax.text(x, y, text, ha="center", va="center", fontsize=8, color=colour)
