"""A request from its arrival to its end: each attempt that its client made, and where it waited."""

from collections import defaultdict
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from iocpsim.kernel import Trace

from .journeys import Journey, Journeys, Leg
from .scene import Scene
from .steps import own_queues, told


class Attempt(NamedTuple):
    journey: Journey
    path: list[Leg]


def by_request(journeys: Journeys) -> dict[str, list[Journey]]:
    """The attempts of each, the earliest first."""
    found = defaultdict(list)
    for job, journey in journeys.of.items():
        found[job.request].append(journey)
    return {request: sorted(each, key=lambda x: x.arrived) for request, each in found.items()}


class Follower:
    """Keeps one request's attempts from a trace of any length, and lets the rest go."""

    def __init__(self, trace: Trace, request: str, saturated: bool) -> None:
        self._trace, self._request, self._scene = trace, request, Scene(trace.cpus)
        self._journeys = Journeys(self._scene, trace.first.time, saturated)
        self._own_queues = own_queues(trace.records)

    def read(self) -> None:
        """Takes the records that the trace has gathered since the last call."""
        scene, records = self._scene, self._trace.records
        for now, together in groupby(told(records, self._own_queues), itemgetter(0)):
            for record in together:
                scene.apply(record)
            changed, scene.changed_jobs = scene.changed_jobs, {}
            for job in changed:
                if job.request == self._request:
                    scene.changed_jobs[job] = None
                elif job.ended and not job.children:
                    scene.forget(job)
            if scene.changed_jobs:
                self._journeys.note(1, now)
                scene.changed_jobs.clear()
        records.clear()

    def attempts(self) -> list[Attempt]:
        journeys = self._journeys
        journeys.close(self._trace.last.time)
        return [Attempt(each, journeys.path(each)) for each in by_request(journeys)[self._request]]
