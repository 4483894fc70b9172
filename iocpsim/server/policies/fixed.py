"""The classic pool: threads made before the run, each in a loop round Get."""

from collections import deque

import numpy as np

from iocpsim.kernel import Machine, Program
from iocpsim.scenario import Pool
from iocpsim.server.stage import Stage, Worker


class FixedPool(Stage):
    def __init__(
        self, machine: Machine, pool: Pool, random: np.random.Generator, label: str
    ) -> None:
        super().__init__(machine, pool, random, label)
        for _ in range(pool.least):
            self._spawn()

    def _work(self, worker: Worker, create_cost: int) -> Program:
        """A thread above the minimum, if there is one, leaves when its Get times out."""
        pool, spec, clock = self._pool, self._pool.port, self._machine.clock
        batch, least = spec.batch if spec.batch > 1 else None, pool.least
        get, get_or_retire = self.port.get(None, batch), self.port.get(pool.idle_timeout, batch)
        cost, grows, lock = create_cost + spec.dequeue_cost, pool.policy.grows, self.lock
        while True:
            got = yield get_or_retire if grows and self.size > least else get
            if got is None:
                worker.rest()
                yield 0
                if self.size > least:
                    self._resize(-1)
                    return
                continue
            if batch:
                worker.batch = deque(got)
                got = worker.batch.popleft()
            worker.task = got
            if lock:
                yield from lock.dequeue()
            if cost:
                yield cost
                cost = spec.dequeue_cost
            if not batch:
                yield from got.script
                continue
            received = clock()
            yield from got.script
            while worker.batch:
                worker.task = worker.batch.popleft()
                self.hoarded_ns += clock() - received
                yield from worker.task.script
