"""How many workers may work at once: the goal, and the three things that move it."""

from collections.abc import Callable
from typing import Final

import numpy as np

from iocpsim.kernel import Port, Timer, ms, s
from iocpsim.scenario import Pool

from .hill_climbing import HillClimbing

_CPU_LOW = 80  # percent
_DELAY_STEP = 25 * ms
_LONGEST_DELAY = 250 * ms
_SIGNAL: Final = "signal"
_AT_ONCE: Final = "at once"
_PACED: Final = "paced"


class Governor:
    """Blocked workers count as working: that is why the pool can starve beside idle CPUs.

    Idle workers park on `port`, and it posts a signal there for each one that it lets start.
    """

    def __init__(
        self,
        port: Port,
        pool: Pool,
        random: np.random.Generator,
        create_thread: Callable[[], None],
        existing: Callable[[], int],
        is_native: bool,
    ) -> None:
        self.goal = pool.least
        self.working = 0
        self.requested = False  # whether queued work has asked for a worker, and none has come
        self.progress_at = 0
        self._port, self._machine, self._pool = port, port.machine, pool
        self._create_thread, self._existing = create_thread, existing
        self._goal_ns = 0
        env = port.machine.env
        self._duty = Timer(env, self._on_duty)
        self._quiet_duties = self._cpu = self._cpu_read_at = self._busy_ns = 0
        self._blocked = self._added = 0  # workers in task waits; the part of the goal due to them
        self._pending: str | None = None
        self._wake, self._delay = Timer(env, self._on_wake), Timer(env, self._compensate)
        self._hill = HillClimbing(pool.most, lambda: int(random.integers(10, 201)), is_native)
        self._completions = self._sampled_at = 0
        self._next_sample = 0 if pool.hill_climbing else 2**63

    @property
    def goal_ns(self) -> int:
        """The goal, summed over time."""
        return self._goal_ns + self.goal * self._machine.now

    def release(self, now: int, for_work: bool = False) -> None:
        """Let one more worker start, if the goal allows. Work that asks keeps the gate awake."""
        if for_work:
            self.requested, self._quiet_duties = True, 0
            if not self._duty.callbacks:
                self._duty.arm(self._machine.next_tick(now + self._pool.grow_delay))
        if self.working < self.goal:
            self.working += 1
            self._port.deliver(_SIGNAL, now)
            if self._port.queue and self.working > self._existing():
                self._create_thread()

    def completed(self, now: int) -> bool:
        """A worker has finished an item. Whether it may take another."""
        self._completions += 1
        self.progress_at = now
        if now >= self._next_sample and self.working <= self.goal and not self._pending:
            self._climb(now)
        return self.working <= self.goal

    def retired(self, now: int) -> None:
        self._force(max(self._floor, min(self._existing(), self.goal)), "retirement", now)

    def _set(self, goal: int, cause: str, now: int) -> None:
        if goal != self.goal:
            self._machine.record("goal", None, self._port, (goal, cause))
            self._goal_ns -= (goal - self.goal) * now
            self.goal = goal

    def _force(self, goal: int, cause: str, now: int) -> None:
        self._set(goal, cause, now)
        self._hill.force(goal, redraw=cause != "task waits")

    def _ticks(self, time: int) -> int:
        """What the tick counter, which moves only on a timer tick, read at that time."""
        return time - time % (self._machine.timer_tick or 1)

    # Hill climbing

    def _climb(self, now: int) -> None:
        if now == self._sampled_at:
            return
        seconds, before = (now - self._sampled_at) / s, self.goal
        goal, interval = self._hill.update(
            before, seconds, self._completions, self._floor, self._cpu
        )
        self._completions, self._sampled_at = 0, now
        due = self._machine.next_tick(self._ticks(now) + interval * ms)
        self._next_sample = max(due, now + interval * ms // 2)
        self._set(goal, "hill climbing", now)
        if goal > before:
            self.release(now)

    # Starvation

    def _on_duty(self, timer: Timer) -> None:
        """The gate thread's round. It goes to sleep on finding nothing to do twice."""
        now, machine = timer.due, self._machine
        busy_ns = machine.usage().busy_ns
        self._cpu = 100 * (busy_ns - self._busy_ns) // ((now - self._cpu_read_at) * machine.cpus)
        self._busy_ns, self._cpu_read_at = busy_ns, now
        self._quiet_duties = 0 if self.requested or self._pending else self._quiet_duties + 1
        if self._quiet_duties < 2:
            timer.arm(machine.next_tick(now + self._pool.grow_delay))
        if not self.requested or self.working < self.goal or machine.dispatcher.frozen:
            return
        if reason := self._not_starving(self._ticks(now) - self._ticks(self.progress_at)):
            machine.record("no_growth", None, self._port, reason)
        else:
            self._force(self.working + 1, "starvation", now)
            self.release(now)

    def _not_starving(self, stalled: int) -> str:
        if self.working >= self._pool.most:
            return "maximum"
        if self._pending:
            return "task waits"
        if stalled <= self._pool.grow_delay:
            return "progress"
        return "cpu" if self._cpu >= _CPU_LOW and stalled <= self.goal * s else ""

    # Cooperative blocking

    @property
    def _target(self) -> int:
        return min(self._pool.least + self._blocked, self._pool.most)

    @property
    def _floor(self) -> int:
        return min(self.goal, self._target)

    def task_waits(self, change: int, now: int) -> None:
        self._blocked += change
        if change > 0 and self._pending != _PACED and self.goal < self._target:
            self._pending = _PACED
        elif change < 0 and self._pending != _AT_ONCE and self._added and self.goal > self._target:
            self._pending = _AT_ONCE
        else:
            return
        if not self._wake.callbacks:
            self._wake.arm(now)

    def _on_wake(self, timer: Timer) -> None:
        if self._delay.callbacks:
            if self._pending == _PACED:
                return
            self._delay = self._delay.replacement()
        self._compensate(timer)

    def _compensate(self, timer: Timer) -> None:
        """Make up for task waits: with threads that exist at once, with new ones ever slower."""
        pending, self._pending = self._pending, None
        now, before, target, cpus = timer.due, self.goal, self._target, self._pool.processors
        if not pending:
            return
        base = min(self._pool.least + cpus, self._pool.most)
        if before >= target:
            goal = before - min(before - target, self._added)
        else:
            goal = max(min(target, max(base, self._existing())), before + (timer is self._delay))
        self._added += goal - before
        if goal != before:
            self._force(goal, "task waits", now)
        if goal < target:
            self._pending = _PACED
            delay = min(_DELAY_STEP * (1 + (goal - base) // cpus), _LONGEST_DELAY)
            self._delay.arm(self._machine.next_tick(now + delay))
        if goal > before and self.working >= before and self.requested:
            self.release(now)
