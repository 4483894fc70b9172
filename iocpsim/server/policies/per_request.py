"""No pool at all: every packet gets a new thread, which exits when it has handled it."""

from iocpsim.kernel import Program
from iocpsim.server.stage import Worker

from .growing import GrowingPool


class ThreadPerRequest(GrowingPool):
    def _work(self, worker: Worker, create_cost: int) -> Program:
        worker.task = yield self.port.get()
        if self.lock:
            yield from self.lock.dequeue()
        if cost := create_cost + self._pool.port.dequeue_cost:
            yield cost
        yield from worker.task.script
        self._resize(-1)
        if self.port.queue and not self._growth.callbacks:  # a packet was kept out by the maximum
            self._growth.arm(self._machine.now)

    def _delay(self) -> int:
        return 0
