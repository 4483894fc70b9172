"""The rules of a pool with queues and a goal of its own, as .NET's has, checked against a trace."""

from collections import defaultdict, deque

from .audit import Record, Trace, require


class _Pool:
    def __init__(self, goal: int, least: int, most: int, period: int) -> None:
        self.goal, self.least, self.most, self.period = goal, least, most, period
        self.queues: defaultdict[object, deque[object]] = defaultdict(deque)  # local ones by thread
        self.threads: set[int | None] = set()
        self.working: set[int | None] = set()
        self.starting: set[int | None] = set()  # woken, and yet to look for work
        self.signals = 0
        self.progress_at = 0

    def take(self, thread: int | None, task: object) -> None:
        own = self.queues.get(thread)
        if own:
            require(own.pop() is task, "a worker takes its own newest item first")
        elif queue := self.queues["completions"] or self.queues["global"]:
            require(queue.popleft() is task, "completions go before other work, each oldest first")
        else:
            victims = [queue for queue in self.queues.values() if queue and queue[0] is task]
            require(victims, "a thief takes the oldest item of a local queue")
            victims[0].popleft()


class PoolAudit:
    def __init__(self, trace: Trace) -> None:
        self._pools: dict[int | None, _Pool] = {}
        self._tick = trace.machine.timer_tick  # the pool's clock is only that precise
        self._from_start = trace.first.time == 0  # or it cannot know who is working

    def apply(self, record: Record, opening: bool) -> None:
        if record.kind == "pool":
            self._pools[record.port] = _Pool(*record.detail)
        elif pool := self._pools.get(record.port):
            self._follow_work(record, pool)
            if self._from_start:
                self._follow_workers(record, pool)

    def _follow_work(self, record: Record, pool: _Pool) -> None:
        match record.kind, record.detail:
            case "enqueue", (task, name, owner):
                pool.queues[owner if name == "local" else name].append(task)
            case "move", (task, name):
                pool.take(record.thread, task)
                pool.queues[name].append(task)
            case "fire", task:
                require(task in pool.queues["timers"], "only a timer that is due is fired")
                pool.queues["timers"].remove(task)
                pool.queues["global"].append(task)
            case "dequeue", task:
                pool.take(record.thread, task)
                pool.progress_at = record.time
            case "goal", (goal, _):
                require(pool.least <= goal <= pool.most, "the goal stays within its bounds")

    def _follow_workers(self, record: Record, pool: _Pool) -> None:
        thread, working = record.thread, len(pool.working) + pool.signals
        match record.kind:
            case "post":
                require(working < pool.goal, "a worker is released only below the goal")
                pool.signals += 1
            case "take":
                pool.signals -= 1
                pool.working.add(thread)
                pool.starting.add(thread)
            case "adopt":
                require(working > len(pool.threads), "a thread is made only when none is idle")
                pool.threads.add(thread)
            case "leave":
                require(thread not in pool.working, "only an idle worker retires")
                pool.threads.remove(thread)
            case "dequeue":
                require(thread in pool.working, "only a released worker takes work")
                pool.starting.discard(thread)
            case "idle":
                pool.working.remove(thread)
                pool.starting.discard(thread)
            case "goal":
                pool.goal, cause = record.detail
                if cause == "starvation":
                    require(pool.goal == working + 1, "starvation adds one worker")
                    require(
                        record.time - pool.progress_at + self._tick > pool.period,
                        "starvation needs a stall",
                    )

    def pass_time(self, start: int, end: int) -> None:
        for pool in self._pools.values() if self._from_start else ():
            room = len(pool.working) + pool.signals < pool.goal
            coming = pool.starting or pool.signals
            require(
                not (any(pool.queues.values()) and room and not coming),
                "no work waits below the goal",
            )

    def finish(self, start: int, end: int) -> None:
        self.pass_time(start, end)
