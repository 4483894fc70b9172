"""A step of a trace in one sentence: what happened, and by which rule."""

from typing import NamedTuple

from iocpsim.kernel import UNLIMITED, Record
from iocpsim.scenario import format_time
from iocpsim.scenario.model.interruptions import PAUSE
from iocpsim.server import IoTask, Request, Task
from iocpsim.trace.scene import Job, PortView, Scene, ThreadView
from iocpsim.trace.steps import Step

from .wording import capitalized, counted, deadlock, listed

_OF_A_THREAD = {  # by kind of record: the rule, and the clause
    "wake": ("Waking", "{name}'s wait ends"),
    "resume": ("Waking", "{name} is resumed"),
    "timeout": ("Timeout", "{name}'s Get times out"),
    "abandon": ("Closing", "{name}'s Get fails, since its port is closed"),
    "block": ("Blocking", "{name} blocks on {detail}"),
    "suspend": ("Suspension", "{name} is suspended"),
    "exit": ("Exit", "{name} exits"),
    "poll": ("Timeout", "{name} polls and gets nothing, but still counts"),
    "join": ("Association", "{name} joins {port}"),
    "leave": ("Association", "{name} leaves {port}"),
    "spawn": ("Creation", "{name} is created"),
    "decay": ("Boost", "{name}'s boost decays to priority {priority}"),
    "preempt": ("Preemption", "{name} is preempted, and goes to the head of the ready queue"),
    "rotate": ("Quantum", "{name}'s turn ends, so it goes to the tail of the ready queue"),
}
_WHY_THE_GOAL_MOVED = {
    "starvation": ("Starvation", "the gate thread saw no progress for {period}"),
    "task waits": ("Task waits", "the pool makes up for the workers that wait for tasks"),
    "hill climbing": ("Hill climbing", "hill climbing tries another number of workers"),
    "retirement": ("Retirement", "an idle worker retires"),
}
_WHY_NO_GROWTH = {
    "progress": "a worker started or finished an item in the last {period}",
    "cpu": "the CPUs are over 80% busy",
    "task waits": "the pool is already pacing new threads for task waits",
    "maximum": "the pool is at its maximum",
}


class Told(NamedTuple):
    rule: str
    sentence: str
    named: list[ThreadView | Job]


def name_of(job: Job) -> str:
    if not isinstance(job.task, Task):
        return f"packet {job.label}"
    if job.parent and isinstance(job.task, IoTask):
        return f"the completion for {name_of(job.parent)}"
    if job.is_a_chore and not job.parent:
        return f"background job {job.label}"
    return f"{'branch' if job.parent else 'retry' if job.is_a_retry else 'request'} {job.label}"


def opening(scene: Scene) -> Told:
    clauses = [f"there {'is' if len(scene.cpus) == 1 else 'are'} {counted(len(scene.cpus), 'CPU')}"]
    for port in scene.ports[:3]:
        lets = (
            f"its goal lets {port.goal:,} work"
            if port.goal
            else f"it lets {port.limit:,} be active"
        )
        limit = f", and {lets} at once" if port.goal or port.limit != UNLIMITED else ""
        whose = "the pool" if port.goal and len(scene.ports) == 1 else port.name
        clauses.append(f"{whose} has {counted(port.threads, 'thread')}{limit}")
    if scene.ports[3:]:
        clauses.append(f"there are {len(scene.ports):,} ports in all")
    return Told("Start", capitalized("; ".join(clauses)) + ".", [])


def tell(step: Step, scene: Scene, saturated: bool) -> Told:
    """Applies the step to the scene. The sentence is true of the state that this leaves."""
    return _Teller(step, scene, saturated).tell()


def gauge(port: PortView) -> str:
    return f"{port.active:,}" + f" of {port.limit:,}" * (port.limit != UNLIMITED)


class _Teller:
    def __init__(self, step: Step, scene: Scene, saturated: bool) -> None:
        self._scene, self._head, self._saturated = scene, step[0], saturated
        self._counts = [port.active for port in scene.ports]
        self._first: dict[str, Record] = {}  # by kind
        self._jobs: dict[str, list[Job]] = {}
        self._named: dict[ThreadView | Job, None] = {}
        for record in step:
            scene.apply(record)
            self._first.setdefault(record.kind, record)
            if scene.subject:
                self._jobs.setdefault(record.kind, []).append(scene.subject)

    def tell(self) -> Told:
        kind = self._head.kind
        rule, text = (
            self._of_a_thread(self._head)
            if kind in _OF_A_THREAD
            else self._of_a_job(self._jobs[kind][0])
            if kind in self._jobs and self._head.thread is None
            else self._of_the_rest(self._head)
        )
        taken = self._jobs.get("take", []) + self._jobs.get("dequeue", [])
        new = (x for x in taken if isinstance(x.task, Request) and not x.resumed)
        if self._saturated and (job := next(new, None)):
            text += f". {capitalized(self._name(job))} counts as arriving now"
        keeps_case = text.startswith(
            tuple(t.name for t in self._named if isinstance(t, ThreadView))
        )
        return Told(rule, f"{text if keeps_case else capitalized(text)}.", list(self._named))

    def _name(self, what: ThreadView | Job | None) -> str:
        if what is None:
            return "a thread"
        self._named[what] = None
        return name_of(what) if isinstance(what, Job) else what.name

    def _thread(self, kind: str) -> ThreadView:
        return self._scene.threads[self._first[kind].thread]

    def _port(self, kind: str) -> PortView:
        return self._scene.ports[self._first[kind].port or 0]

    def _taken(self) -> str:
        jobs = self._jobs["take"]
        if len(jobs) > 2:
            return f"{self._name(jobs[0])} and {len(jobs) - 1:,} more in one batch"
        return listed([self._name(job) for job in jobs])

    def _count(self) -> str:
        """What the step did to the active count, where a gate looks at that."""
        if "count" not in self._first or (port := self._port("count")).goal is not None:
            return ""
        way = "rises" if port.active > self._counts[port.number] else "falls"
        return f", so active {way} to {gauge(port)}"

    def _cpu(self, thread: ThreadView) -> str:
        if thread.state == "running":
            return f"; it runs on CPU {thread.cpu}"
        if thread.activity == "stopped":
            return f"; {thread.frozen[0]} keeps it from running"
        if thread.state != "ready" or not all(self._scene.cpus):
            return ""
        held = [name for job in thread.jobs[:1] for name in job.holds]
        return "; it waits for a CPU" + (f" while it holds {held[-1]}" if held else "")

    def _of_a_thread(self, record: Record) -> tuple[str, str]:
        thread, (rule, clause) = self._thread(record.kind), _OF_A_THREAD[record.kind]
        port = "" if record.port is None else self._port(record.kind).name
        text = clause.format(
            name=self._name(thread), port=port, detail=record.detail, priority=record.priority
        )
        if record.kind in ("preempt", "rotate"):
            successor = self._thread("run")
            return rule, f"{text}; {self._name(successor)} gets CPU {successor.cpu}"
        if record.kind == "block" and thread.jobs:
            text += f" with {self._name(thread.jobs[0])}"
        text += self._count()
        if rule in ("Waking", "Timeout") and self._count():
            counted_on = self._port("count")
            if counted_on.active > counted_on.limit:
                rule, text = "Overshoot", f"{text}: the limit is not checked on waking"
        return rule, text + self._cpu(thread) * (record.kind not in ("decay", "poll", "join"))

    def _of_a_job(self, job: Job) -> tuple[str, str]:
        kind, detail, name = self._head.kind, self._head.detail, self._name
        wait, begins = ("timer", "a timer") if job.on_a_timer else ("I/O", "async I/O")
        if kind in ("post", "enqueue"):
            return self._posted(job, f"{name(job)} {'is posted' if job.parent else 'arrives'} and")
        if kind == "io_end":
            whose = name(job.parent if job.parent and isinstance(job.task, IoTask) else job)
            return self._posted(job, f"the {wait} of {whose} ends, and its completion")
        if kind == "hand_over":
            return self._posted(
                job, f"{name(job.thread)} posts {name(job)} to {detail[1]}, where it"
            )
        if kind == "io_start" and job.parent and isinstance(job.task, IoTask):
            blocks = f", and {name(job.parent.thread)} blocks on that task{self._count()}"
            return "Blocking", f"{name(job.parent)} starts {begins}" + blocks * (
                "block" in self._first
            )
        if kind == "io_start":
            return capitalized(
                wait
            ), f"{name(job)} starts {begins}, which leaves {name(job.thread)} free"
        if kind == "fork":
            return "Branches", f"{name(job)} starts {counted(detail[1], 'branch', 'es')}"
        if kind == "branch_end":
            return self._joined(job)
        if kind in ("want", "acquire", "free"):
            return self._of_a_slot(job, detail[1])
        if kind == "reject":
            return "Admission", f"{name(job)} is rejected, by {detail[1]}"
        if kind == "expire":
            text = f"{name(job)} gives up its wait for {detail[1]}"
            return self._posted(job, f"{text}, and") if self._resumed() else ("Timeout", text)
        if kind == "abort":
            return "Timeout", f"{name(job.thread)} ends {name(job)}, since a wait timed out"
        if kind == "give_up":
            again = ", and will send it again" if detail[1] else ""
            left = "" if job.ended else "; the server does not know"
            return "Giving up", f"the client of {name(job)} gives up{again}{left}"
        after = format_time((self._head.time - job.task.arrived) / 1e9)
        gone = ", but its client has gone" * job.abandoned
        return "Finishing", f"{name(job.thread)} finishes {name(job)} after {after}{gone}"

    def _posted(self, job: Job, subject: str) -> tuple[str, str]:
        self._name(job)
        port = self._port("post" if "post" in self._first else "enqueue")
        if "release" in self._first:
            thread = self._thread("release")
            if port.goal is not None:
                return "Hand-off", f"{subject} is queued; {self._name(thread)} is woken for it"
            if job.thread is not thread or not job.carried:
                return (
                    "Hand-off",
                    f"{subject} is queued; {self._name(thread)} takes {self._taken()}",
                )
            to = f"{self._name(thread)}, {_place_in_the_stack(port)}"
            return "Hand-off", f"{subject} goes straight to {to}{self._cpu(thread)}"
        if port.goal is None and port.active >= port.limit:
            return "Gate", f"{subject} waits: the gate is shut, with active at {gauge(port)}"
        if port.goal is None:
            return "Queueing", f"{subject} waits: no thread is parked"
        if port.working < port.goal:
            return "Queueing", f"{subject} is queued, for the next worker that looks"
        working = f"{port.working:,} working or blocked, against a goal of {port.goal:,}"
        return "Goal", f"{subject} waits: the pool holds threads back, with {working}"

    def _resumed(self) -> Job | None:
        return next(iter(self._jobs.get("post") or self._jobs.get("enqueue") or ()), None)

    def _joined(self, job: Job) -> tuple[str, str]:
        text, left = f"{self._name(job.thread)} runs {self._name(job)}", self._head.detail[2]
        if job.parent and (job.parent.expired or job.parent.ended):
            return "Branches", f"{text}, though nothing waits for that any more"
        if isinstance(job.task, IoTask):
            return "Branches", f"{text}, which ends that wait"
        text = f"{self._name(job.thread)} finishes {self._name(job)}"
        if left:
            return "Branches", f"{text}; {self._name(job.parent)} waits for {left:,} more"
        text += f", the last of {self._name(job.parent)}"
        return self._posted(it, f"{text}, which") if (it := self._resumed()) else ("Branches", text)

    def _of_a_slot(self, job: Job, name: str) -> tuple[str, str]:
        resource, who = self._scene.resources[name], self._name(job)
        if self._head.kind == "acquire":
            return "Resource", f"{who} takes {'a slot of ' * (resource.slots > 1)}{name}"
        if self._head.kind == "free":
            if "rouse" in self._first:
                text = f"{who} frees {name} and wakes {self._name(self._jobs['rouse'][0])}, which"
                return "Resource", f"{text} must try again; a newcomer may take it first"
            if "acquire" not in self._first:
                return "Resource", f"{who} frees {name}"
            text = f"{who} passes {name} to {self._name(self._jobs['acquire'][0])}"
            if heir := self._resumed():
                return self._posted(heir, f"{text}, which")
            return "Resource", text + ", whose thread is yet to run" * (
                self._jobs["acquire"][0].thread not in self._scene.cpus
            )
        held = f"all {resource.slots:,} slots of {name} taken"
        if resource.slots == 1:
            held = f"{name} held by {self._name(resource.in_the_way_of(job))}"
        thread = self._name(job.thread)
        if "block" in self._first:
            return "Blocking", f"{who} finds {held}, and {thread} blocks{self._count()}"
        then = f"{thread} spins" if job.carried else f"awaits it, which leaves {thread} free"
        return "Resource", f"{who} finds {held}, and {then}"

    def _of_the_rest(self, record: Record) -> tuple[str, str]:
        kind, detail = record.kind, record.detail
        if kind == "note":
            return "Note", str(detail)
        if record.thread is not None:
            return self._of_dispatch(kind, self._thread(kind))
        created = (
            f": {self._name(self._thread('spawn'))} is created" if "spawn" in self._first else ""
        )
        if kind == "freeze":
            return "Freeze", f"{detail} stops every thread; the ready ones still count as active"
        if kind == "thaw":
            still = self._scene.frozen
            then = f"but {still[0]} still stops every thread" if still else "so threads run again"
            return "Freeze", f"{detail} {'is over' if detail == PAUSE else 'is renewed'}, {then}"
        if kind == "grow":
            return "Growth", f"work waited with no thread parked, so the pool grows{created}"
        if kind == "deadlock":
            shown = {
                name
                for names in detail["threads"].values()
                for name in names[: 3 + (len(names) == 4)]
            }
            self._named |= {t: None for t in self._scene.threads.values() if t.name in shown}
            return "Deadlock", deadlock(detail)
        if record.port is None:
            return "Note", f"{kind}: {detail}"
        port = self._port(kind)
        period = format_time(port.period / 1e9)
        if kind == "goal":
            rule, why = _WHY_THE_GOAL_MOVED[detail[1]]
            return rule, f"{why.format(period=period)}, so the goal is now {port.goal:,}{created}"
        if kind == "no_growth":
            why = _WHY_NO_GROWTH[detail].format(period=period)
            return "Goal", f"work waits, but the gate thread adds no worker: {why}"
        if kind == "port":
            return "Creation", f"{port.name} is created"
        if kind == "drop":
            return "Closing", f"{port.name} has no handle left, so its packets are dropped"
        return "Closing", f"{port.name} is closed" + ", with its packets" * ("drop" in self._first)

    def _of_dispatch(self, kind: str, thread: ThreadView) -> tuple[str, str]:
        name = self._name(thread)
        if kind == "run":
            job = f" with {self._name(thread.jobs[0])}" if thread.jobs else ""
            return "Dispatch", f"CPU {thread.cpu} is free, so {name} runs on it{job}"
        port = self._port(kind)
        if kind == "dequeue":
            return "Dispatch", f"{name} takes {self._name(self._jobs[kind][0])}"
        if kind == "take" and thread.state != "running":
            return "Batch", f"{name} also takes {self._taken()}"
        if kind == "take":
            return (
                "Fast path",
                f"{name} calls Get and takes {self._taken()} at once, with no switch",
            )
        if kind == "release" and port.goal is not None:
            return "Hand-off", f"{name} is woken to look for work{self._cpu(thread)}"
        if kind == "release":
            takes = f"{name}, {_place_in_the_stack(port)}, takes {self._taken()}"
            return "Replacement", f"the gate has room, so {takes}{self._cpu(thread)}"
        if port.goal is not None and port.queue:
            return "Goal", f"{name} goes idle though work waits, since the goal is {port.goal:,}"
        if port.goal is not None:
            return "Parking", f"{name} goes idle, since no work waits"
        if not port.queue:
            return "Parking", f"{name} calls Get and parks, since the queue is empty"
        waits = f"though {self._name(next(iter(port.queue)))} waits"
        return (
            "Gate",
            f"{name} calls Get and parks {waits}: not counting {name}, active is {gauge(port)}",
        )


def _place_in_the_stack(port: PortView) -> str:
    return f"the {'last' if port.wake_order == 'lifo' else 'first'} to park"
