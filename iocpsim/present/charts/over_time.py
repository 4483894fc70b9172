"""The course of a timed load."""

import math
from typing import Any

import numpy as np
from matplotlib.artist import Artist

from iocpsim.errors import InputError
from iocpsim.experiment.findings.of_sweeps import Comparison
from iocpsim.experiment.points import PointResult, spread
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.present.results import Result
from iocpsim.present.words import wording

from . import style
from .layout import point_label, title_of
from .style import COLOURS, PALE, Drawn, Target, plain

_PANELS = {
    metrics.THROUGHPUT: "Throughput\n(requests/s)",
    metrics.TIMEOUT_RATE: "Timeouts\n(requests/s)",
    metrics.RETRY_RATE: "Retries\n(attempts/s)",
    metrics.REJECTION_RATE: "Rejections\n(attempts/s)",
    metrics.ABORT_RATE: "Steps timed out\n(attempts/s)",
    metrics.MEAN: "Mean latency,\nas they finish",
    metrics.IN_FLIGHT: "Requests\nin flight",
    metrics.QUEUE: "Waiting for\na thread",
    metrics.THREADS: "Pool size\n(threads)",
    metrics.CPU: "CPU use",
}
_DASHES = ("-", "--", "-.", ":")


@style.chart
def over_time(result: Result, ax: Target = None, *, brief: bool = False) -> Drawn:
    """`brief` keeps to three panels, and to the points that the verdict compares."""
    timed = [point for point in _compared(result) if point.course] if brief else []
    shown = spread(timed or [point for point in result.points if point.course], len(COLOURS))
    if not shown:
        raise InputError("this result has no timed load to chart")
    panels = _panels(shown)
    if brief:
        third = metrics.THREADS if metrics.THREADS in panels else metrics.QUEUE
        panels = {name: panels[name] for name in (metrics.THROUGHPUT, metrics.MEAN, third)}
    peaks = {point: np.nanmax(point.course[metrics.MEAN], initial=0) for point in shown}
    worst = max(peaks, key=peaks.__getitem__)
    case = result.rows[result.points.index(worst)].case
    what = "simulated " * (metrics.LOGGED_MEAN in worst.course) + "mean latency"
    message = wording.in_case(case, f"{what} reaches {wording.time(peaks[worst])} at its worst")
    title = title_of(result, message, shown)
    axes = style.grid(ax, title, 0.9 + 1.3 * len(panels), len(panels))
    handles: list[Artist] = []
    for index, point in enumerate(shown):
        look: dict[str, Any] = {"color": COLOURS[index], "ls": _DASHES[index % len(_DASHES)]}
        for cell, name in zip(axes, panels, strict=True):
            if name in point.course:
                dots = "." if name == metrics.MEAN else None  # it has gaps where nothing finished
                cell.plot(point.course[metrics.TIME], point.course[name], marker=dots, ms=3, **look)
            if name == metrics.THREADS and metrics.GOAL in point.course:
                goal = point.course[metrics.TIME], point.course[metrics.GOAL]
                cell.plot(*goal, color=look["color"], lw=4, alpha=0.25)
        if label := point_label(result, point):
            handles.append(style.key(plain(label, 22, 3), look["color"], ls=look["ls"]))
    if any(metrics.GOAL in point.course for point in shown):
        handles.append(style.key("the pool's goal", lw=4, alpha=0.4))
    loads = [point.model.load for point in shown]
    log = loads[0].log if len({load.log and load.log.start for load in loads}) == 1 else None
    if log and metrics.LOGGED_MEAN in (course := shown[0].course):
        logged = course[metrics.TIME], course[metrics.LOGGED_MEAN]
        cell = axes[list(panels).index(metrics.MEAN)]
        if not point_label(result, shown[0]):
            handles.insert(0, style.key("simulated", COLOURS[0]))
        handles += cell.plot(*logged, color="black", lw=1, marker="x", ms=3, label="in the log")
    if not loads[0].clients and all(load == loads[0] for load in loads):
        times, sent = shown[0].course[metrics.TIME], shown[0].course[metrics.SENT]
        handles.append(axes[0].fill_between(times, sent, color=PALE, label="arrivals"))
    for cell, (name, label) in zip(axes, panels.items(), strict=True):
        cell.set_ylabel(label)
        cell.set_ylim(0, 1.08 * max(cell.dataLim.y1, name.unit in ("", "%")) or 1)
        cell.set_xlim(min(p.model.timed_warmup for p in shown) / 1e9, max(map(_end, shown)))
        cell.tick_params(labelbottom=cell is axes[-1])
        cell.grid(axis="y")
        style.show_unit(cell.xaxis, "s")
        style.show_unit(cell.yaxis, name.unit)
    axes[-1].set_xlabel(f"Time since {log.start:%T} in the log" if log else "Time")
    axes[0].figure.align_ylabels(axes)
    style.legend(ax, axes[0], handles)
    return axes


def _compared(result: Result) -> list[PointResult]:
    within = set(found.within) if (found := result.found(Comparison)) else set()
    pairs = zip(result.points, result.rows, strict=True)
    return [point for point, row in pairs if within <= set(row.case)]


def _panels(points: list[PointResult]) -> dict[Metric, str]:
    panels = {
        name: label for name, label in _PANELS.items() if any(name in p.course for p in points)
    }
    if not any(pool.policy.grows for point in points for pool in point.model.pools):
        del panels[metrics.THREADS]
    resources = list(dict.fromkeys(name for point in points for name in point.model.resources))
    return panels | {
        metrics.WAITERS.of(n): f"Waiting for\n{plain(n, 14, 1)}" for n in resources[:3]
    }


def _end(point: PointResult) -> float:
    """Late enough for all but a few stragglers, which would squeeze the rest into a corner."""
    times, in_flight = point.course[metrics.TIME], point.course[metrics.IN_FLIGHT]
    last = times[in_flight >= 0.02 * in_flight.max()][-1]
    last = min(last, 3 * (point.model.load.on_until or math.inf) / 1e9)  # as would a long drain
    # A log is cut off at full flow, so its last row has only the few slowest requests.
    shown = times[:-1] if point.model.load.log else times
    return float(min(1.05 * max(last, point.model.load.end / 1e9), shown.max(initial=times[0])))
