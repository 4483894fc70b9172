"""The state that a trace's records describe, one record at a time. It decides nothing."""

from collections import Counter, OrderedDict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from iocpsim.kernel import Record
from iocpsim.server import Child, Chore, IoTask, Request, Task

_STATE_AFTER = {
    **dict.fromkeys(("spawn", "release", "wake", "resume", "timeout", "abandon"), "ready"),
    **dict.fromkeys(("preempt", "rotate", "stop"), "ready"),
    "run": "running",
    "block": "blocked",
    "suspend": "suspended",
    "park": "parked",
    "exit": "exited",
}
_ENDINGS = ("finish", "reject", "abort", "branch_end")
_ABOUT_A_TASK = {*_ENDINGS, "io_start", "io_end", "hand_over", "fork", "give_up", "under_way"}
_ABOUT_A_TASK |= {"want", "acquire", "free", "rouse", "expire"}


@dataclass(slots=True, eq=False)
class Job:
    """A request under one number from start to end, a branch of one, or a program's packet."""

    label: str
    task: Any
    parent: Job | None = None
    queued_at: PortView | None = None
    thread: ThreadView | None = None  # that has it, or had it last
    carried: bool = False
    in_io: bool = False
    on_a_timer: bool = False  # in place of that I/O, or of its last
    wants: str = ""  # a resource
    turn: int = 0  # which puts those who have wanted a slot in the order of their asking
    holds: tuple[str, ...] = ()
    children: dict[Job, None] = field(default_factory=dict)  # that have yet to end
    resumed: bool = False  # so that its packet is a completion, not a new request
    is_urgent: bool = False  # so that it goes before others in its queue
    abandoned: bool = False  # by its client
    expired: bool = False  # a wait of it has timed out
    ended: str = ""  # the kind of record that ended it
    request: str = field(init=False)  # the label that it shares with its branches and its retries

    def __post_init__(self) -> None:
        root = self.root
        self.request = str(root.task.number) if root.is_a_retry else root.label

    @property
    def root(self) -> Job:
        return self.parent.root if self.parent else self

    @property
    def family(self) -> Iterator[Job]:
        yield self
        for child in self.children:
            yield from child.family

    @property
    def is_a_completion(self) -> bool:
        return (
            not self.in_io
            if isinstance(self.task, IoTask)
            else bool(self.resumed and self.queued_at)
        )

    @property
    def connection(self) -> int:
        return int(self.task.connection.number) if hasattr(self.task, "connection") else 0

    @property
    def is_a_chore(self) -> bool:
        return isinstance(self.root.task, Chore)

    @property
    def is_a_retry(self) -> bool:
        return isinstance(self.task, Request) and hasattr(self.task, "retry")


@dataclass(slots=True, eq=False)
class ThreadView:
    number: int
    name: str
    frozen: list[str]  # the scene's own list
    state: str = "exited"
    priority: int = 0
    reason: str = ""
    cpu: int = 0
    switch_ends: int = 0
    port: PortView | None = None
    jobs: list[Job] = field(default_factory=list)  # dequeued, and not yet finished with

    @property
    def activity(self) -> str:
        """Its state; but it spins if it runs while its job wants a slot, and a freeze stops it."""
        if self.frozen and self.state == "ready":
            return "stopped"
        spins = self.state == "running" and self.jobs and self.jobs[0].wants
        return "spinning" if spins else self.state


@dataclass(slots=True, eq=False)
class PortView:
    number: int
    name: str
    limit: int
    wake_order: str
    frozen: list[str]  # the scene's own list
    active: int = 0
    goal: int | None = None  # of a pool with queues of its own, whose port only parks its threads
    threads: int = 0
    period: int = 0  # of that pool's starvation check
    has_urgent_work: bool = False  # that its pool has put before the rest
    queue: OrderedDict[Job, None] = field(default_factory=OrderedDict)
    parked: dict[ThreadView, None] = field(default_factory=dict)  # the bottom of the stack first

    @property
    def short_name(self) -> str:
        return self.name.removeprefix("the ").removesuffix(" pool")

    @property
    def working(self) -> int:
        return self.threads - len(self.parked)


@dataclass(slots=True)
class ResourceView:
    slots: int
    in_use: int = 0
    holders: dict[Job, None] = field(default_factory=dict)
    per_connection: bool = False  # so that these are totals, and `slots` is that of each

    def in_the_way_of(self, job: Job) -> Job:
        return next(
            x for x in self.holders if not self.per_connection or x.connection == job.connection
        )


class Scene:
    """`changed_threads` and `changed_jobs` gather until whoever follows the scene clears them."""

    def __init__(self, cpus: int) -> None:
        self.threads: dict[int | None, ThreadView] = {}
        self.ports: list[PortView] = []
        self.cpus: list[ThreadView | None] = [None] * cpus
        self.ready: dict[ThreadView, None] = {}
        self.resources: dict[str, ResourceView] = {}
        self.frozen: list[str] = []  # what stops every thread
        self.endings: Counter[str] = Counter()
        self.last_ended: deque[Job] = deque(maxlen=8)
        self.changed_threads: dict[ThreadView, None] = {}
        self.changed_jobs: dict[Job, None] = {}
        self.subject: Job | None = None  # of the last record
        self._jobs: dict[Task, Job] = {}
        self._packets = self._turns = 0
        self._taking: ThreadView | None = None  # the thread in the middle of a batch

    def apply(self, record: Record) -> None:
        _, kind, number, priority, port, detail = record
        self.subject = None
        if kind == "count":
            self.ports[port or 0].active = detail
            return
        if kind == "spawn":
            self.threads[number] = ThreadView(number or 0, detail, self.frozen)
        if number is not None:
            thread = self.threads[number]
            thread.priority = priority or 0
            if kind in _STATE_AFTER:
                self._move(record, thread, _STATE_AFTER[kind])
            else:
                self._apply_to_thread(record, thread)
            self._change(thread)
        elif kind in _ABOUT_A_TASK:
            self._apply_to_job(kind, self._job(detail[0]), detail)
        else:
            self._apply_to_machine(record)
        self._taking = self.threads[number] if kind == "take" else None

    def forget(self, job: Job) -> None:
        self._jobs.pop(job.task, None)

    def _job(self, task: object) -> Job:
        """The job that a record is about. Any object but a task is a new packet each time."""
        if not isinstance(task, Task):
            self._packets += 1
            job = Job(str(self._packets), task)
        elif task in self._jobs:
            job = self._jobs[task]
        elif isinstance(task, Child):
            parent = self._job(task.parent)
            label = parent.label + f".{task.number}" * (not isinstance(task, IoTask))
            job = self._jobs[task] = Job(label, task, parent)
            parent.children[job] = None
        else:
            assert isinstance(task, Request | Chore)
            job = self._jobs[task] = Job(task.label, task)
        self.subject = job
        self.changed_jobs[job] = None
        if job.parent:
            self.changed_jobs[job.parent] = None
        return job

    def _change(self, thread: ThreadView) -> None:
        self.changed_threads[thread] = None
        for job in thread.jobs:
            self.changed_jobs[job] = None

    def _apply_to_thread(self, record: Record, thread: ThreadView) -> None:
        kind = record.kind
        if kind in ("take", "dequeue", "carry"):
            if isinstance(record.detail, Task):
                job = self._job(record.detail)
            else:  # a program's thread has done with its packets when it calls Get again
                job = self.subject = next(iter(self.ports[record.port or 0].queue))
                if self._taking is not thread:
                    self._put_down(thread)
            if job.queued_at:
                del job.queued_at.queue[job]
            job.queued_at, job.thread, job.carried = None, thread, True
            thread.jobs.append(job)
        elif kind in ("join", "adopt"):
            thread.port = self.ports[record.port or 0]
            thread.port.threads += 1
        elif kind == "leave":
            self.ports[record.port or 0].threads -= 1
            thread.port = None
        elif kind == "poll":
            self._put_down(thread)

    def _put_down(self, thread: ThreadView) -> None:
        for job in thread.jobs:
            job.carried, job.ended = False, "done"
            self.changed_jobs[job] = None
        thread.jobs = []

    def _move(self, record: Record, thread: ThreadView, state: str) -> None:
        if thread.state == "running":
            self.cpus[thread.cpu] = None
        elif thread.state == "parked" and thread.port:
            del thread.port.parked[thread]
        self.ready.pop(thread, None)
        thread.state = state
        if state == "running":
            thread.cpu, switch_ns, refill_ns = record.detail
            thread.switch_ends = record.time + switch_ns + refill_ns
            self.cpus[thread.cpu] = thread
        elif state == "ready":
            self.ready[thread] = None
            if record.kind in ("preempt", "stop"):
                self.ready = {thread: None} | self.ready
        elif state in ("blocked", "suspended"):
            thread.reason = record.detail or "a resume"
        else:
            self._put_down(thread)
            if state == "parked" and thread.port:
                thread.port.parked[thread] = None

    def _apply_to_job(self, kind: str, job: Job, detail: tuple[Any, ...]) -> None:
        if job.carried and job.thread:
            self._change(job.thread)
            keeps_thread = kind in ("acquire", "free", "rouse", "expire", "give_up", "under_way")
            if not (keeps_thread or (kind in ("fork", "want") and detail[-1])):
                job.thread.jobs.remove(job)
                job.carried, job.resumed = False, kind not in _ENDINGS
        if kind in _ENDINGS:
            job.ended = kind
            if job.parent:
                job.parent.children.pop(job, None)
            else:
                self.endings[kind] += not job.is_a_chore
                self.last_ended.appendleft(job)
        elif kind in ("io_start", "io_end"):
            job.in_io = kind == "io_start"
            job.on_a_timer = any(detail[2:]) if job.in_io else job.on_a_timer
        elif kind == "under_way":
            job.resumed = True
        elif kind == "give_up":
            job.abandoned = True
            self.changed_jobs |= dict.fromkeys(job.family)
        elif kind == "expire":
            job.wants, job.expired = "", True
        elif kind == "want":
            self._turns += 1
            job.wants, job.turn = detail[1], self._turns
        elif kind in ("acquire", "free"):
            self._use_a_slot(job, detail[1], kind == "acquire")

    def _use_a_slot(self, job: Job, name: str, acquires: bool) -> None:
        resource = self.resources[name]
        resource.in_use += 1 if acquires else -1
        holds = [*job.holds, name] if acquires else list(job.holds)
        if not acquires:
            holds.remove(name)
        job.holds, job.wants = tuple(holds), job.wants * (job.wants != name)
        if name in job.holds:
            resource.holders[job] = None
        else:
            del resource.holders[job]

    def _apply_to_machine(self, record: Record) -> None:
        number = record.port or 0
        match record.kind, record.detail:
            case ("post", task) | ("enqueue", (task, *_)):
                job = self._job(task)
                job.is_urgent = record.kind == "enqueue" and record.detail[1] == "completions"
                job.queued_at = self.ports[number]
                job.queued_at.has_urgent_work |= job.is_urgent
                job.queued_at.queue[job] = None
            case "port", (name, limit, wake_order):
                self.ports.append(PortView(number, name, limit, wake_order, self.frozen))
            case "pool", (goal, _, _, period):
                self.ports[number].goal, self.ports[number].period = goal, period
            case "goal", (goal, _):
                self.ports[number].goal = goal
            case "resource", (name, slots, _):
                self.resources[name] = ResourceView(slots)
            case ("freeze" | "thaw") as kind, cause:
                (self.frozen.append if kind == "freeze" else self.frozen.remove)(cause)
                for thread in self.ready:
                    self._change(thread)
                for port in self.ports:
                    self.changed_jobs |= port.queue
            case "per_connection", name:
                self.resources[name].per_connection = True
            case "drop", _:
                for job in self.ports[number].queue:
                    job.queued_at, job.ended = None, "drop"
                    self.changed_jobs[job] = None
                self.ports[number].queue.clear()
