"""One pass through a trace, for all that its views need to know beforehand."""

from functools import cached_property
from itertools import chain

from iocpsim.kernel import Trace

from .journeys import Journey, Journeys
from .lanes import Lanes
from .scene import Scene
from .steps import steps


class Survey:
    def __init__(self, trace: Trace, saturated: bool) -> None:
        scene, self.saturated = Scene(trace.cpus), saturated
        self.steps = list(map(tuple, steps(trace, saturated)))  # which take less memory than lists
        self.times = [step[0].time if step else trace.first.time for step in self.steps]
        self.lanes, self.journeys = (
            Lanes(trace, scene),
            Journeys(scene, trace.first.time, saturated),
        )
        for number, (step, now) in enumerate(zip(self.steps, self.times, strict=True)):
            for record in step:
                scene.apply(record)
            self.lanes.note(step, now)
            self.journeys.note(number, now)
            scene.changed_threads.clear()
            scene.changed_jobs.clear()
        self.lanes.close()
        self.journeys.close(self.lanes.end)

    @cached_property
    def by_latency(self) -> list[Journey]:
        """The slowest first."""
        return sorted(self.journeys.of.values(), key=lambda journey: -journey.latency)

    def slowest(self, chosen: str) -> Journey | None:
        """The request with that label, or else the slowest whose whole past is known."""
        named = (each for each in self.by_latency if each.job.label == chosen)
        whole = (each for each in self.by_latency if each.arrived >= self.lanes.start)
        return next(chain(named, whole, self.by_latency), None)
