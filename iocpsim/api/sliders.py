"""Sliders over a scenario's keys, for Jupyter."""

from collections.abc import Mapping, Sequence
from typing import Any

lazy import ipywidgets as widgets

from iocpsim.errors import InputError
from iocpsim.measure import metrics
from iocpsim.present.charts import plot, style
from iocpsim.present.charts.layout import short
from iocpsim.present.pages import for_jupyter
from iocpsim.scenario import Scenario
from iocpsim.scenario.read.overrides import parse_assignments
from iocpsim.scenario.read.values import NOT_SET, meaning

from . import run


def sliders(base: Scenario, choices: Mapping[str, Sequence[object]]) -> Any:
    """A slider for each dotted key in `choices`. Moving one reruns the scenario.

    Each starts at the scenario's own value. The scenario should have few points, or just one.
    Every position has the same random numbers, and the precision of `run`.
    """
    try:
        new_slider = widgets.SelectionSlider
    except ImportError:
        raise InputError('sliders need ipywidgets: python -m pip install ".[notebooks]"') from None
    sliders = {}
    for key, values in choices.items():
        if not len(values):
            raise InputError(f"choices: {key} has no values")
        options, own = _with_its_own(base, key, list(values))
        sliders[key] = new_slider(
            options=options,
            index=own,
            description=short(key),
            continuous_update=False,
            style={"description_width": "8em"},
            layout={"width": "32em"},
        )
    words, picture = widgets.HTML(), widgets.Image(format="png", layout={"max_width": "54em"})

    def as_html(said: list[str]) -> str:
        return for_jupyter("verdict.html", title=base.name, said=said)

    def redraw(_: object = None) -> None:
        changes = {key: slider.value for key, slider in sliders.items()}
        words.value = as_html(["Simulating. A server that is near its limit takes some seconds."])
        try:
            result = run(base.set(changes), advice=False)
        except InputError as error:
            words.value, picture.value = as_html(str(error).splitlines()), b""
            return
        chart = plot.request_time if result.points[0][metrics.TIME_ON_CPU].known else plot.cpu_time
        words.value = as_html(result.verdict)
        picture.value = style.png(lambda figure: chart(result, figure), dpi=90)

    for slider in sliders.values():
        slider.observe(redraw, "value")
    redraw()
    return widgets.VBox([*sliders.values(), words, picture])


def _with_its_own(scenario: Scenario, key: str, values: list[object]) -> tuple[list[object], int]:
    """The values, and the place of the scenario's own among them. It is added if it is missing."""
    own = scenario.first_value(key)
    if own == NOT_SET:
        return values, 0
    options = [*values, parse_assignments([f"{key}={own}"])[key]]
    meanings = [meaning(value, scenario.points[0].model.machine.cpus) for value in options]
    if (place := meanings.index(meanings[-1])) < len(values):
        return values, place
    sizes = [x for x in meanings if isinstance(x, int | float)]
    place = sum(x < sizes[-1] for x in sizes) if len(sizes) == len(options) else 0
    return [*values[:place], options[-1], *values[place:]], place
