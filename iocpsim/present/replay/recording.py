"""A short window of a run, recorded, with each of its views."""

from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import cached_property

from iocpsim.experiment.findings.of_advice import Advice, TimeSlice, TimeSpent
from iocpsim.experiment.findings.of_points import Standing
from iocpsim.experiment.findings.parts import Finding
from iocpsim.experiment.window import Window
from iocpsim.garbage import seldom_collected
from iocpsim.present import pages
from iocpsim.present.words import wording
from iocpsim.present.words.blocks import Section, Table
from iocpsim.present.words.journey import Explainer
from iocpsim.present.words.narration import Told, opening, tell
from iocpsim.present.words.totals import totals
from iocpsim.present.words.verdict import sections
from iocpsim.scenario import Scenario, describe_values, format_time
from iocpsim.trace.journeys import Journey
from iocpsim.trace.lanes import Lanes
from iocpsim.trace.scene import Scene
from iocpsim.trace.steps import steps
from iocpsim.trace.survey import Survey

from . import page
from .reel import clock


class Recording:
    """In Jupyter it shows as the replay. `iocpsim.plot.timeline` and `iocpsim.save` take it too.

    `against` is a second recording of the same window, and `setting` what sets this one apart.
    `conclude` simulates the point in full, and is called only when its findings are first needed.
    """

    def __init__(
        self,
        window: Window,
        name: str,
        scenario: Scenario | None = None,
        conclude: Callable[[], Sequence[Finding]] = tuple,
    ) -> None:
        self._conclude = conclude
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
    def findings(self) -> Sequence[Finding]:
        return self._conclude()

    @property
    def answer(self) -> list[str]:
        """How the server fares over whole runs, and what to change."""
        risks = sections(self.findings)[Section.RISKS]
        return [*self._trouble, *self._fix, *risks, *filter(None, [self._totals])]

    @cached_property
    def _trouble(self) -> list[str]:
        """Where the time goes is left to the slowest request, which shows that."""
        said = sections(
            x for x in self.findings if not isinstance(x, Advice | TimeSlice | TimeSpent)
        )
        return said[Section.WARNING] + said[Section.ANSWER]

    @cached_property
    def _fix(self) -> list[str]:
        advice = (each for each in self.findings if isinstance(each, Advice | TimeSlice))
        return sections(advice)[Section.ANSWER]

    @property
    def _totals(self) -> Table | None:
        if not self.against:
            return None
        return totals(
            [
                (
                    side.setting,
                    next(each.row for each in side.findings if isinstance(each, Standing)),
                    sum(job.ended == "finish" for job in side.survey.journeys.of),
                )
                for side in (self, self.against)
            ]
        )

    @cached_property
    def _slowest(self) -> Journey | None:
        return self.survey.slowest(self._window.slowest.attempt if self._window.slowest else "")

    @cached_property
    def verdict(self) -> list[str]:
        """Any deadlock, and why the slowest request in the window was slow."""
        said = []
        if last := self.lanes.deadlock:
            when = format_time(last.time / 1e9)
            said.append(f"This run deadlocks at {when}: {wording.deadlock(last.detail)}.")
        if self._slowest:
            said.append(" ".join(self._about_the_slowest(self._slowest)))
        elif (longest := self._window.longest_before) is not None:
            said.append(
                f"This run is over by then. Its slowest request took {format_time(longest / 1e9)}."
            )
        return said

    def _about_the_slowest(self, journey: Journey) -> Iterator[str]:
        found = self._window.slowest if self.chosen else None
        if found and found.overloaded:
            yield "The server is overloaded, so a longer run would find worse."
        if found and found.longest is None:
            yield "The slowest of the whole run:"
        elif found:
            yield "The slowest that this window has room for:"
        elif journey is self.survey.by_latency[0]:
            yield "The slowest in this window:"
        else:
            yield "The slowest to begin in this window:"
        yield Explainer(self.survey).headline(journey, found.kind if found else "")
        if self.scenario and (log := self.scenario.points[0].model.load.log):
            when = log.start + timedelta(seconds=journey.arrived / 1e9)
            yield f"It arrived at {when:%T} by the log's clock."
        if found and found.longest:
            yield f"The slowest of the whole run took {format_time(found.longest / 1e9)}."

    @property
    def chosen(self) -> str:
        """The number of the request that the window was put round, if any."""
        return str(self._window.slowest.request or "") if self._window.slowest else ""

    def narration(self) -> Iterator[str]:
        """A line for each step: the time, the rule and what happened."""
        scene, taken = Scene(self.trace.cpus), steps(self.trace, self._saturated)
        for record in next(taken):
            scene.apply(record)
        yield self._line(self.trace.first.time, opening(scene))
        for step in taken:
            yield self._line(step[0].time, tell(step, scene, self._saturated))

    def _line(self, time: int, told: Told) -> str:
        return f"{clock(time, self.trace.last.time):>11}  {told.rule:<13}  {told.sentence}"

    @seldom_collected()
    def replay(self) -> str:
        sides = [self, *filter(None, [self.against])]
        found, said = self._window.slowest, sections(self.findings)
        return page.page(
            [page.Run(side.survey, side._slowest, side._window.attempts) for side in sides],
            opens_at_the_worst=bool(found and not found.is_short),
            title=self.name,
            question=self.scenario.question if self.scenario else "",
            pinned=describe_values(self.pinned),
            trouble=self._trouble,
            fix=self._fix,
            more=said[Section.RISKS] + said[Section.CHANGES],
            totals=self._totals,
            sides=[(side.setting, side.verdict, side.lanes.deadlock is not None) for side in sides],
            saturated=self._saturated,
            whole_run=found.course if found and not found.is_short else [],
        )

    def __repr__(self) -> str:
        return f"<Recording {self.title!r}, {len(self.trace.records):,} records>"

    def _repr_html_(self) -> str:
        return pages.in_a_frame(self.replay())
