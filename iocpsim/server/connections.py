"""Which connection a request comes on, and what belongs to each: a copy of a pool, or a strand."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import count

import numpy as np

from iocpsim.kernel import Machine, Thread
from iocpsim.scenario import Slots

from .resource import Resource, ResourceUsage
from .stage import Stage
from .streams import whole_numbers
from .task import Connection, Request, Task

_LOTS = 2**40


def new_connections(random: np.random.Generator, numbers: Iterator[int]) -> Iterator[Connection]:
    lots = whole_numbers(lambda size: random.integers(_LOTS, size=size))
    return map(Connection, numbers, lots, strict=False)


def connected(
    requests: Iterator[Request], connections: int, random: np.random.Generator
) -> Iterator[Request]:
    """Each on one of so many connections, which are dealt to copies in turn; or on a new one."""
    numbers = whole_numbers(lambda size: random.random(size) * connections // 1)
    chosen = (
        (Connection(n, n) for n in numbers) if connections else new_connections(random, count())
    )
    for request in requests:
        request.connection = next(chosen)
        yield request


class Copies:
    """One pool of the scenario."""

    def __init__(self, stages: Sequence[Stage]) -> None:
        self.stages = stages
        self.post: Callable[[Task, int], None] = self._post if stages[1:] else stages[0].post

    def send(self, task: Task) -> Stage:
        """Note where that task is going."""
        stages = self.stages
        task.stage = stage = stages[len(stages) > 1 and task.connection.lot % len(stages)]
        return stage

    def _post(self, task: Task, now: int) -> None:
        self.send(task).post(task, now)


class PerConnection:
    """A resource for each connection. One exists only while it is in use."""

    def __init__(
        self, machine: Machine, name: str, spec: Slots, make: Callable[[], Resource]
    ) -> None:
        self.name, self.slots = name, spec.slots
        self._machine, self._fair, self._make = machine, spec.fair, make
        self._in_use: dict[Connection, Resource] = {}
        self._past = ResourceUsage(0, 0, 0, 0)

    @property
    def holders(self) -> Collection[Task]:
        return [*each.holders for each in self._in_use.values()]

    @property
    def waiters(self) -> Collection[Task]:
        return [*each.waiters for each in self._in_use.values()]

    def acquire(self, thread: Thread, blocks: bool, now: int) -> object:
        if (connection := thread.local.task.connection) not in self._in_use:
            self._in_use[connection] = self._make()
        return self._in_use[connection].acquire(thread, blocks, now)

    def free(self, thread: Thread, _: None, now: int) -> None:
        resource = self._in_use[connection := thread.local.task.connection]
        resource.free(thread, None, now)
        if not (resource.in_use or resource.waiters):
            self._past = _total(self._past, self._in_use.pop(connection).usage())

    def describe(self) -> None:
        self._machine.record("resource", detail=(self.name, self.slots, self._fair))
        self._machine.record("per_connection", detail=self.name)
        for resource in self._in_use.values():
            resource.describe_use()

    def usage(self) -> ResourceUsage:
        return _total(self._past, *(each.usage() for each in self._in_use.values()))


def _total(*parts: ResourceUsage) -> ResourceUsage:
    return ResourceUsage._make(map(sum, zip(*parts, strict=True)))
