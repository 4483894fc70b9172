"""The .NET thread pool."""

from iocpsim.kernel import Machine, Timer, ms
from iocpsim.scenario import PoolSpec, PortSpec

from .growing import GrowingPool


class DotNetPool(GrowingPool):
    """.NET's starvation and task-wait rules, without hill climbing.

    The rules raise a goal; a thread is created when work waits and the pool is below the goal.
    """

    DELAY_STEP = 25 * ms
    LONGEST_DELAY = 250 * ms

    def __init__(self, machine: Machine, pool: PoolSpec, port: PortSpec) -> None:
        super().__init__(machine, pool, port)
        env = machine.env
        self._goal = self._pool.least
        self._waiting_for_tasks = 0
        self._last_dequeue = 0
        self._compensation = Timer(env, self._compensate)
        self.port.on_dequeue.append(self._note_dequeue)
        self._check = Timer(env, self._check_for_starvation)
        self.patience = 4 * pool.grow_delay

    def _delay(self) -> int:
        return 0

    def _may_grow(self) -> bool:
        return self.size < self._goal

    def _retire(self) -> None:
        super()._retire()
        self._goal = self.size

    def _raise_goal(self, goal: int) -> None:
        self._goal = max(self._goal, min(goal, self._pool.most))
        self._on_starved()

    def _note_dequeue(self, _: object, now: int) -> None:
        self._last_dequeue = now

    def _check_for_starvation(self, timer: Timer) -> None:
        period = self._pool.grow_delay
        if self._starved() and timer.due - self._last_dequeue >= period:
            self._raise_goal(self.size + 1)
        self._on_starved()

    def _on_starved(self) -> None:
        """An idle pool has nothing to check."""
        now, period = self._machine.now, self._pool.grow_delay
        if self.port.queue and not self._check.callbacks:
            self._check.arm(now + period - now % period)
        super()._on_starved()

    def task_waits(self, change: int) -> None:
        self._waiting_for_tasks += change
        if change > 0 and not self._compensation.callbacks:
            self._compensate(None)

    def _compensate(self, delay_over: Timer | None) -> None:
        """Make up for threads that wait on tasks: a CPU count at once, then ever more slowly."""
        least, cpus = self._pool.least, self._machine.cpus
        wanted = min(least + self._waiting_for_tasks, self._pool.most)
        allowed = max(least + cpus, self._goal + bool(delay_over))
        self._raise_goal(min(wanted, allowed))
        if self._goal < wanted:
            steps = 1 + (self._goal - least - cpus) // cpus
            delay = min(steps * self.DELAY_STEP, self.LONGEST_DELAY)
            self._compensation.arm(self._machine.now + delay)
