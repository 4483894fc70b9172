"""Sliders over a scenario's keys, for Jupyter."""

from collections.abc import Mapping, Sequence
from typing import Any

from iocpsim.errors import InputError
from iocpsim.measure import metrics
from iocpsim.present.charts import plot, style
from iocpsim.present.charts.layout import short
from iocpsim.present.results import as_html
from iocpsim.scenario import Scenario

from . import run

_QUICK = {"run.requests": 3000, "run.replications": 3}


def explore(scenario: Scenario, choices: Mapping[str, Sequence[object]]) -> Any:
    """A slider for each dotted key in `choices`. Moving one reruns the scenario, briefly.

    Each starts at the middle of its values. The scenario should have few points, or just one.
    """
    try:
        import ipywidgets as widgets
    except ImportError:
        raise InputError('sliders need ipywidgets: python -m pip install ".[notebooks]"') from None
    sliders = {
        key: widgets.SelectionSlider(
            options=list(values),
            index=len(values) // 2,
            description=short(key),
            continuous_update=False,
            style={"description_width": "8em"},
            layout={"width": "32em"},
        )
        for key, values in choices.items()
    }
    words, picture = widgets.HTML(), widgets.Image(format="png", layout={"max_width": "54em"})

    def redraw(_: object = None) -> None:
        changes = {key: slider.value for key, slider in sliders.items()}
        quick = {} if scenario.points[0].setup.load.timed else {"run.duration": "auto", **_QUICK}
        try:
            result = run(scenario.set(quick | changes), jobs=1, cache=False)
        except InputError as error:
            words.value, picture.value = as_html(scenario.name, str(error).splitlines()), b""
            return
        chart = plot.request_time if result.points[0][metrics.TIME_ON_CPU].known else plot.cpu_time
        words.value = as_html(scenario.name, result.verdict)
        picture.value = style.png(lambda figure: chart(result, figure), dpi=90)

    for slider in sliders.values():
        slider.observe(redraw, "value")
    redraw()
    return widgets.VBox([*sliders.values(), words, picture])
