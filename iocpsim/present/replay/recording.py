"""A short window of a run, recorded, with each of its views."""

from collections.abc import Iterator
from functools import cached_property
from html import escape

from iocpsim.kernel import Trace
from iocpsim.present.scene import Scene
from iocpsim.present.words import narration
from iocpsim.scenario import Scenario

from . import frames
from .lanes import Lanes


class Recording:
    """In Jupyter it shows as the replay. `iocpsim.plot.timeline` and `iocpsim.save` take it too."""

    def __init__(self, trace: Trace, title: str, scenario: Scenario | None = None) -> None:
        trace.stop()
        self.trace = trace
        self.title = title
        self.scenario = scenario
        self._saturated = bool(scenario and scenario.points[0].setup.load.saturated)

    @cached_property
    def lanes(self) -> Lanes:
        return Lanes(self.trace)

    def narration(self) -> Iterator[str]:
        """A line for each step: the time, the rule and what happened."""
        for step in narration.steps(self.trace, Scene(self.trace.cpus), self._saturated):
            when = frames.clock(step.time, self.trace.last.time)
            yield f"{when:>11}  {step.rule:<11}  {step.sentence}"

    def replay(self) -> str:
        return frames.page(self.trace, self.title, self._saturated)

    def __repr__(self) -> str:
        return f"<Recording {self.title!r}, {len(self.trace.records):,} records>"

    def _repr_html_(self) -> str:
        page = escape(self.replay()).replace("$", "&#36;")
        look = "width: 100%; height: 680px; border: 0"
        return (
            f'<div><iframe sandbox="allow-scripts" style="{look}" srcdoc="{page}"></iframe></div>'
        )
