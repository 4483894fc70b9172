"""Keeping the requests of a timed load's warm-up out of its figures, however late they end."""

import math
from collections.abc import Iterable

from iocpsim.kernel import Machine, Thread

from .task import Ledger, Request


class WarmingLedger(Ledger):
    """A class of its own, so that a run with no such warm-up pays nothing for it."""

    def __init__(self, machine: Machine, kinds: Iterable[str]) -> None:
        super().__init__(machine, kinds)
        self.last_early = math.inf  # until the warm-up ends

    def finish(self, thread: Thread, latencies: list[int], now: int) -> None:
        if thread.local.task.number <= self.last_early:
            self._taken, latencies = self._taken + 1, []
        super().finish(thread, latencies, now)

    def reject(self, request: Request, limit: str, now: int) -> None:
        if request.number <= self.last_early:
            self.early.update(rejected=1, rejected_ns=now - request.arrived)
        super().reject(request, limit, now)

    def abort(self, request: Request, now: int) -> None:
        self.early["aborted"] += request.number <= self.last_early
        super().abort(request, now)
