"""A pool that adds a thread whenever work has waited `grow_delay` for one."""

import numpy as np

from iocpsim.kernel import Machine, Timer
from iocpsim.scenario import Pool

from .fixed import FixedPool


class GrowingPool(FixedPool):
    def __init__(
        self, machine: Machine, pool: Pool, random: np.random.Generator, label: str
    ) -> None:
        super().__init__(machine, pool, random, label)
        self._growth = Timer(machine.env, self._grow)
        self.patience = 4 * pool.grow_delay * pool.policy.reuses_threads
        self.port.on_starved = self._on_starved

    @property
    def is_about_to_grow(self) -> bool:
        return self._starved() and self._may_grow()

    def _starved(self) -> bool:
        port = self.port
        return bool(port.queue) and not port.parked and port.active < port.limit

    def _delay(self) -> int:
        return self._pool.grow_delay

    def _may_grow(self) -> bool:
        return self.size < self._pool.most

    def _on_starved(self) -> None:
        if not self._growth.callbacks and self.is_about_to_grow:
            self._growth.arm(self._machine.now + self._delay())

    def _grow(self, _: Timer) -> None:
        if self.is_about_to_grow:
            self.created += 1
            self._machine.record("grow", detail=self.size + 1)
            self._spawn(self._pool.create_cost)
            self._on_starved()
