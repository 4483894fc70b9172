"""An incident at a glance: for each point, how much of what clients asked for they got in time."""

import math

import numpy as np
from matplotlib.patches import Patch
from numpy.typing import NDArray

from iocpsim.errors import InputError
from iocpsim.experiment.points import PointResult, spread
from iocpsim.measure import metrics
from iocpsim.present.results import Result
from iocpsim.present.words import points as words
from iocpsim.present.words import titles, wording

from . import style
from .layout import point_label, title_of
from .style import BLUE, GREY, ORANGE, RED, Drawn, Target, plain


def has_goodput(point: PointResult) -> bool:
    return metrics.GOODPUT in point.course and bool(point.model.load.on_until)


def _attempts(point: PointResult) -> NDArray[np.float64]:
    return np.asarray(point.course[metrics.SENT] + point.course.get(metrics.RETRY_RATE, 0))


@style.chart
def recovery(result: Result, ax: Target = None) -> Drawn:
    shown = spread(list(filter(has_goodput, result.points)), 8)
    if not shown:
        raise InputError("this result has no timed load with a timeout to chart")
    rows = dict(zip(result.points, result.rows, strict=True))
    title = title_of(result, titles.of_recovery([rows[point] for point in shown]), shown)
    narrow = isinstance(ax, style.Narrow)
    each = (1.25 if len(shown) > 1 else 2.6) + 0.3 * narrow
    axes = style.grid(ax, title, 1.2 + each * len(shown), len(shown))
    top = 1.05 * max(
        max(_attempts(point).max(), point.course[metrics.THROUGHPUT].max()) for point in shown
    )
    for cell, point in zip(axes, shown, strict=True):
        course, end = point.course, (point.model.load.on_until or math.nan) / 1e9
        times, good = course[metrics.TIME], course[metrics.GOODPUT]
        cell.fill_between(times, good, color=BLUE, lw=0)
        cell.fill_between(times, good, course[metrics.THROUGHPUT], color=ORANGE, lw=0)
        cell.plot(times[times < end], course[metrics.SENT][times < end], color="black", lw=1)
        if metrics.RETRY_RATE in course:
            cell.plot(
                times[times < end], _attempts(point)[times < end], color=RED, lw=1, zorder=1.5
            )
        for stretch in list(point.model.load.stretches)[1:20]:
            cell.axvline(stretch.start / 1e9, color=GREY, ls=":", lw=1)
        end_state, failed = rows[point].recovery, wording.percent(point[metrics.FAILED].mean)
        fate = f"{failed} of requests fail"
        fate = f"{words.recovery(end_state)}, and {fate}" if end_state else fate
        name, colour = (
            point_label(result, point),
            RED if end_state and end_state.stays_down else BLUE,
        )
        if narrow:
            cell.set_title(f"{plain(name, 40, 1)}\n{plain(fate, 44)}".strip(), color=colour, size=9)
        else:
            cell.set_title(plain(name, 32, 1), fontweight="bold")
            cell.set_title(fate, loc="right", color=colour)
        cell.set(xlim=(0, end), ylim=(0, top))
        style.show_unit(cell.xaxis, "s")
        style.show_unit(cell.yaxis, "")
        cell.tick_params(labelbottom=cell is axes[-1])
    axes[len(axes) // 2].set_ylabel("Requests/s")
    axes[-1].set_xlabel("Time")
    areas = [
        Patch(color=BLUE, label="answered\nin time"),
        Patch(color=ORANGE, label="finished\ntoo late"),
    ]
    lines = [style.key("new requests", "black", lw=1), style.key("a new phase", ls=":", lw=1)]
    if any(metrics.RETRY_RATE in point.course for point in shown):
        lines.insert(1, style.key("new requests\nand retries", RED, lw=1))
    style.legend(ax, axes[0], [*areas, *lines])
    return style.drawn(axes)
