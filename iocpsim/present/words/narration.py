"""A trace as steps, each with a sentence that says what happened and by which rule."""

from collections.abc import Iterator
from typing import NamedTuple

from iocpsim.kernel import UNLIMITED, Record, Trace
from iocpsim.present.scene import PortView, Scene, ThreadView
from iocpsim.scenario import format_time

from .wording import capitalized, deadlock, listed

_ABOUT_REQUESTS = {
    "finish": ("{name} finished {packet}", "Finishing"),
    "io_start": ("{packet} started async I/O", "I/O"),
    "io_end": ("the I/O of {packet} ended", "I/O"),
    "hand_over": ("{name} hands {packet} to the pool {0}", "Posting"),
    "fork": ("{packet} starts {0} in parallel", "Branches"),
    "branch_end": ("{name} finished {packet}, which another was waiting for", "Branches"),
    "reject": ("{packet} is rejected, by {0}", "Admission"),
    "give_up": ("a client gives up on {packet}{0}", "Giving up"),
    "want": ("{packet} must wait for {0}", "Resource"),
    "acquire": ("{packet} got a slot of {0}", "Resource"),
    "free": ("{packet} freed its slot of {0}", "Resource"),
}
# A step is a cause, with what led up to it and what followed from it at the same instant.
_PRELUDES = {
    *_ABOUT_REQUESTS.keys() - {"reject", "give_up"},
    "join",
    "leave",
    "grow",
    "adopt",
    "port",
    "pool",
    "move",
    "idle",
}
_PARTS_OF_A_DEQUEUE = {"release", "count", "take", "post"}
_CONSEQUENCES = {"count", "release", "run", "move", "drop", "abandon", "leave"}
_COUNT_CHANGES = dict.fromkeys(("block", "suspend", "exit", "leave"), "fell")
_COUNT_CHANGES |= dict.fromkeys(("wake", "resume", "timeout"), "rose")
_SIMPLE = {  # by kind of record: the clause, and the rule
    "wake": ("{name}'s wait ended", "Waking"),
    "resume": ("{name} was resumed", "Waking"),
    "suspend": ("{name} was suspended", "Suspension"),
    "block": ("{name} blocked on {detail}", "Blocking"),
    "exit": ("{name} exited", "Exit"),
    "timeout": ("{name}'s Get timed out", "Timeout"),
    "poll": ("{name} polled and got nothing, but still counts", "Timeout"),
    "abandon": ("{name}'s Get fails", "Closing"),
    "close": ("{port} was closed", "Closing"),
    "drop": ("with no handle left, its packets are dropped", "Closing"),
    "join": ("{name} joined {port}", "Association"),
    "preempt": ("{name} was preempted, and goes to the head of the ready queue", "Preemption"),
    "rotate": ("{name}'s turn ended, so it goes to the tail of the ready queue", "Quantum"),
    "decay": ("{name}'s boost decayed to priority {priority}", "Boost"),
    "grow": ("work waited with no thread parked, so the pool grew to {detail}", "Growth"),
    "note": ("{detail}", "Note"),
}
_WHY_THE_GOAL_MOVED = {
    "starvation": ("the gate thread saw no progress for {period}", "Starvation"),
    "task waits": ("the pool makes up for the workers that wait for tasks", "Task waits"),
    "hill climbing": ("hill climbing tries another number of workers", "Hill climbing"),
    "retirement": ("an idle worker retires", "Retirement"),
}
_WHY_NO_GROWTH = {
    "progress": "a worker started or finished an item in the last {period}",
    "cpu": "the CPUs are over 80% busy",
    "task waits": "the pool is already pacing new threads for task waits",
    "maximum": "the pool is at its maximum",
}
_QUEUES = {
    "global": "the global queue",
    "completions": "the completions, which go first",
    "local": "that thread's local queue",
}


class Moment(NamedTuple):
    time: int
    rule: str
    sentence: str
    threads: list[ThreadView]  # that took part


def steps(trace: Trace, scene: Scene, saturated: bool = False) -> Iterator[Moment]:
    """Advances `scene`, so that it shows the state after each step as that step is yielded."""
    records, start = trace.records, trace.opening
    while start < len(records) and _sets_up(records, start, trace.first.time):
        start += 1
    for record in records[:start]:
        scene.apply(record)
    yield Moment(trace.first.time, "Start", _opening(scene), [])
    teller = _Teller(scene, saturated)
    for record in records[start:]:
        if scene.is_a_signal(record):
            continue
        if teller.is_complete_before(record):
            yield teller.conclude()
            teller = _Teller(scene, saturated)
        scene.apply(record)
        teller.hear(record)
    if teller.clauses:
        yield teller.conclude()


def _sets_up(records: list[Record], index: int, start: int) -> bool:
    """Whether a record only makes a port, or a thread that starts parked."""
    kinds = [record.kind for record in records[max(0, index - 1) : index + 2]]
    kind = records[index].kind
    return records[index].time == start and (
        kind in ("port", "pool") or (kind in ("spawn", "adopt", "park") and "adopt" in kinds)
    )


def _opening(scene: Scene) -> str:
    ports = [
        f"the pool's goal lets {port.goal} work at once, and it has {len(port.parked):,} idle"
        if port.goal is not None
        else f"{port.name} lets {'any number of' if port.limit == UNLIMITED else port.limit} "
        f"thread{'s' * (port.limit > 1)} be active at once, and has {len(port.parked):,} parked"
        for port in scene.ports
    ]
    cpus = f"There {'is 1 CPU' if len(scene.cpus) == 1 else f'are {len(scene.cpus)} CPUs'}"
    return "; ".join([cpus, *ports]) + "."


def _gauge(port: PortView) -> str:
    return str(port.active) if port.limit == UNLIMITED else f"{port.active} of {port.limit}"


class _Teller:
    """Builds the sentence of one step."""

    def __init__(self, scene: Scene, saturated: bool) -> None:
        self.clauses: list[str] = []
        self._scene = scene
        self._saturated = saturated
        self._rule = ""
        self._cause: Record | None = None
        self._last: Record | None = None
        self._threads: dict[ThreadView, None] = {}
        self._carriers: list[str] = []  # names, which keep their case
        self._taker: ThreadView | None = None
        self._take_clause = (0, "")
        self._changes_count: tuple[int, str] | None = None  # which clause, and which way

    def is_complete_before(self, record: Record) -> bool:
        if self._last is None or not self.clauses:
            return False
        if record.time != self._last.time:
            return True
        if self._cause is None or record.kind in _CONSEQUENCES:
            return False
        dequeuing = self._taker is not None and self._last.kind in _PARTS_OF_A_DEQUEUE
        if record.kind == "take":
            return not (dequeuing and self._scene.threads[record.thread] is self._taker)
        if record.kind in ("post", "enqueue"):
            return not (self._saturated and self._last.kind in ("take", "dequeue"))
        if record.kind in ("spawn", "dequeue") and self._cause.kind in (
            "enqueue",
            "goal",
            "dequeue",
        ):
            return record.kind == self._cause.kind
        return record.kind != "adopt" and (record.kind, self._last.kind) != ("park", "adopt")

    def hear(self, record: Record) -> None:
        """The scene already shows this record."""
        thread = self._scene.threads.get(record.thread)
        port = None if record.port is None else self._scene.ports[record.port]
        if self._cause is None and record.kind not in _PRELUDES | _CONSEQUENCES:
            self._cause = record
        if record.kind in _SIMPLE:
            clause, rule = _SIMPLE[record.kind]
            names = {"name": thread and thread.name, "port": port and port.name}
            self._say(clause.format(detail=record.detail, priority=record.priority, **names), rule)
        elif thread:
            self._hear_of_thread(record, thread, port)
        elif port:
            self._hear_of_port(record, port)
        elif record.kind in _ABOUT_REQUESTS:
            self._hear_of_request(record)
        elif record.kind == "deadlock":
            self._say(f"deadlock: {deadlock(record.detail)}", "Deadlock")
        if record.kind in _COUNT_CHANGES and (record.kind != "leave" or not self._changes_count):
            self._changes_count = len(self.clauses) - 1, _COUNT_CHANGES[record.kind]
        if thread:
            self._threads[thread] = None
        self._last = record

    def _say(self, clause: str, rule: str = "") -> None:
        self.clauses.append(clause)
        self._rule = rule or self._rule

    def _hear_of_thread(self, record: Record, thread: ThreadView, port: PortView | None) -> None:
        after = self._last.kind if self._last else ""
        match record.kind:
            case "spawn":
                self._say(f"{thread.name} was created", self._rule or "Creation")
            case "run":
                self._say(f"{thread.name} goes on CPU {thread.cpu}")
            case "leave" if port and thread.state != "exited":
                self._say(f"{thread.name} left {port.name}", "Association")
            case "release" if port and port.goal is not None:
                self._say(f"{thread.name} is woken", self._rule or "Hand-off")
            case "dequeue":
                self._say(
                    f"{thread.name} takes {_packets(thread.packets)}", self._rule or "Dispatch"
                )
                self._taker = thread
            case "park" if port and port.goal is not None:
                why = (
                    f"more than the goal of {port.goal} were working"
                    if port.queue
                    else "no work waits"
                )
                if after != "adopt":
                    self._say(
                        f"{thread.name} goes idle, since {why}", "Goal" if port.queue else "Parking"
                    )
            case "release" if port:
                which = "last" if port.wake_order == "lifo" else "first"
                opening = f"{thread.name} parked {which} and takes {{}}"
                rules = {"post": "Hand-off", "spawn": self._rule}
                rule = rules.get(self._cause.kind if self._cause else "", "Replacement")
                self._begin_taking(
                    thread, f"{thread.name} takes {{}}" if after == "park" else opening, rule
                )
            case "take":
                if self._taker is not thread:
                    clause = f"{thread.name} called Get and takes {{}} at once, with no switch"
                    self._begin_taking(thread, clause, "Fast path")
                index, clause = self._take_clause
                before, _, behind = clause.rpartition("{}")
                self.clauses[index] = before + _packets(thread.packets) + behind
            case "park" if port and after != "adopt":
                if port.queue:
                    oldest = next(iter(port.queue))
                    why = f"though packet {oldest} waits, since the others fill the limit"
                    self._say(f"{thread.name} called Get and parks {why}", "Gate")
                else:
                    self._say(
                        f"{thread.name} called Get and parks, since the queue is empty", "Parking"
                    )

    def _begin_taking(self, thread: ThreadView, clause: str, rule: str) -> None:
        self._taker, self._take_clause = thread, (len(self.clauses), clause)
        self._say(clause, rule)

    def _hear_of_port(self, record: Record, port: PortView) -> None:
        after = self._last.kind if self._last else ""
        if record.kind == "post" and after != "take":
            continued = after in ("io_end", "acquire", "hand_over", "fork", "branch_end")
            continued = continued or hasattr(record.detail, "parent")  # a branch
            self._say(
                f"packet {self._scene.posted} {'is posted for it' if continued else 'arrived'}",
                "Queueing",
            )
        elif record.kind == "enqueue" and after != "dequeue":
            self._say(f"packet {self._scene.posted} joins {_QUEUES[record.detail[1]]}", "Queueing")
        elif record.kind == "goal":
            why, rule = _WHY_THE_GOAL_MOVED[record.detail[1]]
            why = why.format(period=format_time(port.period / 1e9))
            self._say(f"{why}, so the goal is now {port.goal}", rule)
        elif record.kind == "no_growth":
            why = _WHY_NO_GROWTH[record.detail].format(period=format_time(port.period / 1e9))
            self._say(f"work waits, but the gate thread adds no worker: {why}", "Goal")
        elif record.kind == "port":
            self._say(f"{port.name} was created", "Creation")
        elif (
            record.kind == "count" and self._changes_count and after != "join" and port.goal is None
        ):
            (index, change), self._changes_count = self._changes_count, None
            self.clauses[index] += f", so active {change} to {_gauge(port)}"
            if change == "rose" and port.active > port.limit:
                self._say("the limit is not checked on waking", "Overshoot")

    def _hear_of_request(self, record: Record) -> None:
        request, *details = record.detail
        thread, number = self._scene.carrier(request)
        clause, rule = _ABOUT_REQUESTS[record.kind]
        if record.kind == "give_up":
            details = [", and will try again" * details[0]]
        packet = f"packet {number}" if number else "a request"
        name = thread.name if thread else "a thread"
        self._carriers += [name] * bool(thread)
        self._say(clause.format(*details, name=name, packet=packet), rule)

    def conclude(self) -> Moment:
        assert self._last is not None
        cause = self._cause or self._last
        port = self._port_of(cause)
        if port and port.goal is not None:
            started = any(thread.state in ("ready", "running") for thread in self._threads)
            if cause.kind == "enqueue" and not started and port.working < port.goal:
                self._say("a worker has been woken already")
            elif cause.kind == "enqueue" and not started:
                counted = f"{port.working} are working or blocked"
                self._say(f"it waits, since {counted} and the goal is {port.goal}", "Goal")
        elif cause.kind in ("post", "block") and port and port.queue and not self._taker:
            waiting = "it" if cause.kind == "post" else f"packet {next(iter(port.queue))} still"
            if port.active >= port.limit:
                self._say(f"{waiting} waits, since active is {_gauge(port)}", "Gate")
            else:
                self._say(f"{waiting} waits, since no thread is parked")
        for thread in self._threads:
            if thread.state == "ready" and cause.kind not in ("preempt", "rotate"):
                self._say(f"{thread.name} waits for a CPU")
        first, *rest = self.clauses
        named = first.startswith((*(thread.name for thread in self._threads), *self._carriers))
        sentence = "; ".join([first if named else capitalized(first), *rest]) + "."
        return Moment(cause.time, self._rule, sentence, list(self._threads))

    def _port_of(self, record: Record) -> PortView | None:
        if record.port is not None:
            return self._scene.ports[record.port]
        thread = self._scene.threads.get(record.thread)
        return thread.port if thread else None


def _packets(numbers: list[int]) -> str:
    if len(numbers) > 3:
        return f"packets {numbers[0]} to {numbers[-1]}"
    return f"packet{'s' * (len(numbers) > 1)} {listed(list(map(str, numbers)))}"
