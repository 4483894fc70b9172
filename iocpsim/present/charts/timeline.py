"""The timeline: lanes for CPUs and threads, above the port's queue and its count."""

from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from iocpsim.kernel import UNLIMITED
from iocpsim.present.replay.recording import Recording
from iocpsim.present.replay.strip import MOST_LANES, peaks, shown_threads, visible
from iocpsim.trace.lanes import Lanes, Span

from . import style
from .style import BLUE, GREEN, GREY, ORANGE, PALE, PINK, RED, SKY, Target, plain

_COLOURS = {"running": BLUE, "switching": "black", "ready": ORANGE, "blocked": PINK, "parked": PALE}
_RARER = {"spinning": GREY, "stopped": "#8c6d31"}
_MOST_PORTS = 4
_COLUMNS = 1000  # about one for each pixel across


@style.chart
def timeline(recording: Recording, ax: Target = None) -> list[Axes]:
    lanes = recording.lanes
    cpus = {f"CPU {number}": spans for number, spans in enumerate(lanes.cpus[:MOST_LANES])}
    threads = shown_threads(lanes, recording.chosen)
    lane_height = 0.3 if len(cpus) + len(threads) <= 12 else 0.19 if len(threads) <= 32 else 0.13
    resources = list(lanes.resources.items())[:3]
    heights = [lane_height * max(len(group), 2) for group in (cpus, threads)]
    ports = lanes.ports[:_MOST_PORTS]
    heights += [0.75, 1.0] * len(ports) + [0.75] * len(resources)
    axes = style.grid(ax, recording.title, sum(heights) + 1.5, len(heights), height_ratios=heights)
    _draw_lanes(axes[0], lanes, list(cpus.items()), lane_height, by_thread=True)
    _draw_lanes(axes[1], lanes, threads, lane_height, by_thread=False)
    axes[0].set_ylabel(_count("CPUs", len(cpus), len(lanes.cpus)))
    axes[1].set_ylabel(_count("Threads", len(threads), len(lanes.threads)))
    counters = iter(axes[2:])
    for number, port in enumerate(ports):
        whose = f"\n{plain(port.short_name, 12, 1)}" if len(lanes.ports) > 1 else ""
        _draw_counter(next(counters), lanes, lanes.queue[number], f"Queue{whose}", SKY)
        _draw_counter(
            next(counters), lanes, lanes.active[number], f"Active{whose}", GREEN, port.limit
        )
    for name, values in resources:
        _draw_counter(next(counters), lanes, values, f"{plain(name, 10, 1)}\nin use", GREY)
    _draw_time_axis(axes, lanes)
    handles = [Patch(color=colour, label=state) for state, colour in _COLOURS.items()]
    extras = [style.key("limit", "black", ls="--", lw=1), Patch(color=RED, label="overshoot")]
    if outlines := _outlines(threads, recording.chosen):
        frames = PolyCollection(outlines, facecolors="none", edgecolors="black", lw=1.5, zorder=2)
        axes[1].add_collection(frames)
        label = f"slowest: {recording.chosen}"
        extras.append(Patch(facecolor="none", edgecolor="black", lw=1.5, label=label))
    if freezes := [*each for each in lanes.freezes.values()]:
        spans = [(start, end - start) for start, end in freezes]
        axes[0].broken_barh(spans, (-0.4, len(cpus) - 0.2), color=_RARER["stopped"], lw=0)
        handles.append(Patch(color=_RARER["stopped"], label="stopped"))
    if lanes.spins:
        handles.append(Patch(color=GREY, label="spinning"))
    if lanes.deadlock is not None:
        extras.append(style.key("deadlock", RED, lw=3))
        for each in axes:
            each.axvline(lanes.deadlock.time, color=RED, lw=3, clip_on=False, zorder=5)
        axes[0].set_title("Deadlock ▼", loc="right", color=RED, fontweight="bold")
    style.legend(
        ax,
        axes[0],
        [*handles, *extras],
        f"Numbers are\n{'requests' if recording.scenario else 'packets'}",
    )
    return axes


def _outlines(rows: list[tuple[str, list[Span]]], request: str) -> list[list[tuple[float, float]]]:
    """One for each stretch that the request spends on a thread."""
    stretches = (
        (row, list(spans))
        for row, (_, lane) in enumerate(rows)
        for serves, spans in groupby(lane, lambda span: span.serves(request))
        if serves
    )
    return [_box(spans[0].start, spans[-1].end, row) for row, spans in stretches]


def _box(start: float, end: float, row: int) -> list[tuple[float, float]]:
    return [(start, row - 0.4), (end, row - 0.4), (end, row + 0.4), (start, row + 0.4)]


def _count(what: str, shown: int, total: int) -> str:
    return what if shown == total else f"{what} ({shown} of {total:,})"


def _draw_lanes(
    ax: Axes, lanes: Lanes, rows: list[tuple[str, list[Span]]], height: float, by_thread: bool
) -> None:
    window = max(1, lanes.end - lanes.start)
    boxes, colours, edges = [], [], []
    for row, (_, spans) in enumerate(rows):
        for span in visible(spans, lanes.start, window, _COLUMNS):
            start, end = span.start, max(span.end, span.start + window / _COLUMNS)
            boxes.append(_box(start, end, row))
            colours.append(_COLOURS.get(span.state) or _RARER.get(span.state, PINK))
            share = (span.end - span.start) / window
            edges.append(0.6 if share > 0.008 else 0)
            label = span.thread.name if by_thread else span.job.label if span.job else ""
            if label and span.state != "switching" and share > 0.008 + 0.011 * len(label):
                ax.text(
                    (start + end) / 2, row, plain(label, 20, 1), ha="center", va="center_baseline",
                    fontsize=6 if height < 0.15 else 8,
                    color="white" if span.state in ("running", "stopped") else "black",
                )  # fmt: skip
    ax.add_collection(PolyCollection(boxes, facecolors=colours, edgecolors="white", lw=edges))
    labels = [plain(name, 12, 1) for name, _ in rows]
    ax.set_yticks(range(len(rows)), labels, fontsize=7 if height < 0.15 else 9)
    ax.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    ax.tick_params(left=False)
    ax.spines["left"].set_visible(False)


def _draw_counter(
    ax: Axes, lanes: Lanes, values: dict[int, int], label: str, colour: str, limit: int = UNLIMITED
) -> None:
    changes = peaks(values, 5 * _COLUMNS)
    times, levels = np.array([*changes, (lanes.end, changes[-1][1])], dtype=float).T
    ax.fill_between(times, np.minimum(levels, limit), step="post", color=colour, linewidth=0)
    top = max(levels.max(), 1)
    if limit < 4 * top + 64:
        ax.fill_between(times, limit, np.maximum(levels, limit), step="post", color=RED, lw=0)
        ax.axhline(limit, color="black", linestyle="--", linewidth=1)
        top = max(top, limit)
    ax.set_ylim(0, top * 1.15)
    ax.yaxis.set_major_locator(MaxNLocator(3, integer=True))
    ax.set_ylabel(label)


def _draw_time_axis(axes: list[Axes], lanes: Lanes) -> None:
    window = max(1, lanes.end - lanes.start)
    units = (("s", 10**9), ("ms", 10**6), ("µs", 10**3), ("ns", 1))
    unit, size = next((unit, size) for unit, size in units if window >= size)
    for ax in axes:
        ax.set_xlim(lanes.start, lanes.start + window)
        ax.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda time, _: f"{time / size:,.12g}"))
        ax.tick_params(labelbottom=ax is axes[-1])
    axes[-1].set_xlabel(f"Time ({unit})")
    axes[0].figure.align_ylabels(axes)
