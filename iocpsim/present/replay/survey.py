"""One pass through a trace, for all that its views need to know beforehand."""

from iocpsim.kernel import Trace
from iocpsim.present.scene import Scene

from .journeys import Journeys
from .lanes import Lanes
from .steps import steps


class Survey:
    def __init__(self, trace: Trace, saturated: bool) -> None:
        scene = Scene(trace.cpus)
        self.steps = list(steps(trace, saturated))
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
