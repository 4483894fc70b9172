"""The scale of each of an exhibit's charts, and how high on it each point lies."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from iocpsim.measure.metrics import Metric
from iocpsim.present.words import wording
from iocpsim.present.words.text import typeset

_MOST_TICKS = 5


class Curve(NamedTuple):
    """Heights are from 0 to 1. All points share the scale, so that a slider moves the curve."""

    ticks: list[tuple[float, str]]
    heights: list[float | None]


def curve(column: Metric, values: Sequence[float]) -> Curve:
    """Times that differ more than tenfold get a logarithmic scale."""
    known = [value for value in values if value > 0] or [1]
    is_logarithmic = column.unit == "s" and max(known) > 10 * min(known)
    ticks = _powers(min(known), max(known)) if is_logarithmic else _even(max(known))
    scale = math.log if is_logarithmic else float

    def height(value: float) -> float:
        low, high = scale(ticks[0]), scale(ticks[-1])
        return round((scale(max(value, ticks[0])) - low) / (high - low), 4)

    return Curve(
        [(height(tick), _label(column, tick)) for tick in ticks],
        [None if math.isnan(value) else height(value) for value in values],
    )


def _even(top: float) -> list[float]:
    power = 10.0 ** math.floor(math.log10(top / _MOST_TICKS))
    step = next(n * power for n in (1, 2, 5, 10) if 1.01 * n * power * _MOST_TICKS >= top)
    return [step * number for number in range(math.ceil(top / step / 1.01) + 1)]


def _powers(least: float, most: float) -> list[float]:
    low, high = math.floor(math.log10(least)), math.ceil(math.log10(most))
    step = math.ceil((high - low) / _MOST_TICKS)
    return [10.0**power for power in range(low, high + step, step)]


def _label(column: Metric, tick: float) -> str:
    if column.unit == "%":
        return f"{100 * tick:.3g}%"
    return typeset(wording.quantity(column, tick)).removesuffix("/s")
