"""Tasks that another starts, and waits for."""

from collections.abc import Iterable, Sequence

from iocpsim.kernel import Call, Machine, Thread

from .deadlock import Watchdog
from .task import Child, Task


class _Group:
    name, needs_all = "a task", True

    def __init__(self, children: list[Child]) -> None:
        self.tasks: dict[Task, None] = dict.fromkeys(children)
        self.is_awaited = True

    def give_up(self, task: Task, now: int) -> None:
        """Nothing cancels them, so they run to their ends."""
        self.is_awaited = False


class Branches:
    """`fork` and `join` are calls for a script."""

    def __init__(self, machine: Machine, watchdog: Watchdog) -> None:
        self._machine, self._watchdog = machine, watchdog
        self._groups: dict[Task, _Group] = {}  # by parent

    def leaves(self, task: Task) -> list[Task]:
        """The task, or else the unfinished branches that it waits for."""
        group = self._groups.get(task)
        return [leaf for each in group.tasks for leaf in self.leaves(each)] if group else [task]

    def describe(self) -> None:
        for parent, group in self._groups.items():
            if group.is_awaited:
                self._machine.record("fork", detail=(parent, len(group.tasks), True))

    def fork(
        self, blocks: bool, thread: Thread, scripts: Sequence[Iterable[Call]], now: int
    ) -> object:
        worker, children = thread.local, self.spawn(thread, scripts)
        self._machine.record("fork", detail=(worker.task, len(children), blocks))
        for child in children:
            worker.stage.for_work.post_from(worker, child, now)
        return self.wait(thread, blocks, now)

    def spawn(
        self, thread: Thread, scripts: Sequence[Iterable[Call]], kind: type[Child] = Child
    ) -> list[Child]:
        parent, stage = thread.local.task, thread.local.stage.for_work
        children = [kind(each, parent, stage, n) for n, each in enumerate(scripts, 1)]
        self._groups[parent] = _Group(children)
        return children

    def wait(self, thread: Thread, blocks: bool, now: int) -> object:
        if blocks:
            thread.local.stage.task_wait_begins(thread.local, now)
        return self._watchdog.wait(thread, self._groups[thread.local.task], blocks, now)

    def join(self, thread: Thread, _: None, now: int) -> None:
        child = thread.local.task
        group = self._leave(child)
        self._machine.record("branch_end", detail=(child, child.parent, len(group.tasks)))
        if group.is_awaited and not group.tasks:
            self._watchdog.resume(child.parent, thread.local, now)

    def fail(self, child: Child, now: int) -> None:
        if self._leave(child).is_awaited:
            self._watchdog.expire(child.parent, now)

    def _leave(self, child: Child) -> _Group:
        group = self._groups[child.parent]
        del group.tasks[child]
        if not group.tasks:
            del self._groups[child.parent]
        return group
