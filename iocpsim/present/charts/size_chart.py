"""The settings that a sizing search tried, against its goal."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from iocpsim.experiment.points import spread
from iocpsim.experiment.search.reach import Reach
from iocpsim.experiment.search.sizing import Answer
from iocpsim.experiment.targets import tightest
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.present.results import Sizing, sentences
from iocpsim.present.words import wording
from iocpsim.present.words.reach import amount
from iocpsim.present.words.text import typeset

from . import style
from .curves import column_title
from .layout import key_title
from .style import COLOURS, GREEN, GREY, MARKERS, Drawn, Target, plain


@style.chart
def sizing(result: Sizing, ax: Target = None) -> Drawn:
    answers = spread(result.answers, 6)
    height = 4.6 if len(answers) == 1 else 0.5 + 2.9 * len(answers)
    axes = style.grid(ax, f"Sizing: {result.scenario.name}", height, len(answers))
    for cell, answer in zip(axes, answers, strict=True):
        if not answer.trials.outcomes:  # the demands alone gave the answer
            cell.set_axis_off()
            said = " ".join([answer.label, *sentences(answer)])
            cell.text(0, 1, plain(said, 90, 6), va="top", transform=cell.transAxes)
        elif isinstance(answer, Answer):
            _draw_pools(cell, answer)
        else:
            _draw_values(cell, answer)
    return style.drawn(axes)


def _draw_pools(ax: Axes, answer: Answer) -> None:
    search = answer
    handles: list[Artist] = []
    failed = sorted({s.threads for s in search.trials.outcomes if search.trials.failure(s)})
    limits = {setting.concurrency for setting in search.trials.outcomes}
    for index, limit in enumerate(sorted(limits, key=lambda limit: limit != search.usual)):
        tried = sorted(
            s
            for s in search.trials.outcomes
            if s.concurrency == limit and not search.trials.failure(s)
        )
        if tried and index < len(COLOURS):
            mean, ci95 = np.array([search.trials.estimate(setting) for setting in tried]).T
            threads = [setting.threads for setting in tried]
            gated = search.pool.policy.gated
            label = f"concurrency {wording.concurrency(limit)}" if gated else "tried"
            handles += ax.plot(
                threads, mean, f"-{MARKERS[index]}", color=COLOURS[index], label=label, lw=1, ms=4
            )
            ax.vlines(threads, mean - ci95, mean + ci95, color=COLOURS[index])
    handles += _marks(ax, failed, search.threshold)
    for (rule, setting), dashes in zip(answer.rules.items(), (":", "-."), strict=False):
        label = plain(f"{rule}: {setting.threads:,}", 32)
        handles.append(ax.axvline(setting.threads, color=GREY, linestyle=dashes, label=label))
    if answer.setting:
        handles.append(_answer(ax, answer.setting.threads, wording.threads(answer.setting.threads)))
    _scale(ax, "", search.trials.column, search.threshold)
    ax.set_xlabel("Pool size (threads)")
    ax.set_title(plain(", ".join(filter(None, (answer.label, search.pool.name))), 70))
    style.legend(ax, ax, handles)


def _draw_values(ax: Axes, reach: Reach) -> None:
    """Against the goal that is nearest to being missed."""
    search, knob = reach, reach.knob
    points = {value: search.trials.result(value) for value in sorted(search.trials.outcomes)}
    at = next(x for x in (reach.beyond, reach.value, *points) if x in points)
    column, goal = tightest(search.targets, points[at]) if search.targets else (metrics.MEAN, 0)
    failed = [value for value in points if search.trials.failure(value)]
    mean, ci95 = np.array([point.figure(column) for point in points.values()]).T
    handles: list[Artist] = [
        *ax.plot(list(points), mean, "-o", color=COLOURS[0], label="tried", lw=1, ms=4)
    ]
    ax.vlines(list(points), mean - ci95, mean + ci95, color=COLOURS[0])
    handles += _marks(ax, failed, goal)
    if reach.value and reach.beyond:
        handles.append(_answer(ax, reach.value, typeset(amount(knob, reach.value))))
    _scale(ax, knob.unit, column, goal)
    if knob.whole and ax.get_xscale() == "linear":
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    ax.set_xlabel(plain(key_title(knob.key), 60))
    ax.set_title(plain(reach.label, 70))
    style.legend(ax, ax, handles)


def _marks(ax: Axes, failed: Sequence[float], goal: float) -> list[Artist]:
    marks: list[Artist] = [style.goal_line(ax, goal)] if goal else []
    if failed:
        marks += ax.plot(
            failed, [0.97] * len(failed), "x", color=GREY, transform=ax.get_xaxis_transform(),
            label="overloaded or deadlocked",
        )  # fmt: skip
    return marks


def _answer(ax: Axes, value: float, label: str) -> Artist:
    return ax.axvline(value, color=GREEN, label=f"answer: {label}", lw=5, alpha=0.35)


def _scale(ax: Axes, x_unit: str, column: Metric, goal: float) -> None:
    if (ratio := ax.dataLim.x1 / ax.dataLim.x0) > 3:
        ax.set_xscale("log")
        subs = (1,) if ratio > 500 else (1, 2, 5) if ratio > 20 else (1, 1.5, 2, 3, 4, 6, 8)
        ax.xaxis.set_major_locator(LogLocator(subs=subs))
    far_above = ax.dataLim.y1 > 5 * goal > 0  # so that the goal would lie flat on a plain axis
    if far_above and column.unit == "%":  # it can be 0
        ax.set_yscale("symlog", linthresh=goal)
        ax.set_ylim(-0.1 * goal, 1.3 * ax.dataLim.y1)
        ax.set_yticks([0, *(x for x in goal * 5.0 ** np.arange(9) if x < ax.get_ylim()[1])])
    elif far_above:
        ax.set_yscale("log")
        low, high = ax.get_ylim()
        ax.yaxis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
    else:
        ax.set_ylim(0, 1.15 * max(goal, ax.dataLim.y1) or 1)
    style.show_unit(ax.xaxis, x_unit)
    style.show_unit(ax.yaxis, column.unit)
    ax.set_ylabel(column_title(column))
