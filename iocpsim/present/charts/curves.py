"""Summary columns against the swept keys, with their intervals and any exact curve."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from heapq import nlargest

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator

from iocpsim.errors import InputError
from iocpsim.experiment.exact import exact
from iocpsim.experiment.measured import Check
from iocpsim.experiment.points import PointResult, spread
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import DEADLOCKED, OK, OVERLOADED
from iocpsim.present.results import Result
from iocpsim.present.words import wording
from iocpsim.scenario import THREADS, Model, trial

from . import style
from .layout import Layout, Panel, checked_columns, key_title, load_key, points_in, short, title_of
from .style import COLOURS, MARKERS, Drawn, Target, plain
from .sweep_axis import SweepAxis

_FAILURE_MARKERS = {OVERLOADED: "^", DEADLOCKED: "x"}


@style.chart
def throughput(result: Result, ax: Target = None) -> Drawn:
    retry = any(point.model.load.gives_up for point in result.points)
    names = [metrics.THROUGHPUT, *[metrics.GOODPUT] * retry]
    return columns(result, names, ax)


@style.chart
def overhead(result: Result, ax: Target = None) -> Drawn:
    names = [metrics.OVERHEAD, metrics.SWITCHES]
    if any(point.model.machine.has_caches for point in result.points):
        names += [metrics.CACHE_OVERHEAD, metrics.THREADS_USED]
    if any(point[metrics.SPINNING].known for point in result.points):
        names.append(metrics.SPINNING)
    return columns(result, names, ax)


@style.chart
def latency(result: Result, ax: Target = None) -> Drawn:
    shares = {name: x.share for p in result.points for name, x in p.model.kinds.items() if name}
    kinds = [kind for kind in shares if kind in nlargest(4, shares, key=shares.__getitem__)]
    names = [each.of(kind) for kind in kinds or [""] for each in (metrics.MEAN, metrics.P99)]
    if any(point.model.sheds for point in result.points):  # never latency without its price
        names.append(metrics.FAILED)
    known = [name for name in names if any(point[name].known for point in result.points)]
    return columns(result, known or [metrics.MEAN], ax)


@style.chart
def goals(result: Result, ax: Target = None) -> Drawn:
    stated = dict.fromkeys(
        metrics.by_short_name(name) for point in result.points for name in point.model.goals
    )
    if not stated:
        raise InputError("this scenario has no goals to chart")
    known = [name for name in stated if any(point[name].known for point in result.points)]
    return columns(result, known[:6] or [metrics.THROUGHPUT], ax)


@style.chart
def resources(result: Result, ax: Target = None) -> Drawn:
    found = list(dict.fromkeys(name for p in result.points for name in p.model.resources))
    names = [each.of(name) for name in found[:4] for each in (metrics.USE, metrics.SLOT_WAIT)]
    if not names:
        raise InputError("this scenario has no resources to chart")
    return columns(result, names, ax)


@style.chart
def columns(
    result: Result,
    names: Sequence[str],
    ax: Target = None,
    *,
    x: str | None = None,
    by: str | None = None,
) -> Drawn:
    """Chart any summary columns. `x` and `by` choose the swept keys for the axis and the lines."""
    shown = checked_columns(result, names)
    layout = Layout(result, x, by)
    panels = layout.panels
    numeric = layout.is_numeric(layout.x)
    narrow = isinstance(ax, style.Narrow)
    most_across = 1 if narrow else 2 if len(panels) in (1, 4) else 3
    squeeze = 2 if narrow else 1  # how many such panels would share the usual width
    across = min(len(panels) if len(panels) > 1 else len(shown), most_across)
    per_name = math.ceil(len(panels) / across) * across if len(panels) > 1 else 1
    rows = math.ceil(len(shown) * per_name / across)
    if numeric:
        row_height = 4.2 if rows * across * squeeze == 1 else 3.3 if rows == 1 else 2.7
    else:
        row_height = 1.1 + 0.33 * min(len(points_in(panels[:1])), 60)
    title = title_of(result, shown[0], points_in(panels))
    axes = style.grid(ax, title, 0.5 + rows * row_height, rows, across)
    real = _measured_along(result, layout)
    used: list[Axes] = []
    extras: dict[str, Line2D] = {}
    for index, name in enumerate(shown):
        cells = axes[index * per_name :][: len(panels)]
        for cell, panel in zip(cells, panels, strict=True):
            cell.set_title(plain(panel.title, 90 // (across * squeeze)))
            if numeric:
                extras |= _draw_lines(cell, layout, panel, name, across * squeeze)
            else:
                _draw_bars(cell, layout, panel, name)
            for goal in _goals(points_in([panel]), name):
                extras["goal"] = style.goal_line(cell, goal, upright=not numeric)
        if numeric:
            alike = [(x, c) for x, c in real if name in c.real and not c.is_inflated(name)]
            share_y(cells, points_in(panels), name, across, [c.real[name] for _, c in alike])
            extras |= draw_measured(cells[0], alike, name)
        used += cells
    for cell in set(axes) - set(used):
        cell.set_visible(False)
    handles = [
        style.key(plain(label, 18), COLOURS[i], marker=MARKERS[i] if numeric else None)
        for i, label in enumerate(panels[0].lines if layout.by else ())
    ]
    heading = plain(short(layout.by), 18) if layout.by else ""
    style.legend(ax, used[-1], [*handles, *extras.values()], heading)
    return style.drawn(used)


def _measured_along(result: Result, layout: Layout) -> list[tuple[float, Check]]:
    """The load tests that belong on this chart's x axis."""
    if len(layout.panels) > 1:
        return []
    like = result.points[0].model.load
    loads = [(check.simulated.model.load, check) for check in result.checks]
    return [
        (load.rate or load.clients, check)
        for load, check in loads
        if load_key(load) == layout.x and load.think == like.think
    ]


def draw_measured(ax: Axes, real: list[tuple[float, Check]], name: Metric) -> dict[str, Line2D]:
    keys = {}
    for fitted, label, marker in (
        (True, "measured", "x"),
        (False, "measured, and left\nout of the fit", "+"),
    ):
        spots = [
            (x, c.real[name]) for x, c in real if name in c.real and c.measurement.fitted == fitted
        ]
        if spots:
            xs, ys = zip(*spots, strict=True)
            size = 8 if fitted else 11
            [keys[label]] = ax.plot(xs, ys, marker, color="k", ms=size, label=label, zorder=4)
    return keys


def _goals(points: list[PointResult], name: Metric) -> set[float]:
    return {x for p in points for n, x in p.model.goals.items() if metrics.by_short_name(n) == name}


def column_title(name: Metric, width: int = 32) -> str:
    unit = " (requests/s)" * (name.unit == "/s")
    unit += " (share of CPU time)" * (
        name in (metrics.OVERHEAD, metrics.CACHE_OVERHEAD, metrics.SPINNING)
    )
    return plain(wording.capitalized(wording.name_of(name)) + unit, width)


def _draw_lines(
    ax: Axes, layout: Layout, panel: Panel, name: Metric, across: int
) -> dict[str, Line2D]:
    """Returns legend entries for any marks used besides the lines."""
    everything = points_in([panel])
    axis = SweepAxis(layout, everything)
    extras = {}
    for index, line in enumerate(panel.lines.values()):
        line, colour = sorted(line, key=axis.of), COLOURS[index]
        xs = [axis.of(point) for point in line]
        mean, low, high = np.array([point[name] for point in line]).T
        exact_xs, exact_ys = _exact_curve(axis, line, name)
        has_theory = any(name in point.exact for point in line)
        ax.vlines(xs, low, high, color=colour, linewidth=1.2)  # 95% intervals
        marker = MARKERS[index] if len(line) < 40 or has_theory else None
        width = 0 if all(name in point.exact for point in line) else 1.4
        size = 4 + 3.5 * (1 - (index + 1) / len(panel.lines))  # a line hides none beneath it
        ax.plot(xs, mean, color=colour, marker=marker, markersize=size, linewidth=width)
        if has_theory:
            ax.plot(exact_xs, exact_ys, "--" + "_" * (len(line) < 2), color=colour, linewidth=1.2)
            extras["exact"] = style.key("exact, with\nfree switches", ls="--")
        for status, mark in _FAILURE_MARKERS.items():
            for point in (point for point in line if point.status == status):
                # On the point if it has a value, and otherwise off the top of the scale.
                known = point[name].known
                ax.plot(
                    axis.of(point), point[name].mean if known else 1.02, mark, color=colour,
                    markerfacecolor="none", markersize=13 if known else 6, clip_on=False,
                    transform=ax.transData if known else ax.get_xaxis_transform(),
                )  # fmt: skip
                extras[status] = style.key(status, marker=mark, markerfacecolor="none", ls="")
    axis.draw(ax, layout.x_unit, everything[0].model.machine.cpus, across)
    ax.grid(axis="y")
    return extras


def _exact_curve(
    axis: SweepAxis, line: list[PointResult], name: Metric
) -> tuple[list[float], list[float]]:
    """At the points, and between them too along a pool size or an arrival rate."""
    curve = {axis.of(point): point.exact.get(name, math.nan) for point in line}
    known = [point for point in line if name in point.exact]
    if len(known) > 1 and metrics.ACTIVE not in known[0].exact:  # a Markov chain is slow to solve
        first, last = known[0].model, known[-1].model
        if axis.key == THREADS:
            for threads in {*map(round, np.geomspace(first.front.threads, last.front.threads, 40))}:
                value = _exact_with(first, threads).get(name, math.nan)
                curve[threads / axis.scale(known[0])] = value
        elif axis.key == "load.rate":
            for rate in np.linspace(first.load.rate, last.load.rate, 60).tolist():
                curve[rate] = exact(trial(first, {"load.rate": f"{rate}/s"})).get(name, math.nan)
    return sorted(curve), [curve[x] for x in sorted(curve)]


@lru_cache(maxsize=1024)  # a report draws each chart twice
def _exact_with(model: Model, threads: int) -> dict[Metric, float]:
    return exact(replace(model, pools=(replace(model.front, threads=threads),)))


def share_y(
    axes: list[Axes], points: list[PointResult], name: Metric, across: int, also: list[float]
) -> None:
    """`also` are other values to keep in view."""
    unit = name.unit
    known = [estimate for point in points if (estimate := point[name]).known]
    low = min((estimate.mean for estimate in known), default=0)
    high = max((max(estimate.mean, estimate.high) for estimate in known), default=0)
    if known and (marks := [*also, *_goals(points, name)]):
        low, high = min(low, *marks), max(high, *marks)
    for index, ax in enumerate(axes):
        if unit == "s" and 0 < 25 * low < high:
            ax.set_yscale("log")
            ax.set_ylim(low / 1.5, high * 2)
            ax.yaxis.set_major_locator(LogLocator(subs=(1, 3) if high < 1e3 * low else (1,)))
        else:
            ax.set_ylim(0, 1.13 * high or 1)
            ax.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
        style.show_unit(ax.yaxis, unit)
        if index % across == 0:
            ax.set_ylabel(column_title(name, 28))
        else:
            ax.tick_params(labelleft=False)
        if not known:
            ax.set_yticks([])
            ax.text(0.5, 0.5, "no value at any point", ha="center", transform=ax.transAxes)


def _draw_bars(ax: Axes, layout: Layout, panel: Panel, name: Metric) -> None:
    unit, thickness = name.unit, 0.8 / len(panel.lines)
    most, narrow = 60 // len(panel.lines), isinstance(ax.figure, style.Narrow)
    for index, line in enumerate(panel.lines.values()):
        for row, point in enumerate(spread(line, most)):
            place = row + (index - (len(panel.lines) - 1) / 2) * thickness
            mean, low, high = np.nan_to_num(point[name]) * point[name].known
            ax.barh(place, mean, 0.9 * thickness, color=COLOURS[index])
            ax.hlines(place, low, high, color="k")
            value = style.quantity(name, point[name].mean)
            note = ", ".join(filter(None, (value, point.status * (point.status != OK))))
            if name in point.exact:
                note += f" (exact: {style.quantity(name, point.exact[name])})"
            ax.annotate(
                note or "too few samples", (max(mean, high), place), xytext=(4, 0),
                textcoords="offset points", va="center", fontsize=9,
            )  # fmt: skip
    labels = [
        plain(layout.label(point, layout.x), 12 if narrow else 22) for point in spread(line, most)
    ]
    ax.set_yticks(range(len(labels)), labels)
    ax.tick_params(left=False)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.set_xlim(
        0, max(ax.dataLim.x1, 0, *_goals(points_in([panel]), name)) * (1.8 if narrow else 1.45) or 1
    )
    ax.xaxis.set_major_locator(MaxNLocator(3 if narrow else 4, steps=[1, 2, 5, 10]))
    style.show_unit(ax.xaxis, unit)
    ax.set_xlabel(column_title(name, 30 if narrow else 45))
    ax.set_ylabel(plain(key_title(layout.x), 24))
