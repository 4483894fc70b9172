"""The rules of locks and other resources, checked against a trace."""

from dataclasses import dataclass, field
from typing import Any

from .audit import Record, require


@dataclass
class _Resource:
    slots: int
    fair: bool
    holders: list[object] = field(default_factory=list)
    waiters: dict[object, None] = field(default_factory=dict)  # the oldest first
    roused: set[object] = field(default_factory=set)  # to try again
    spinning: set[object] = field(default_factory=set)


class ResourceAudit:
    def __init__(self) -> None:
        self._specs: dict[str, tuple[int, bool]] = {}
        self._per_connection: set[str] = set()
        self._resources: dict[tuple[str, object], _Resource] = {}
        self._spins: dict[int | None, tuple[_Resource, object]] = {}  # by thread

    def apply(self, record: Record, opening: bool) -> None:
        match record.kind, record.detail:
            case "resource", (name, slots, fair):
                self._specs[name] = slots, fair
            case "per_connection", name:
                self._per_connection.add(name)
            case "want" | "acquire" | "free" | "rouse", (task, name, *_):
                self._use(record.kind, task, self._of(task, name), opening)
            case "expire", (task, name) if name in self._specs:
                self._of(task, name).waiters.pop(task, None)
            case "finish" | "abort", (task,):
                held = any(task in each.holders for each in self._resources.values())
                require(not held, "an attempt frees what it holds before it ends")
            case "spin", (task, name, _):
                self._spins[record.thread] = self._of(task, name), task
                self._of(task, name).spinning.add(task)
            case "spun", _:
                resource, task = self._spins.pop(record.thread)
                resource.spinning.remove(task)

    def _of(self, task: Any, name: str) -> _Resource:
        key = name, task.connection if name in self._per_connection else None
        return self._resources.setdefault(key, _Resource(*self._specs[name]))

    def _use(self, kind: str, task: object, resource: _Resource, opening: bool) -> None:
        holders, waiters = resource.holders, resource.waiters
        resource.roused.discard(task)
        if kind == "want":
            require(opening or len(holders) == resource.slots, "a free slot is taken at once")
            waiters[task] = None
        elif kind == "rouse":
            require(task in waiters and not resource.fair, "only an unfair lock rouses a waiter")
            resource.roused.add(task)
        elif kind == "acquire":
            oldest = next(iter(waiters), task)
            require(oldest is task or not resource.fair, "slots go to the oldest waiter")
            waiters.pop(task, None)
            holders.append(task)
            require(len(holders) <= resource.slots, "no more holders than slots")
        else:
            require(task in holders, "only a holder frees a slot")
            holders.remove(task)

    def pass_time(self, start: int, end: int) -> None:
        self._resources = {key: x for key, x in self._resources.items() if x.holders or x.waiters}
        for each in self._resources.values():
            if len(each.holders) == each.slots:
                continue
            asleep = len(
                each.waiters.keys() - each.roused - (set() if each.fair else each.spinning)
            )
            free = each.slots - len(each.holders) - len(each.roused)
            require(asleep <= 0 or free <= 0, "nothing waits beside a free slot")

    def finish(self, start: int, end: int) -> None:
        self.pass_time(start, end)
