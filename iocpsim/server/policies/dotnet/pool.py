"""The pool's own queues, and its workers. Its port only parks the idle ones, and gates nothing."""

from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np

from iocpsim.kernel import Machine, Program, s
from iocpsim.scenario import Pool
from iocpsim.server.stage import Stage, Worker
from iocpsim.server.task import Task

from .governor import Governor


class DotNetPool(Stage):
    # Python reads attributes more slowly once an object's dict has over 30.
    __slots__ = ("_completions", "_due", "_first_due", "_global", "_locals", "_queue_ns", "_queued")

    is_native = False

    def __init__(
        self, machine: Machine, pool: Pool, random: np.random.Generator, label: str
    ) -> None:
        super().__init__(machine, pool, random, label)
        self.patience = 20 * pool.grow_delay
        # Hill climbing sheds a spare thread every ten seconds or so, until it runs short again.
        self.memory = 90 * s * pool.hill_climbing
        self.on_dequeue = []
        self._governor = Governor(
            self.port, pool, random, self._create_thread, lambda: self.size, self.is_native
        )
        self._global: deque[Task] = deque()
        self._completions: deque[Task] = deque()
        self._locals: dict[Worker, deque[Task]] = {}  # only those with work in them
        self._timer_lists = 1 if self.is_native else pool.processors
        self._due: dict[int, deque[Task]] = {}  # in each list: the timers behind its first
        self._first_due: dict[Task, int] = {}  # with its list
        self._queued = self._queue_ns = 0
        self._dispatcher = machine.dispatcher
        self.post = self._enqueuer(self._global, "global")
        self.post_completion = self._enqueuer(self._completions, "completions")
        self.describe()

    @property
    def queued(self) -> int:
        return self._queued

    @property
    def queue_ns(self) -> int:
        return self._queue_ns + self._queued * self._machine.now

    @property
    def has_a_free_thread(self) -> bool:
        return False  # work waits only while the goal keeps idle threads from it

    @property
    def occupancy(self) -> float:
        return self._governor.working / self._governor.goal

    @property
    def goal_ns(self) -> int:
        return self._governor.goal_ns

    def describe(self) -> None:
        pool, record = self._pool, partial(self._machine.record, thread=None, port=self.port)
        record("pool", detail=(self._governor.goal, pool.least, pool.most, pool.grow_delay))
        queues = [
            ("completions", 0, self._completions),
            ("global", 0, self._global),
            *(("timers", 0, due) for due in self._due.values()),
        ]
        for name, owner, tasks in [
            *queues,
            *(("local", w.thread.number, q) for w, q in self._locals.items()),
        ]:
            for task in tasks:
                record("enqueue", detail=(task, name, owner))

    def post_from(self, worker: Worker, task: Task, now: int) -> None:
        if worker.stage is self and not self.is_native:
            queue = self._locals.setdefault(worker, deque())
            self._enqueuer(queue, "local", worker.thread.number)(task, now)
        else:
            self.post(task, now)

    def post_timer(self, cpu: int, task: Task, now: int) -> None:
        """A list is one urgent item. Its worker runs the first timer, and queues the others."""
        if (number := cpu % self._timer_lists) in self._due:
            self._enqueuer(self._due[number], "timers")(task, now)
        else:
            self._due[number], self._first_due[task] = deque(), number
            self.post_completion(task, now)

    def task_wait_begins(self, worker: Worker, now: int) -> None:
        if self._pool.cooperative_blocking:
            self._give_up_local_work(worker, self._completions, "completions")
            self._governor.task_waits(+1, now)

    def task_wait_ends(self, now: int) -> None:
        if self._pool.cooperative_blocking:
            self._governor.task_waits(-1, now)

    def _enqueuer(
        self, queue: deque[Task], name: str, owner: int = 0
    ) -> Callable[[Task, int], None]:
        governor, dispatcher = self._governor, self._dispatcher

        def enqueue(task: Task, now: int) -> None:
            queue.append(task)
            self._queued += 1
            self._queue_ns -= now
            if dispatcher.log:
                dispatcher.log("enqueue", None, self.port, (task, name, owner))
            if not governor.requested:
                governor.release(now, True)

        return self._locked(enqueue)

    def _create_thread(self) -> None:
        self.created += 1
        self._spawn(self._pool.create_cost)

    def _work(self, worker: Worker, create_cost: int) -> Program:
        governor, clock, cost = self._governor, self._machine.clock, self._pool.port.dequeue_cost
        get = self.port.get(self._pool.idle_timeout)
        yield get
        yield create_cost
        thread, dispatcher, lock = worker.thread, self._dispatcher, self.lock
        while True:
            thread.packets -= 1  # a signal is no work
            may_go_on = True
            while may_go_on and governor.requested:
                governor.progress_at = now = clock()
                task = self._take(worker, now) if self._queued else None
                governor.requested = False
                if task:  # it may block, so it asks for another worker without looking
                    governor.release(now, True)
                while task:
                    worker.task = task
                    if lock:
                        yield from lock.dequeue()
                    if cost:
                        yield cost
                    yield from task.script
                    may_go_on = governor.completed(now := clock())
                    task = self._take(worker, now) if may_go_on and self._queued else None
            governor.working -= 1
            worker.rest()
            if dispatcher.log:
                dispatcher.log("idle", thread, self.port, None)
            if self._locals:
                self._give_up_local_work(worker, self._global, "global")
            while not (yield get):
                yield 0
                if self.size > governor.working:  # or a signal is on its way to it
                    self._resize(-1)
                    governor.retired(clock())
                    return
            yield 0

    def _take(self, worker: Worker, now: int) -> Task:
        task = self._pick(worker) if self._locals else (self._completions or self._global).popleft()
        self._queued -= 1
        self._queue_ns += now
        worker.thread.packets += 1
        if self._dispatcher.log:
            self._dispatcher.log("dequeue", worker.thread, self.port, task)
        if self._first_due and task in self._first_due:
            for later in self._due.pop(self._first_due.pop(task)):
                self._global.append(later)
                self._machine.record("fire", worker.thread, self.port, later)
        if self.on_dequeue:
            for observer in self.on_dequeue:
                observer(task, now)
        return task

    def _pick(self, worker: Worker) -> Task:
        """Its own newest; a completion; the oldest from outside; or else another's oldest."""
        own = worker in self._locals
        if not own and (queue := self._completions or self._global):
            return queue.popleft()
        owner = worker if own else next(iter(self._locals))
        queue = self._locals[owner]
        task = queue.pop() if own else queue.popleft()
        if not queue:
            del self._locals[owner]
        return task

    def _give_up_local_work(self, worker: Worker, queue: deque[Task], name: str) -> None:
        for task in reversed(self._locals.pop(worker, ())):
            queue.append(task)
            self._machine.record("move", worker.thread, self.port, (task, name))
