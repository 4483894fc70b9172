"""A short window of a run, recorded, with each of its views."""

from collections.abc import Iterator
from functools import cached_property
from html import escape

from iocpsim.experiment.window import Window
from iocpsim.garbage import seldom_collected
from iocpsim.present.words import wording
from iocpsim.present.words.journey import Explainer
from iocpsim.present.words.narration import Told, opening, tell
from iocpsim.scenario import Scenario, describe_values, format_time
from iocpsim.trace.journeys import Journey
from iocpsim.trace.lanes import Lanes
from iocpsim.trace.scene import Scene
from iocpsim.trace.steps import steps
from iocpsim.trace.survey import Survey

from . import page


class Recording:
    """In Jupyter it shows as the replay. `iocpsim.plot.timeline` and `iocpsim.save` take it too.

    `against` is a second recording of the same window, and `setting` what sets this one apart.
    """

    def __init__(self, window: Window, name: str, scenario: Scenario | None = None) -> None:
        self.trace, self._window = window.trace, window
        self.trace.stop()
        self.name, self.scenario = name, scenario
        self.against: Recording | None = None
        self.setting = ""
        self.pinned: dict[str, str] = {}
        if scenario:
            keys = dict.fromkeys([*(axis.key for axis in scenario.axes), *scenario.changes])
            pins = (key for key in keys if key not in ("name", "question"))
            self.pinned = {key: scenario.first_value(key) for key in pins}
        self._saturated = bool(scenario and scenario.points[0].model.load.saturated)

    def set_against(self, other: Recording, keys: list[str]) -> None:
        self.against = other
        for side in (self, other):
            assert side.scenario
            side.setting = describe_values({key: side.scenario.first_value(key) for key in keys})
            side.pinned = {key: value for key, value in side.pinned.items() if key not in keys}

    @property
    def title(self) -> str:
        label = ", ".join(filter(None, (describe_values(self.pinned), self.setting)))
        return f"{self.name} ({label})" if label else self.name

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.trace, self._saturated)

    @property
    def lanes(self) -> Lanes:
        return self.survey.lanes

    @cached_property
    def _slowest(self) -> tuple[Journey, str] | None:
        """With what it is the slowest of."""
        if not (journey := self.survey.slowest(self.chosen)):
            return None
        if journey.job.label == self.chosen:
            return journey, "of the whole run"
        is_first = journey is self.survey.by_latency[0]
        return journey, "in this window" if is_first else "to begin in this window"

    @cached_property
    def verdict(self) -> list[str]:
        """Any deadlock, and why the slowest request in the window was slow."""
        said = []
        if last := self.lanes.deadlock:
            when = format_time(last.time / 1e9)
            said.append(f"The server deadlocks at {when}: {wording.deadlock(last.detail)}.")
        if self._slowest:
            journey, of = self._slowest
            story = f"The slowest {of}: {Explainer(self.survey).headline(journey)}"
            if self._window.slowest and self._window.slowest.overloaded:
                story = f"The server is overloaded, so a longer run would find worse. {story}"
            if (
                self.chosen
                and self._window.slowest
                and (onset := self._window.slowest.onset) is not None
            ):
                when = format_time(onset / 1e9)
                story += f" Latency began to rise at about {when}: trace from there to see why."
            said.append(story)
        elif (longest := self._window.longest_before) is not None:
            said.append(
                f"This run is over by then. Its slowest request took {format_time(longest / 1e9)}."
            )
        return said

    @property
    def chosen(self) -> str:
        """The label of the request that the window was put round, if any."""
        return self._window.slowest.request if self._window.slowest else ""

    def narration(self) -> Iterator[str]:
        """A line for each step: the time, the rule and what happened."""
        scene, taken = Scene(self.trace.cpus), steps(self.trace, self._saturated)
        for record in next(taken):
            scene.apply(record)
        yield self._line(self.trace.first.time, opening(scene))
        for step in taken:
            yield self._line(step[0].time, tell(step, scene))

    def _line(self, time: int, told: Told) -> str:
        return f"{page.clock(time, self.trace.last.time):>11}  {told.rule:<13}  {told.sentence}"

    @seldom_collected()
    def replay(self) -> str:
        sides = [self, *filter(None, [self.against])]
        return page.page(
            [(side.survey, side._slowest[0] if side._slowest else None) for side in sides],
            self.chosen,
            title=self.name,
            question=self.scenario.question if self.scenario else "",
            pinned=describe_values(self.pinned),
            sides=[(side.setting, side.verdict, side.lanes.deadlock is not None) for side in sides],
            saturated=self._saturated,
            whole_run=self._window.slowest.course if self._window.slowest else [],
            is_a_part=self._window.is_a_part,
        )

    def __repr__(self) -> str:
        return f"<Recording {self.title!r}, {len(self.trace.records):,} records>"

    def _repr_html_(self) -> str:
        inner = escape(self.replay()).replace("$", "&#36;")
        look = "width: 100%; height: 760px; border: 0"
        return (
            f'<div><iframe sandbox="allow-scripts" style="{look}" srcdoc="{inner}"></iframe></div>'
        )
