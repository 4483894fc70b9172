"""The settings that a sizing search tried, against its goal."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from iocpsim.experiment.points import spread
from iocpsim.experiment.search.sizing import Answer
from iocpsim.present.results import Sizing
from iocpsim.present.words import wording
from iocpsim.present.words.sizing import sentences

from . import style
from .curves import column_title
from .style import COLOURS, GREEN, GREY, MARKERS, Drawn, Target, plain


@style.chart
def sizing(result: Sizing, ax: Target = None) -> Drawn:
    answers = spread(result.answers, 6)
    height = 4.6 if len(answers) == 1 else 0.5 + 2.9 * len(answers)
    axes = style.grid(ax, f"Sizing: {result.scenario.name}", height, len(answers))
    for cell, answer in zip(axes, answers, strict=True):
        _draw(cell, answer)
    return style.drawn(axes)


def _draw(ax: Axes, answer: Answer) -> None:
    search = answer.search
    if not search.trials:  # the demands alone gave the answer
        ax.set_axis_off()
        said = " ".join([answer.label, *sentences(answer)])
        ax.text(0, 1, plain(said, 90, 6), va="top", transform=ax.transAxes)
        return
    handles: list[Artist] = []
    failed = sorted({s.threads for s in search.trials if search.failure(s)})
    limits = {setting.concurrency for setting in search.trials}
    for index, limit in enumerate(sorted(limits, key=lambda limit: limit != search.usual)):
        tried = sorted(s for s in search.trials if s.concurrency == limit and not search.failure(s))
        if tried and index < len(COLOURS):
            mean, ci95 = np.array([search.estimate(setting) for setting in tried]).T
            threads = [setting.threads for setting in tried]
            label = f"concurrency {wording.concurrency(limit)}"
            handles += ax.plot(
                threads, mean, f"-{MARKERS[index]}", color=COLOURS[index], label=label, lw=1, ms=4
            )
            ax.vlines(threads, mean - ci95, mean + ci95, color=COLOURS[index])
    if failed:
        handles += ax.plot(
            failed, [0.97] * len(failed), "x", color=GREY, transform=ax.get_xaxis_transform(),
            label="overloaded or deadlocked",
        )  # fmt: skip
    handles.append(ax.axhline(search.threshold, color="black", linewidth=0.8, label="goal"))
    for (rule, setting), dashes in zip(answer.rules.items(), (":", "-."), strict=False):
        label = plain(f"{rule}: {setting.threads:,}", 32)
        handles.append(ax.axvline(setting.threads, color=GREY, linestyle=dashes, label=label))
    if answer.setting:
        label = f"answer: {wording.threads(answer.setting.threads)}"
        band = ax.axvline(answer.setting.threads, color=GREEN, label=label, lw=5, alpha=0.35)
        handles.append(band)
    ax.set_xscale("log")
    wide = ax.dataLim.x1 > 20 * ax.dataLim.x0
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if wide else (1, 1.5, 2, 3, 4, 6, 8)))
    if ax.dataLim.y1 > 5 * search.threshold > 0:  # or the goal would lie flat on the axis
        ax.set_yscale("log")
    else:
        ax.set_ylim(0, 1.15 * max(search.threshold, ax.dataLim.y1) or 1)
    style.show_unit(ax.xaxis, "")
    style.show_unit(ax.yaxis, search.goal.column.unit)
    ax.set_xlabel("Pool size (threads)")
    ax.set_ylabel(column_title(search.goal.column))
    ax.set_title(plain(", ".join(filter(None, (answer.label, search.setup.focus))), 70))
    style.legend(ax, ax, handles)
