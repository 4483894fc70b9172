"""Work for a pool's threads: tasks, and the requests that they serve."""

from collections.abc import Callable, Iterable, Iterator

from iocpsim.kernel import Call, Machine, Thread


class Task:
    """A script of calls, and the packet that asks a thread to carry on with it."""

    __slots__ = ("script",)

    script: Iterator[Call]

    def leave_thread(self) -> None:
        """Take the rest of the script from the thread that runs it, which finds it at an end."""
        self.script = iter(tuple(self.script))


class Request(Task):
    """The task that a client sent. They are numbered from 1."""

    __slots__ = ("arrived", "number")

    arrived: int  # -1 until then
    number: int


class Child(Task):
    """A task that another began, and waits for on the thread `waiter`."""

    __slots__ = ("parent", "waiter")

    def __init__(self, script: Iterable[Call], parent: Task, waiter: Thread) -> None:
        self.script, self.parent, self.waiter = iter(script), parent, waiter


def requests(scripts: Iterable[Iterable[Call]]) -> Iterator[Request]:
    for number, script in enumerate(scripts, 1):
        request = Request()  # an __init__ would cost as much as the whole of this loop
        request.script = iter(script)
        request.number = number
        request.arrived = -1
        yield request


class Ledger:
    """Where every request ends."""

    def __init__(self, machine: Machine, kinds: Iterable[str]) -> None:
        #: By kind, the latencies in ns of the requests that finished since they were last taken.
        self.latencies: dict[str, list[int]] = {kind: [] for kind in kinds}
        self.on_end: Callable[[int], None] | None = None
        self._dispatcher = machine.dispatcher
        self._taken = 0

    def finish(self, thread: Thread, latencies: list[int], now: int) -> None:
        """The last call of a request's script."""
        request = thread.local.task
        latencies.append(now - request.arrived)
        if self._dispatcher.log:
            self._dispatcher.log("finish", None, None, (request,))
        if self.on_end:
            self.on_end(now)

    @property
    def finished(self) -> int:
        return self._taken + sum(map(len, self.latencies.values()))

    def take_latencies(self, kind: str) -> list[int]:
        taken = self.latencies[kind].copy()
        self.latencies[kind].clear()
        self._taken += len(taken)
        return taken
