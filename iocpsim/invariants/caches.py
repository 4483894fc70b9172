"""The shared cache's rule, checked against a trace."""

from .audit import LOSES_ITS_CPU, STOPS_BEING_RUNNABLE, Record, require


class CacheAudit:
    def __init__(self) -> None:
        self._whole = self._room = self._reload = self._refill = 0
        self._sets: list[int] = []  # by thread, the most recently used last
        self._running: set[int] = set()

    def apply(self, record: Record, opening: bool) -> None:
        thread, kind = record.thread, record.kind
        if kind == "cache":
            self._whole, self._room, sets, self._reload, self._refill = record.detail
            self._sets = list(sets)
        if thread is None:
            return
        leaves = thread in self._running and kind in STOPS_BEING_RUNNABLE | LOSES_ITS_CPU
        if leaves:
            self._running.remove(thread)
        elif kind == "run":
            self._running.add(thread)
        if opening or not self._room or not (leaves or kind in ("run", "spawn")):
            return
        if kind == "run":
            age = len(self._sets) - self._sets.index(thread)
            lost = min(max(0, (age - self._whole) / (self._room - self._whole)), 1)
            refill = record.detail[2] - round(self._reload * lost)
            require(0 <= refill <= self._refill, "just the displaced part of a set is reloaded")
        others = [each for each in self._sets if each != thread]
        self._sets = others if kind == "exit" else [*others, thread]

    def pass_time(self, start: int, end: int) -> None:
        """Only use moves a set."""

    def finish(self, start: int, end: int) -> None:
        """The time that reloads took is among the CPUs' totals."""
