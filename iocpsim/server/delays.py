"""What requests lost their time to: the CPUs, a resource, or whatever kept them from a thread."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping

from iocpsim.scenario.model.demand import CPUS

from .server import Server
from .stage import Stage

_GOLDEN = (math.sqrt(5) - 1) / 2


class QueueWatch:
    """Samples why tasks have no thread. How long they have none is counted exactly elsewhere."""

    def __init__(self, server: Server) -> None:
        self._server, self._phase = server, 0.0
        self._busy = server.machine.now, server.machine.usage().busy_ns
        self._queued_for: dict[Stage, Counter[str]] = {stage: Counter() for stage in server.stages}
        self._with_full_cpus: Counter[tuple[Stage, str]] = Counter()

    def run(self, until: int, or_until: Callable[[], bool] | None, looks: int) -> None:
        server, start = self._server, self._server.machine.now
        seen: list[tuple[Stage, str, int, bool]] = []
        for part in range(looks):
            # Never on a regular beat, which could fall in with the timer's tick.
            self._phase = (self._phase + _GOLDEN) % 1
            server.run(start + int((until - start) * (part + self._phase) / looks), or_until)
            full = not server.machine.dispatcher.idle_cpus
            queues = ((stage, stage.queued + stage.hoarded) for stage in server.stages)
            seen += [(stage, server.why_queued(stage), n, full) for stage, n in queues if n]
        server.run(until, or_until)
        always_full = bool(seen) and self._cpus_were_full()
        for stage, cause, queued, full in seen:
            self._queued_for[stage][CPUS if always_full else cause] += queued * (until - start)
            self._with_full_cpus[stage, cause] += queued * (until - start) * (full > always_full)

    def _cpus_were_full(self) -> bool:
        """Since this was last asked."""
        machine = self._server.machine
        (then, before), self._busy = self._busy, (machine.now, machine.usage().busy_ns)
        return self._busy[1] - before > 0.95 * (machine.now - then) * machine.cpus

    def by_cause(self, waited: Mapping[Stage, int]) -> defaultdict[str, float]:
        """Shares out each stage's total."""
        delays = defaultdict[str, float](float)
        for stage, causes in self._queued_for.items():
            for cause, seen in (+causes).items():
                futile = self._with_full_cpus[stage, cause] > 0.9 * seen  # a thread needs a CPU
                delays[CPUS if futile else cause] += waited[stage] * seen / causes.total()
        return delays
