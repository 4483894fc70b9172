""".NET Framework: workers with one queue, and I/O threads on a port that gates them."""

import numpy as np

from iocpsim.kernel import Machine, Timer
from iocpsim.scenario import Pool
from iocpsim.scenario.model.capacities import IO_POOL, of_pool
from iocpsim.server.policies.growing import GrowingPool

from .pool import DotNetPool


class FrameworkPool(DotNetPool):
    is_native, unnamed = True, "the worker pool"

    def __init__(
        self, machine: Machine, pool: Pool, random: np.random.Generator, label: str
    ) -> None:
        super().__init__(machine, pool, random, label)
        self.for_io = IoPool(machine, pool.of_io_threads(), random, label and f"{label} I/O")
        self.for_io.for_work, self.for_io.capacity = self, of_pool(IO_POOL, pool.name)


class IoPool(GrowingPool):
    """It makes threads at once up to its minimum, and then one in each `grow_delay` at most."""

    unnamed, _grew_at = IO_POOL, 0

    @property
    def occupancy(self) -> float:
        return (self.size - len(self.port.parked)) / max(self.size, self._pool.io_threads)

    def _delay(self) -> int:
        if self.size < self._pool.io_threads:
            return 0
        return max(0, self._grew_at + self._pool.grow_delay - self._machine.now)

    def _grow(self, timer: Timer) -> None:
        if self.is_about_to_grow:
            self._grew_at = timer.due
        super()._grow(timer)
