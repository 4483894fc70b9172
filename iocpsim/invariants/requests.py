"""A server's rules about requests, their I/O and resources, checked against a trace."""

from collections import defaultdict, deque

from .audit import Record, Trace, require


class RequestAudit:
    def __init__(self, trace: Trace) -> None:
        self._finished: set[int] = set()
        self._branches: dict[int, int] = {}
        self._io_due: dict[int, int] = {}
        self._slots: dict[str, int] = {}
        self._holders: defaultdict[str, list[object]] = defaultdict(list)
        self._waiters: defaultdict[str, deque[object]] = defaultdict(deque)

    def apply(self, record: Record, opening: bool) -> None:
        match record.kind, record.detail:
            case "io_start", (request, time):
                self._io_due[id(request)] = record.time + time
            case "io_end", (request,):
                due = self._io_due.pop(id(request), None)
                require(due == record.time, "I/O ends once, when it is due")
            case "fork", (task, branches, _):
                self._branches[id(task)] = branches
            case "branch_end", (_, parent, left) if id(parent) in self._branches:
                self._branches[id(parent)] -= 1
                require(self._branches[id(parent)] == left, "every branch ends once")
                if not left:
                    del self._branches[id(parent)]
            case "take" | "dequeue", task:
                require(id(task) not in self._branches, "a task goes on only after its last branch")
            case "finish" | "reject", (request, *_):
                require(id(request) not in self._branches, "a request outlasts its branches")
                require(id(request) not in self._finished, "an attempt ends once")
                require(id(request) not in self._io_due, "a request outlasts its I/O")
                self._finished.add(id(request))
            case "want" | "acquire" | "free", (request, name, slots, _):
                self._slots[name] = slots
                self._use(record.kind, request, name)

    def _use(self, kind: str, request: object, name: str) -> None:
        holders, waiters = self._holders[name], self._waiters[name]
        if kind == "want":
            waiters.append(request)
        elif kind == "acquire":
            require(not waiters or waiters.popleft() is request, "slots go to the oldest waiter")
            holders.append(request)
            require(len(holders) <= self._slots[name], "no more holders than slots")
        else:
            require(request in holders, "only a holder frees a slot")
            holders.remove(request)

    def pass_time(self, start: int, end: int) -> None:
        for name, slots in self._slots.items():
            require(
                not self._waiters[name] or len(self._holders[name]) == slots,
                "nothing waits beside a free slot",
            )

    def finish(self, start: int, end: int) -> None:
        self.pass_time(start, end)
        require(all(due >= end for due in self._io_due.values()), "no I/O is lost")
