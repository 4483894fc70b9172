"""Turning attempts away, at the door or as they leave the queue."""

import math

from iocpsim.kernel import Thread
from iocpsim.scenario.model.model import Admission

from .connections import Copies
from .task import Ledger, Request


class Door:
    """Stands before the first pool, with the same `post`."""

    def __init__(self, limits: Admission, pool: Copies, ledger: Ledger) -> None:
        self._max_queue = limits.max_queue or math.inf
        self._max_in_flight = limits.max_in_flight
        self._max_wait = limits.max_wait or math.inf
        self._pool, self._ledger = pool, ledger
        self._queued: set[Request] = set()
        self._offered = 0
        for stage in pool.stages:
            stage.on_dequeue.append(self._on_dequeue)

    def post(self, request: Request, now: int) -> None:
        ledger, most = self._ledger, self._max_in_flight
        before, self._offered = self._offered, self._offered + 1
        if most and before - ledger.finished - ledger.rejected - ledger.aborted >= most:
            ledger.reject(request, "max_in_flight", now)
        elif len(self._queued) >= self._max_queue:
            ledger.reject(request, "max_queue", now)
        else:
            self._queued.add(request)
            self._pool.post(request, now)

    def _on_dequeue(self, request: Request, now: int) -> None:
        if request in self._queued:
            self._queued.remove(request)
            if now - request.arrived > self._max_wait:
                request.script = iter((0, (self._reject, request)))

    def _reject(self, _: Thread, request: Request, now: int) -> None:
        self._ledger.reject(request, "max_wait", now)
