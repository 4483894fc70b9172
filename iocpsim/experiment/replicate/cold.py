"""Following a pool that grows, from its minimum until it has caught up and settled."""

from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.server import Server


class ColdStart:
    def __init__(self, server: Server) -> None:
        self.held_back = False  # whether work was ever seen to wait for the pool to grow
        self._server = server
        # Hill climbing needs some dozens of service times before it moves at all.
        self._patience = max(each.patience for each in server.stages) + 100 * server.demand.total
        self._open = bool(server.model.load.rate)
        self._backlog = self._cleared_at = self._size = self._grew_at = 0

    def look(self) -> None:
        server, now = self._server, self._server.machine.now
        self.held_back = self.held_back or waits_for_growth(server)
        if (size := sum(each.size for each in server.stages if each.patience)) > 1.05 * self._size:
            self._size, self._grew_at = size, now
        if (waiting := server.waiting) > self._backlog:
            self._backlog, self._cleared_at = waiting, 0
        elif not self._cleared_at and waiting <= self._backlog / 20:
            self._cleared_at = now

    @property
    def behind(self) -> bool:
        """Whether the backlog that an open load built on the small pool is still there."""
        # One that admission holds at its limit will never clear, and is the steady state.
        return self._never_cleared and (self.draining or self._server.waiting > self._admitted)

    @property
    def _admitted(self) -> float:
        model = self._server.model
        limit, in_threads = model.admission, sum(stage.size for stage in self._server.stages)
        in_time = 2 * (limit.max_wait or 0) * model.load.rate / 1e9
        return (
            bool(limit)
            and max(limit.max_queue or 0, limit.max_in_flight or 0, in_time) + in_threads
        )

    @property
    def _never_cleared(self) -> bool:
        return self.held_back and self._open and not self._cleared_at

    @property
    def draining(self) -> bool:
        return self._server.waiting < 0.9 * self._backlog

    @property
    def growing(self) -> bool:
        room = any(stage.size < stage.most for stage in self._server.stages)
        quiet = self._server.machine.now >= 1.25 * self._grew_at + self._patience
        return self.held_back and room and not quiet

    @property
    def creeping(self) -> bool:
        """With no gate, a pool goes on growing beside full CPUs, though that gains it nothing."""
        return any(stage.is_about_to_grow for stage in self._server.stages)

    @property
    def shrinking(self) -> bool:
        """Threads that only the backlog needed may have yet to time out."""
        idle_timeout = max(pool.idle_timeout or 0 for pool in self._server.model.pools)
        wait = max(1.2 * idle_timeout, self.memory)
        return self.held_back and self._server.machine.now < self._cleared_at + wait

    @property
    def memory(self) -> int:
        return self.held_back * max(stage.memory for stage in self._server.stages)

    def columns(self, longest: float) -> dict[Metric, float]:
        caught_up_at = (self._cleared_at if self._open else self._grew_at) * self.held_back
        return {
            metrics.CAUGHT_UP: float("nan") if self._never_cleared else caught_up_at / 1e9,
            metrics.COLD_LONGEST: longest,
            metrics.COLD_BACKLOG: self._backlog,
        }


def waits_for_growth(server: Server) -> bool:
    return bool(server.machine.dispatcher.idle_cpus) and any(
        stage.patience and stage.size < stage.most and stage.queued and server.lacks_threads(stage)
        for stage in server.stages
    )
