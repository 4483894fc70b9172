"""A stage: a port, and the threads that serve it. Each policy is a subclass, with its own loop."""

from collections import deque
from collections.abc import Callable
from itertools import count

import numpy as np

from iocpsim.kernel import Machine, Port, Program, Thread
from iocpsim.scenario import Pool
from iocpsim.scenario.model.capacities import POOL, of_pool

from .port_lock import PortLock
from .task import Task


class Worker:
    """What a pool thread keeps in `thread.local`, where the calls of a script find it.

    The kernel is the task runner: a loop sets `task`, and yields from that task's script.
    """

    __slots__ = ("batch", "stage", "task", "thread")

    task: Task  # None, unset or stale while it has none
    thread: Thread

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.batch: deque[Task] | None = None  # dequeued, and yet to be run

    def holding(self) -> list[Task]:
        """What it has dequeued and not finished with. Ask between instants."""
        given = self.thread.result  # to a thread that was released, and is yet to run
        if isinstance(given, Task | list):
            return given if isinstance(given, list) else [given]
        task = getattr(self, "task", None)
        return [task, *(self.batch or ())] if task and self.thread.state != "parked" else []

    def rest(self) -> None:
        """It is awake, with no task."""
        self.task = None  # type: ignore[assignment]


class Stage:
    """`label` names its port and its threads, and `name` the pool that it is a part of."""

    unnamed = ""  # what to call its port if it has no label

    def __init__(
        self, machine: Machine, pool: Pool, random: np.random.Generator, label: str
    ) -> None:
        self.name, self.label = pool.name, label
        self.capacity = of_pool(POOL, pool.name)  # what runs short when its threads do
        self.port = Port(
            machine, pool.port.concurrency, pool.port.wake_order, label or self.unnamed
        )
        self.lock = PortLock(pool.port.lock_time, machine.clock) if pool.port.lock_time else None
        #: Work from outside the pool, and that whose I/O has ended. A port queues them alike.
        self.post: Callable[[Task, int], None] = self._locked(self.port.deliver)
        self.post_completion: Callable[[Task, int], None] = self.post
        #: Where its threads' new work goes, and their I/O. Only .NET Framework keeps them apart.
        self.for_work = self.for_io = self
        self.on_dequeue = self.port.on_dequeue
        self.most = pool.most
        self.size = self.peak = 0
        self.created = 0  # during the run
        self.hoarded_ns = 0  # waited by tasks in a batch, behind the one being run
        #: How long it must go without growing, to be taken for settled.
        self.patience = 0
        #: How long it takes to forget its size, if that wanders even once it has settled.
        self.memory = 0
        self._machine, self._pool = machine, pool
        self._thread_ns, self._numbers = 0, count(1)

    @property
    def queued(self) -> int:
        return len(self.port.queue)

    @property
    def queue_ns(self) -> int:
        return self.port.queue_ns

    @property
    def has_a_free_thread(self) -> bool:
        return bool(self.port.parked)

    @property
    def is_about_to_grow(self) -> bool:
        """Whether it is sure to, unless the work that waits for a thread gets one."""
        return False

    @property
    def occupancy(self) -> float:
        """The share that is taken of the threads that it has, or could have at once."""
        room = self.size if self._pool.grows_slowly else self.most
        return (self.size - len(self.port.parked)) / room

    @property
    def thread_ns(self) -> int:
        """Its size, summed over time."""
        return self._thread_ns + self.size * self._machine.now

    @property
    def goal_ns(self) -> int | None:
        """For a pool that aims at a number of workers, that number summed over time."""
        return None

    def describe(self) -> None:
        """Record what the kernel cannot know of its state, for a trace that starts now."""

    def post_from(self, worker: Worker, task: Task, now: int) -> None:
        """Work that a pool thread has made ready."""
        self.post(task, now)

    def post_timer(self, cpu: int, task: Task, now: int) -> None:
        """A timer that was set on that CPU is due."""
        self.post(task, now)

    def task_wait_begins(self, worker: Worker, now: int) -> None:
        """One of its threads is about to block until a task ends."""

    def task_wait_ends(self, now: int) -> None:
        """That thread has been woken."""

    def _work(self, worker: Worker, create_cost: int) -> Program:
        """The life of one thread. It must first call Get, and compute first after any wait."""
        raise NotImplementedError

    def _locked(self, post: Callable[[Task, int], None]) -> Callable[[Task, int], None]:
        return self.lock.around(post) if self.lock else post

    def _resize(self, change: int) -> None:
        self.size += change
        self.peak = max(self.peak, self.size)
        self._thread_ns -= change * self._machine.now

    def _spawn(self, create_cost: int = 0) -> None:
        self._resize(+1)
        worker = Worker(self)
        is_named = self.label and self._pool.copies == 1  # a copy's name would not fit on a CPU
        name = f"{self.label} {next(self._numbers)}" if is_named else ""
        program = self._work(worker, create_cost)
        worker.thread = self._machine.spawn(program, name, parked=True, computes_first=True)
        worker.thread.local = worker
