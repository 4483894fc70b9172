"""Work for a pool's threads: tasks, and the requests that they serve."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from iocpsim.kernel import Call, Machine, Thread


class Connection(NamedTuple):
    number: int  # from 0; a background job's is below that
    lot: int  # which decides its copy of each pool


class Task:
    """A script of calls, and the packet that asks a thread to carry on with it."""

    __slots__ = ("connection", "failed", "resumed", "script", "stage")

    script: Iterator[Call]
    stage: object  # that it was last sent to; unset while that is the first
    resumed: bool  # unset until it first leaves a thread
    connection: Connection  # unset unless the model tells connections apart
    failed: bool  # unset unless a wait has timed out, and ended it

    def leave_thread(self) -> None:
        """Take the rest of the script from the thread that runs it, which finds it at an end."""
        self.script, self.resumed = iter(tuple(self.script)), True

    def lineage(self) -> list[Task]:
        """Itself, and those that it is a branch of."""
        return [self]


class Request(Task):
    """An attempt that a client sent. They are numbered from 1, and a retry keeps the number."""

    __slots__ = ("arrived", "number", "retry")

    arrived: int  # -1 until then
    number: int
    retry: int  # unset in a first attempt

    @property
    def label(self) -> str:
        return f"{self.number}r{self.retry}" if hasattr(self, "retry") else str(self.number)


class Chore(Task):
    """One run of a background job."""

    __slots__ = ("arrived", "name", "number")

    def __init__(self, script: Iterable[Call], name: str, number: int, arrived: int) -> None:
        self.script, self.name, self.number, self.arrived = iter(script), name, number, arrived

    @property
    def label(self) -> str:
        return f"{self.name} {self.number}"


class Child(Task):
    """A task that another began, and waits for."""

    __slots__ = ("number", "parent")

    def __init__(self, script: Iterable[Call], parent: Task, stage: object, number: int) -> None:
        self.script, self.parent, self.stage = iter(script), parent, stage
        self.number = number  # among those that began with it
        if connection := getattr(parent, "connection", None):
            self.connection = connection

    def lineage(self) -> list[Task]:
        return [self, *self.parent.lineage()]


class IoTask(Child):
    """The packet of an I/O that a thread is blocked on. Its only work is to wake that thread."""

    __slots__ = ()


def requests(scripts: Iterable[Iterable[Call]]) -> Iterator[Request]:
    for number, script in enumerate(scripts, 1):
        request = Request()  # an __init__ would cost as much as the whole of this loop
        request.script = iter(script)
        request.number = number
        request.arrived = -1
        yield request


class Ledger:
    """Where every attempt ends: finished, rejected, or aborted by the timeout of a step."""

    def __init__(self, machine: Machine, kinds: Iterable[str]) -> None:
        #: By kind, the latencies in ns of the requests that finished since they were last taken.
        self.latencies: dict[str, list[int]] = {kind: [] for kind in kinds}
        self.on_end: Callable[[Request, int, bool], None] | None = None  # told if it finished
        self.rejected = self.rejected_ns = 0  # and how long they had waited
        self.aborted = 0
        self.chores = Counter[str]()  # that have finished
        #: The number of the last request of a timed warm-up, and their part of each count.
        self.last_early: float = 0
        self.early = Counter[str]()
        self._dispatcher = machine.dispatcher
        self._taken = 0

    def finish(self, thread: Thread, latencies: list[int], now: int) -> None:
        """The last call of a request's script."""
        request = thread.local.task
        latencies.append(now - request.arrived)
        if self._dispatcher.log:
            self._dispatcher.log("finish", None, None, (request,))
        if self.on_end:
            self.on_end(request, now, True)

    def finish_chore(self, thread: Thread, _: None, now: int) -> None:
        self.chores[(chore := thread.local.task).name] += 1
        if self._dispatcher.log:
            self._dispatcher.log("finish", None, None, (chore,))

    def reject(self, request: Request, limit: str, now: int) -> None:
        self.rejected += 1
        self.rejected_ns += now - request.arrived
        if self._dispatcher.log:
            self._dispatcher.log("reject", None, None, (request, limit))
        if self.on_end:
            self.on_end(request, now, False)

    def abort(self, request: Request, now: int) -> None:
        self.aborted += 1
        if self.on_end:
            self.on_end(request, now, False)

    @property
    def finished(self) -> int:
        return self._taken + sum(map(len, self.latencies.values()))

    def take_latencies(self, kind: str) -> list[int]:
        taken = self.latencies[kind].copy()
        self.latencies[kind].clear()
        self._taken += len(taken)
        return taken
