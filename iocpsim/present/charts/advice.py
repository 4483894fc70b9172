"""What each change does, and where the time goes today."""

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from iocpsim.errors import InputError
from iocpsim.experiment.findings.of_advice import Advice, TimeSpent
from iocpsim.measure import metrics
from iocpsim.present.results import Result
from iocpsim.present.words import actions, wording
from iocpsim.present.words import advice as words
from iocpsim.present.words.text import typeset, unbroken

from . import style
from .curves import column_title
from .style import BLUE, GREY, SKY, Target, plain

_MOST_PARTS = 6


def has_changes(result: Result) -> bool:
    return bool((found := result.found(Advice)) and found.changes)


@style.chart
def advice(result: Result, ax: Target = None) -> Axes:
    if not ((found := result.found(Advice)) and found.changes):
        raise InputError("this result has no changes to chart")
    name, today = metrics.named(found.metric), found.figures.get(found.metric)
    labels = [
        words.today(found),
        *(f"{n}. {actions.order(c.actions)}" for n, c in enumerate(found.changes, 1)),
    ]
    title = (
        f"{actions.order(found.changes[0].actions)}: that {words.effect(found, found.changes[0])}"
    )
    cell = _rows(ax, title, labels)
    _bar(cell, 0, today or 0, GREY, wording.shown(name, today) or "does not work")
    for row, change in enumerate(found.changes, 1):
        value, low, high = change.after.value, change.after.low, change.after.high
        if low is not None and high is not None:
            cell.hlines(row, low, high, color="black", linewidth=1.2)
        colour = BLUE if row == 1 and not found.is_sound else SKY
        _bar(cell, row, value, colour, wording.shown(name, value), high or value)
    goals = {
        x
        for p in result.points
        for n, x in p.model.goals.items()
        if metrics.by_short_name(n) == name
    }
    lines = [style.goal_line(cell, goal, upright=True) for goal in goals]
    _scale(cell, name.unit, max(cell.dataLim.x1, 0, *goals))
    cell.set_xlabel(column_title(name, 45) if name != metrics.FAILED else "Failed requests")
    style.legend(ax, cell, lines[:1])
    return cell


@style.chart
def time_spent(result: Result, ax: Target = None) -> Axes:
    if not (found := result.found(TimeSpent)):
        raise InputError(
            "this result does not say where the time went; give it a percentile as a goal"
        )
    parts = [part for part in found.parts[:_MOST_PARTS] if part.share >= 0.005]
    cell = _rows(ax, words.spending(found), [wording.capitalized(words.doing(x)) for x in parts])
    for row, part in enumerate(parts):
        _bar(cell, row, part.share, SKY if row else BLUE, wording.percent(part.share))
    _scale(cell, "%", parts[0].share)
    cell.set_xticks([tick for tick in cell.get_xticks() if tick <= min(1, cell.get_xlim()[1])])
    cell.set_xlabel("Share of their time")
    return cell


def _rows(target: Target, title: str, labels: list[str]) -> Axes:
    narrow = isinstance(target, style.Narrow)
    wrapped = [plain(unbroken(label), *((22, 5) if narrow else (44, 3))) for label in labels]
    lines = max(label.count("\n") + 1 for label in wrapped)
    [ax] = style.grid(target, title, 1.2 + len(labels) * (0.2 + 0.16 * lines))
    ax.set_yticks(range(len(labels)), wrapped)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(left=False)
    return ax


def _bar(ax: Axes, row: int, value: float, colour: str, note: str, end: float = 0) -> None:
    ax.barh(row, value, 0.6, color=colour)
    place = max(value, end), row
    paper = {"color": "white", "pad": 1}  # in case the goal's line crosses it
    ax.annotate(
        typeset(note), place, (5, 0), textcoords="offset points", va="center", size=9, bbox=paper
    )


def _scale(ax: Axes, unit: str, largest: float) -> None:
    narrow = isinstance(ax.figure, style.Narrow)
    ax.set_xlim(0, largest * (1.5 if narrow else 1.2) or 1)
    ax.xaxis.set_major_locator(MaxNLocator(2 if narrow else 5, steps=[1, 2, 5, 10]))
    style.show_unit(ax.xaxis, unit)
