"""What all charts share: colours, fonts, units on axes, and where they are drawn."""

import textwrap
import warnings
from collections.abc import Callable, Sequence
from functools import cache, wraps
from io import BytesIO
from typing import Any, get_type_hints

import matplotlib
from matplotlib import font_manager, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
lazy from matplotlib import pyplot  # only here, so that saving files never starts a GUI toolkit

from iocpsim.errors import InputError
from iocpsim.measure.metrics import Metric
from iocpsim.present.words import wording
from iocpsim.present.words.text import printable, typeset, unbroken
from iocpsim.scenario import format_time

#: Where a chart goes: in place of an Axes, over a whole Figure, or (None) in a new pyplot figure.
type Target = Axes | Figure | None
type Drawn = Axes | list[Axes]

# Okabe and Ito's palette, which stays distinct under the common forms of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PINK, SKY, GREY, PALE = "#CC79A7", "#56B4E9", "#666666", "#E4E4E4"
COLOURS = (BLUE, RED, GREEN, ORANGE, PINK, SKY, "black", GREY)
MARKERS = "osD^vPX*"
WIDTH, _NARROW_WIDTH = 9.0, 4.0  # inches

# matplotlib knows a font collection only by its first face, such as the Japanese one of Noto CJK.
_WIDE_FONTS = (
    "YaHei",
    "PingFang",
    "Sans CJK",
    "Han Sans",
    "Sans SC",
    "WenQuanYi",
    "SimSun",
    "JhengHei",
    "Yu Gothic",
    "Malgun",
    "Hiragino Sans",
    "Droid Sans Fallback",
)


class Narrow(Figure):
    """For a phone: panels in one column, and the legend below them."""


@cache
def _settings() -> Any:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    wide = (min((name for name in installed if part in name), default="") for part in _WIDE_FONTS)
    return {
        "font.family": ["DejaVu Sans", *filter(None, wide)],
        "font.size": 10,
        "text.usetex": False,
        "text.parse_math": True,  # `plain` escapes dollar signs on this assumption
        "axes.titlesize": 10,
        "axes.titlelocation": "left",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "grid.color": PALE,
        "legend.frameon": False,
        "legend.fontsize": 9,
        "legend.title_fontsize": 9,
        "xtick.labelsize": 9,
        "ytick.labelsize": 9,
    }


def chart[**P, R](draw: Callable[P, R]) -> Callable[P, R]:
    """A public chart: in style, and refusing anything but what its first parameter names."""
    name, wanted = next(iter(get_type_hints(draw).items()))

    @wraps(draw)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        if not isinstance(given := args[0] if args else kwargs.get(name), wanted):
            source = {"Sizing": "size", "Recording": "trace"}.get(wanted.__name__, "run")
            what = f"what iocpsim.{source} returns, not a {type(given).__name__}"
            raise InputError(f"plot.{draw.__name__} takes {what}")
        return draw(*args, **kwargs)

    return _styled(checked)


def _styled[**P, R](draw: Callable[P, R]) -> Callable[P, R]:
    @wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> R:
        # rc_context would also undo Jupyter's set-up of pyplot, which the first figure triggers.
        before = {key: matplotlib.rcParams[key] for key in _settings()}
        matplotlib.rcParams.update(_settings())
        try:
            return draw(*args, **kwargs)
        finally:
            matplotlib.rcParams.update(before)

    return in_style


def plain(text: str, width: int = 80, lines: int = 2) -> str:
    """Users' text, wrapped, and with its dollar signs kept from starting a formula."""
    wrapped = textwrap.wrap(printable(text), width) or [""]
    ending = "…" if len(wrapped) > lines else ""
    return ("\n".join(wrapped[:lines]) + ending).replace("$", r"\$")


def grid(
    target: Target, title: str, height: float, rows: int = 1, columns: int = 1, **layout: Any
) -> list[Axes]:
    """The axes to draw on, row by row."""
    if isinstance(target, Axes):
        place = target.get_subplotspec()
        if rows == columns == 1 or place is None:
            return [target] * (rows * columns)
        figure, cells = target.figure, place.subgridspec(rows, columns, **layout)
        target.remove()
        return [figure.add_subplot(cells[index]) for index in range(rows * columns)]
    if target is None:
        target = pyplot.figure()
    narrow = isinstance(target, Narrow)
    target.set_size_inches(_NARROW_WIDTH if narrow else WIDTH, height + 0.3 * narrow)
    target.set_layout_engine("constrained")
    target.suptitle(
        plain(unbroken(title), 40 if narrow else 85, 3), x=0.01, ha="left", fontsize=12 - narrow
    )
    return list(target.subplots(rows, columns, squeeze=False, gridspec_kw=layout).flat)


def legend(target: Target, ax: Axes, handles: Sequence[Artist], title: str = "") -> None:
    """Beside the chart, where it hides nothing."""
    # Labels are passed apart from handles, or those that start with _ would be dropped.
    labels = [str(handle.get_label()).replace("_", "\u200b_", 1) for handle in handles]
    if handles and isinstance(target, Axes):
        ax.legend(handles, labels, title=title, alignment="left", loc=2, bbox_to_anchor=(1, 1))
    elif handles and isinstance(target, Narrow):
        labels, across = [x.replace("\n", " ") for x in labels], 2 if len(handles) > 3 else 1
        labels = [textwrap.fill(label, 44 // across) for label in labels]
        target.set_figheight(target.get_figheight() + 0.3 + 0.25 * len(handles) / across)
        target.legend(handles, labels, title=title, ncols=across, loc="outside lower center")
    elif handles:
        ax.figure.legend(handles, labels, title=title, alignment="left", loc="outside right center")


def key(label: str, colour: str = GREY, **look: Any) -> Line2D:
    return Line2D([], [], color=colour, label=label, **look)


def goal_line(ax: Axes, value: float, upright: bool = False) -> Line2D:
    draw = ax.axvline if upright else ax.axhline
    return draw(value, color="black", linewidth=1, linestyle=(0, (6, 2, 1, 2)), label="goal")


def drawn(axes: list[Axes]) -> Drawn:
    return axes[0] if len(axes) == 1 else axes


def quantity(column: Metric, value: float) -> str:
    return typeset(wording.quantity(column, value))


def tick_label(value: float, unit: str) -> str:
    if unit == "s":
        return format_time(value, "µs")
    if unit == "%":
        return f"{100 * value:.3g}%"
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def show_unit(axis: Axis, unit: str) -> None:
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: tick_label(value, unit)))
    axis.set_minor_locator(ticker.NullLocator())


@_styled
def png(draw: Callable[[Figure], object], dpi: int = 120, narrow: bool = False) -> bytes:
    figure, content = Narrow() if narrow else Figure(), BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a box is all that can be done
        draw(figure)
        figure.savefig(content, format="png", dpi=dpi, metadata={"Software": None})
    return content.getvalue()
