"""The settings that a sizing search tried, against its goal."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from iocpsim.experiment.findings.of_searches import KeyAnswer, PoolAnswer, Tried
from iocpsim.experiment.points import spread
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import OK
from iocpsim.present.results import Sizing
from iocpsim.present.words import wording
from iocpsim.present.words.searches import amount
from iocpsim.present.words.text import typeset
from iocpsim.present.words.verdict import verdict

from . import style
from .curves import column_title
from .layout import key_title
from .style import COLOURS, GREEN, GREY, MARKERS, Drawn, Target, plain


@style.chart
def sizing(result: Sizing, ax: Target = None) -> Drawn:
    answers = spread(result.answers, 6)
    height = 4.6 if len(answers) == 1 else 0.5 + 2.9 * len(answers)
    leads = [verdict([answer])[0] for answer in answers]
    title = (
        leads[0].partition(". ")[0].rstrip(".")
        if len(answers) == 1
        else "Each case has its own answer"
    )
    axes = style.grid(ax, title, height, len(answers))
    for cell, answer, lead in zip(axes, answers, leads, strict=True):
        if not any(tried.replications for tried in answer.trials):  # the demands alone gave it
            cell.set_axis_off()
            cell.text(0, 1, plain(lead, 90, 6), va="top", transform=cell.transAxes)
        elif isinstance(answer, PoolAnswer):
            _draw_pools(cell, answer)
        elif isinstance(answer, KeyAnswer):
            _draw_values(cell, answer)
    return style.drawn(axes)


def _draw_pools(ax: Axes, answer: PoolAnswer) -> None:
    handles: list[Artist] = []
    limits = {tried.concurrency or 0 for tried in answer.trials}
    ordered = sorted(limits, key=lambda limit: (limit != answer.usual, limit))
    for index, limit in enumerate(ordered[: len(COLOURS)]):
        label = f"concurrency {wording.concurrency(limit)}" if answer.usual else "tried"
        handles += _line(ax, [x for x in answer.trials if x.concurrency == limit], index, label)
    handles += _marks(ax, answer.trials, answer.threshold)
    for (rule, tried), dashes in zip(answer.rules.items(), (":", "-."), strict=False):
        label = plain(f"{rule}: {tried.value:,}", 32)
        handles.append(ax.axvline(tried.value, color=GREY, linestyle=dashes, label=label))
    if answer.value:
        handles.append(_answer(ax, answer.value, wording.threads(round(answer.value))))
    _scale(ax, "", metrics.named(answer.column), answer.threshold)
    ax.set_xlabel("Pool size (threads)")
    ax.set_title(plain(", ".join(filter(None, (answer.label, answer.pool))), 70))
    style.legend(ax, ax, handles)


def _draw_values(ax: Axes, answer: KeyAnswer) -> None:
    simulated = [tried for tried in answer.trials if tried.replications]
    handles = [*_line(ax, simulated, 0, "tried"), *_marks(ax, simulated, answer.threshold)]
    if answer.value and answer.beyond:
        handles.append(_answer(ax, answer.value, typeset(amount(answer.unit, answer.value))))
    _scale(ax, answer.unit, metrics.named(answer.column), answer.threshold)
    if answer.is_whole and ax.get_xscale() == "linear":
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    ax.set_xlabel(plain(key_title(answer.key), 60))
    ax.set_title(plain(answer.label, 70))
    style.legend(ax, ax, handles)


def _line(ax: Axes, trials: Sequence[Tried], index: int, label: str) -> list[Artist]:
    known = [(x.value, *astuple(x.estimate)) for x in trials if x.status == OK and x.estimate]
    if not known:
        return []
    values, means, lows, highs = np.array(known, dtype=float).T
    ax.vlines(values, lows, highs, color=COLOURS[index])
    return [
        *ax.plot(values, means, f"-{MARKERS[index]}", color=COLOURS[index], label=label, lw=1, ms=4)
    ]


def _marks(ax: Axes, trials: Sequence[Tried], goal: float) -> list[Artist]:
    marks: list[Artist] = [style.goal_line(ax, goal)] if goal else []
    if failed := sorted({tried.value for tried in trials if tried.status != OK}):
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
