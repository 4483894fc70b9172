"""`explore`: the lesson, a scenario's explorer, or sliders for Jupyter."""

from collections.abc import Mapping, Sequence
from typing import Any

from iocpsim.errors import InputError
from iocpsim.experiment.execute.runner import OnProgress, running
from iocpsim.experiment.exploring import stops, with_a_sweep
from iocpsim.present.explorer import page
from iocpsim.present.explorer.exhibit import Exhibit
from iocpsim.scenario import Scenario, as_scenario
from iocpsim.scenario.read.loader import lesson

lazy from .sliders import sliders


def explore(
    scenario: Scenario | str | None = None,
    choices: Mapping[str, Sequence[object]] | None = None,
    *,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
    on_progress: OnProgress | None = None,
) -> Any:
    """A page with a slider for each swept key or, with no scenario, the lesson on how a port works.

    `choices` has dotted keys, each with its values. It gives Jupyter widgets in place of the page,
    which simulate as they are moved, and so can span more points than a page has room for.
    """
    if choices is not None:
        if scenario is None:
            raise InputError("choices needs a scenario")
        return sliders(as_scenario(scenario), choices)
    scenarios = lesson() if scenario is None else [with_a_sweep(as_scenario(scenario))]
    with running(jobs, cache, cluster, on_progress) as runner:
        exhibits = list(map(Exhibit, scenarios, stops(scenarios, runner), strict=True))
    if scenario is None:
        return page.the_lesson({each.scenario.stem: each for each in exhibits})
    return page.of_a_scenario(exhibits[0])
