"""A server's rules about requests and their I/O, checked against a trace."""

from .audit import Record, require


class RequestAudit:
    def __init__(self) -> None:
        self._finished: set[int] = set()
        self._branches: dict[int, int] = {}
        self._io_due: dict[int, int] = {}

    def apply(self, record: Record, opening: bool) -> None:
        match record.kind, record.detail:
            case "io_start", (request, time, *_):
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
            case "expire", (task, _):
                self._branches.pop(id(task), None)
            case "take" | "dequeue", task:
                require(id(task) not in self._branches, "a task goes on only after its last branch")
            case "finish" | "reject" | "abort", (request, *_):
                require(id(request) not in self._branches, "a request outlasts its branches")
                require(id(request) not in self._finished, "an attempt ends once")
                require(id(request) not in self._io_due, "a request outlasts its I/O")
                self._finished.add(id(request))

    def pass_time(self, start: int, end: int) -> None:
        """These rules are all about events."""

    def finish(self, start: int, end: int) -> None:
        require(all(due >= end for due in self._io_due.values()), "no I/O is lost")
