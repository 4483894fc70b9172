"""How full the pools and the admission limit are. Nothing counts that, so it is sampled."""

import math
from collections import defaultdict
from collections.abc import Callable
from statistics import fmean

from iocpsim.scenario.model.capacities import ADMISSION

from .server import Server
from .stage import Stage

_GOLDEN = (math.sqrt(5) - 1) / 2


class Occupancy:
    def __init__(self, server: Server) -> None:
        self._server, self._phase, self._weight = server, 0.0, 0
        self._sums = defaultdict[str, float](float)
        self._stages = defaultdict[str, list[Stage]](list)
        for stage in server.stages:
            self._stages[stage.capacity].append(stage)

    def run(self, until: int, or_until: Callable[[], bool] | None, looks: int) -> None:
        server, start = self._server, self._server.machine.now
        for part in range(looks):
            # Never on a regular beat, which could fall in with the timer's tick.
            self._phase = (self._phase + _GOLDEN) % 1
            server.run(start + int((until - start) * (part + self._phase) / looks), or_until)
            shares = {name: fmean(x.occupancy for x in each) for name, each in self._stages.items()}
            if most := server.model.admission.max_in_flight:
                shares[ADMISSION] = server.in_flight / most
            for name, share in shares.items():
                self._sums[name] += min(1, share) * (until - start)
            self._weight += until - start
        server.run(until, or_until)

    def means(self) -> dict[str, float]:
        return {name: total / self._weight for name, total in self._sums.items() if self._weight}
