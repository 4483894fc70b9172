"""The course of a timed load."""

from matplotlib.artist import Artist

from iocpsim.experiment.points import spread
from iocpsim.measure import metrics
from iocpsim.present.results import Result

from . import style
from .layout import point_label, title_of
from .style import COLOURS, PALE, Drawn, Target, plain

_PANELS = {
    metrics.THROUGHPUT: "Throughput\n(requests/s)",
    metrics.QUEUE: "Queue\n(packets)",
    "threads": "Pool size\n(threads)",
    metrics.MEAN: "Mean latency,\nby time of finishing",
}
_DASHES = ("-", "--", "-.", ":")


@style.styled
def over_time(result: Result, ax: Target = None) -> Drawn:
    timed = [(point, series) for point in result.points if (series := point.over_time())]
    shown = spread(timed, len(COLOURS))
    axes = style.grid(ax, title_of(result, "Over time", len(shown)), 7.6, len(_PANELS))
    handles: list[Artist] = []
    for index, (point, series) in enumerate(shown):
        dashes = _DASHES[index % len(_DASHES)]
        for cell, name in zip(axes, _PANELS, strict=True):
            marker = "." if name == metrics.MEAN else None  # it has gaps where nothing finished
            cell.plot(
                series["time_s"], series[name], color=COLOURS[index], ls=dashes, marker=marker, ms=4
            )
        if label := point_label(result, point):
            handles.append(style.key(plain(label, 22, 3), COLOURS[index], ls=dashes))
    loads = [point.setup.load for point, _ in shown]
    if loads and not loads[0].clients and all(load == loads[0] for load in loads):
        longest = max((series for _, series in shown), key=lambda s: s["time_s"][-1])
        times, sent = longest["time_s"], longest["sent_per_s"]
        handles.append(axes[0].fill_between(times, sent, color=PALE, label="arrivals"))
    for cell, (name, label) in zip(axes, _PANELS.items(), strict=True):
        cell.set_ylabel(label)
        cell.set_ylim(0, 1.08 * max(cell.dataLim.y1, 0) or 1)
        cell.set_xlim(0, axes[0].get_xlim()[1])
        cell.grid(axis="y")
        style.show_unit(cell.xaxis, "s")
        style.show_unit(cell.yaxis, "s" * (name == metrics.MEAN))
    axes[-1].set_xlabel("Time")
    style.legend(ax, axes[0], handles)
    return axes
