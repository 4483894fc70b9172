"""One row for each point: where the CPU time, a request's time and the packets went."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from iocpsim.experiment.points import PointResult, spread
from iocpsim.measure import metrics
from iocpsim.measure.outcome import OK
from iocpsim.present.results import Result
from iocpsim.present.words import wording

from . import style
from .layout import point_label, title_of
from .style import BLUE, GREEN, GREY, ORANGE, PALE, PINK, RED, SKY, Target, plain

_MOST_ROWS = 24


@style.chart
def cpu_time(result: Result, ax: Target = None) -> Axes:
    points, cell = _rows(result, ax, metrics.CPU)
    busy, overhead, cache = _means(points, metrics.CPU, metrics.OVERHEAD, metrics.CACHE_OVERHEAD)
    [spinning] = np.nan_to_num(_means(points, metrics.SPINNING))
    parts = {
        "handlers": (busy - overhead - spinning, BLUE),
        **({"spinning": (spinning, GREY)} if spinning.any() else {}),
        "switches": (overhead - cache, RED),
        "cache": (cache, ORANGE),
        "idle": (1 - busy, PALE),
    }
    _stack(ax, cell, parts, "Share of all CPU time")
    _notes(cell, [point.limited_by for point in points], "fullest")
    return cell


@style.chart
def request_time(result: Result, ax: Target = None) -> Axes:
    points, cell = _rows(result, ax, metrics.MEAN)
    colours = {
        metrics.TIME_QUEUED: SKY,
        metrics.TIME_READY: ORANGE,
        metrics.TIME_ON_CPU: BLUE,
        metrics.TIME_BLOCKED: PINK,
    }
    times = _means(points, *colours)
    totals = np.where(times.sum(axis=0) > 0, times.sum(axis=0), np.nan)
    names = ("in the queue", "waiting for\na CPU", "on a CPU", "blocked, or\nawaiting I/O")
    parts = dict(zip(names, zip(times / totals, colours.values(), strict=True), strict=True))
    _stack(ax, cell, parts, "Share of the mean latency")
    mean = metrics.MEAN
    notes = [style.quantity(mean, p[mean].mean) if p.status == OK else p.status for p in points]
    _notes(cell, notes, "mean latency")
    return cell


@style.chart
def packets_per_thread(result: Result, ax: Target = None) -> Axes:
    points, cell = _rows(result, ax, metrics.THREADS_USED)
    for row, point in enumerate(points):
        if shares := point.thread_shares:
            tops = row + 0.4 - 0.8 * np.array(shares) / shares[0]
            edges = np.arange(len(shares) + 1) + 0.5
            cell.stairs(tops, edges, baseline=row + 0.4, fill=True, color=GREEN)
    most_used = max(len(point.thread_shares) for point in points)
    largest_pool = max(sum(pool.least for pool in p.model.pools) for p in points)
    cell.set_xlim(0.5, max(most_used, min(largest_pool, max(16, 1.3 * most_used))) + 0.5)
    cell.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    cell.set_xlabel("Threads, the busiest first (height: packets, relative to the busiest)")
    used = [
        wording.quantity(metrics.THREADS_USED, point[metrics.THREADS_USED].mean) for point in points
    ]
    _notes(cell, used, "threads used")
    return cell


def _rows(result: Result, target: Target, about: metrics.Metric) -> tuple[list[PointResult], Axes]:
    points = spread(result.points, _MOST_ROWS)
    width, lines = (12, 3) if isinstance(target, style.Narrow) else (48, 1)
    height = 1.7 + len(points) * (0.5 if lines > 1 else 0.3 if len(points) < 16 else 0.19)
    [ax] = style.grid(target, title_of(result, about, points), height)
    ax.set_yticks(range(len(points)), [plain(point_label(result, p), width, lines) for p in points])
    ax.set_ylim(len(points) - 0.5, -0.5)
    ax.tick_params(left=False)
    ax.spines["left"].set_visible(False)
    return points, ax


def _means(points: list[PointResult], *columns: str) -> np.typing.NDArray[np.float64]:
    return np.array([[point[column].mean for point in points] for column in columns])


def _stack(
    target: Target,
    ax: Axes,
    parts: dict[str, tuple[np.typing.NDArray[np.float64], str]],
    label: str,
) -> None:
    reached = np.zeros(len(next(iter(parts.values()))[0]))
    for shares, colour in parts.values():
        shares = np.nan_to_num(shares)
        bars = [
            [(left, row - 0.4), (right, row - 0.4), (right, row + 0.4), (left, row + 0.4)]
            for row, (left, right) in enumerate(zip(reached, reached + shares, strict=True))
        ]
        ax.add_collection(PolyCollection(bars, facecolors=colour))  # far quicker than barh
        reached = reached + shares
    ax.set_xlim(0, 1)
    style.show_unit(ax.xaxis, "%")
    ax.set_xlabel(label)
    style.legend(target, ax, [Patch(color=c, label=name) for name, (_, c) in parts.items()])


def _notes(ax: Axes, notes: list[str], heading: str) -> None:
    """A column of text to the right of the rows."""
    place = ax.get_yaxis_transform()
    shape = (12, 2) if isinstance(ax.figure, style.Narrow) else (24, 1)
    for row, note in enumerate(notes):
        ax.text(1.01, row, plain(note, *shape), transform=place, va="center", fontsize=9)
    ax.text(1.01, 1, heading, transform=ax.transAxes, va="bottom", fontsize=9, style="italic")
