"""The model's curves, with the real server's figures over them."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from iocpsim.errors import InputError
from iocpsim.experiment.findings.of_fits import Match
from iocpsim.experiment.measured import Check
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import OK
from iocpsim.present.results import Checked
from iocpsim.present.words.fits import match_in_brief

from . import style
from .curves import column_title, draw_measured, share_y
from .layout import key_title, load_key
from .style import BLUE, Drawn, Target
from .sweep_axis import spaced

_FIRST = (metrics.THROUGHPUT, metrics.MEAN, metrics.P99, metrics.CPU)


@style.chart
def measured(result: Checked, ax: Target = None) -> Drawn:
    if not result.checks:
        raise InputError("this scenario has no `measured` to chart")
    groups: dict[str, list[Check]] = {}
    for check in result.checks:
        load = check.simulated.model.load
        groups.setdefault(load_key(load), []).append(check)
    panels = []
    for key, group in groups.items():
        names = dict.fromkeys(name for check in group for name in check.real)
        ordered = dict.fromkeys([*(name for name in _FIRST if name in names), *names])
        panels += [(key, group, name) for name in list(ordered)[:4]]
    across = 1 if isinstance(ax, style.Narrow) else min(2, len(panels))
    rows = math.ceil(len(panels) / across)
    title = match_in_brief([each for each in result.findings if isinstance(each, Match)][-1])
    axes = style.grid(ax, title, 0.9 + 2.7 * rows, rows, across)
    keys = {"model": style.key("model", BLUE, marker="o", markersize=4)}
    for cell, panel in zip(axes, panels, strict=False):
        keys |= _draw(cell, *panel)
    for cell in axes[len(panels) :]:
        cell.set_visible(False)
    style.legend(ax, axes[len(panels) - 1], list(keys.values()))
    return style.drawn(axes[: len(panels)])


def _draw(ax: Axes, key: str, checks: list[Check], name: Metric) -> dict[str, Line2D]:
    loads = [check.simulated.model.load for check in checks]
    xs = [(key and (load.rate or load.clients)) or n for n, load in enumerate(loads, start=1)]
    order = np.argsort(xs, kind="stable")
    mean, low, high = np.array([check.figure(name) for check in checks])[order].T
    ax.plot(sorted(xs), mean, color=BLUE, marker="o", markersize=4, linewidth=1.4)
    ax.vlines(sorted(xs), low, high, color=BLUE, linewidth=1.4)
    keys = draw_measured(ax, list(zip(xs, checks, strict=True)), name)
    for x, check in zip(xs, checks, strict=True):
        if check.simulated.status != OK:
            ax.plot(
                x,
                1.02,
                "^",
                color=BLUE,
                mfc="none",
                transform=ax.get_xaxis_transform(),
                clip_on=False,
            )
            keys["fails"] = style.key(
                f"model {check.simulated.status}", BLUE, marker="^", mfc="none", ls=""
            )
    if max(xs) >= 6 * min(xs):
        ax.set_xscale("log")
    ax.set_xticks(spaced(sorted(set(xs)), ax.get_xscale() == "log", 7 if max(xs) < 1000 else 4))
    style.show_unit(ax.xaxis, "")
    ax.set_xlabel(key_title(key) or "Load test")
    share_y(
        [ax],
        [c.simulated for c in checks],
        name,
        1,
        [*mean[mean > 0], *(c.real[name] for c in checks if name in c.real)],
    )
    inflated = any(check.is_inflated(name) for check in checks)
    ax.set_ylabel(column_title(name, 28) + (",\nas wrk counts it" if inflated else ""))
    ax.grid(axis="y")
    return keys
