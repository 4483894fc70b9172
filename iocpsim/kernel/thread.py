"""A thread: a generator that the kernel drives, and its passage between running and waiting."""

from collections.abc import Callable
from typing import Any, Final

from simpy import Event

from .calls import IO, WAITING, Call, Program, as_syscall
from .clock import Timer, nanoseconds
from .errors import KernelError
lazy from .dispatcher import Cpu
lazy from .machine import Machine
lazy from .port import Get, Port

READY: Final = "ready"
RUNNING: Final = "running"
BLOCKED: Final = "blocked"
PARKED: Final = "parked"
SUSPENDED: Final = "suspended"
EXITED: Final = "exited"

HIGHEST_BOOSTED_PRIORITY: Final = 15


class Thread:
    """Made by `Machine.spawn`.

    Public: `name`, `state`, `priority`, `packets` (how many it has dequeued), `reason` (what it
    last blocked on), `suspend`, `resume` and `join`. The rest belongs to the kernel.
    """

    __slots__ = (
        "_done", "_program", "_suspensions", "alarm", "base_priority", "boost", "burst_timer",
        "computes_first", "cpu", "deadline", "dispatcher", "get", "local", "machine",
        "name", "number", "packets", "port", "priority", "quantum_ends", "quantum_left",
        "ready_since", "reason", "remaining", "result", "send", "state", "wait_timer",
    )  # fmt: skip

    get: Get  # the call it last parked in
    local: Any  # thread-local storage, for calls that a program defines itself

    def __init__(
        self,
        machine: Machine,
        program: Program,
        number: int,
        name: str,
        priority: int,
        computes_first: bool,
    ) -> None:
        self.machine = machine
        self.dispatcher = machine.dispatcher
        self.number = number
        self.name = name
        self.state = READY
        self.reason = ""
        self.port: Port | None = None
        self.packets = 0
        self.base_priority = self.priority = priority
        self.boost = 0  # what the present wait adds to the priority when it ends
        self.computes_first = computes_first
        self._program = program
        self.send: Callable[[Any], Call] = program.send
        self.result: object = None  # of the call in progress
        self.cpu: Cpu = self.dispatcher.cpus[0]  # where it runs, or last ran
        self.remaining: int | None = None  # work left once the burst timer fires; None after a wait
        self.quantum_ends = self.quantum_left = self.ready_since = 0
        self.burst_timer = Timer.shared(machine.env, _ON_BURST_END, self)
        self.wait_timer = Timer.shared(machine.env, _ON_WAIT_END, self)
        self.alarm: Timer | None = None  # for a Get's timeout
        self.deadline = 0
        self._suspensions = 0
        self._done: Event | None = None

    def __repr__(self) -> str:
        return f"<Thread {self.name}, {self.state}>"

    @staticmethod
    def _advance(timer: Timer) -> None:
        """A burst has ended: run the thread's code until it computes or waits again."""
        thread: Thread = timer.owner
        now = timer.due
        if thread.remaining:
            thread.dispatcher.end_quantum(thread, now)
            return
        result = thread.result
        thread.result = None
        while result is not WAITING:
            try:
                call = thread.send(result)
            except StopIteration as stop:
                thread._exit(stop.value, now)
                return
            if type(call) is tuple:
                result = call[0](thread, call[1], now)
            elif type(call) is not int:
                service, argument = as_syscall(call)
                result = service(thread, argument, now)
            elif call > 0:
                thread.dispatcher.start_burst(thread, now, call)
                return
            else:
                if call:
                    nanoseconds(call, "a computation")  # which refuses it
                result = None

    def perform(self, call: Call, now: int) -> object:
        """For a call that a program defines itself: make `call` in its place."""
        if type(call) is not int:
            service, argument = as_syscall(call)
            return service(self, argument, now)
        self.dispatcher.start_burst(self, now, call)
        return WAITING

    def block(self, reason: str, now: int) -> object:
        self.state = BLOCKED
        self.reason = reason
        dispatcher = self.dispatcher
        self.boost = dispatcher.wake_boost
        if dispatcher.log:
            dispatcher.log("block", self, None, reason)
        dispatcher.vacate(self, now)
        if self.port:
            self.port.count_out(now)
        return WAITING

    def unblock(self, now: int) -> None:
        """End a `block`, after whatever is already due."""
        self.wait_timer.arm(now)

    @staticmethod
    def wake(timer: Timer) -> None:
        thread: Thread = timer.owner
        if thread.reason is IO:
            thread.dispatcher.in_io -= 1
            thread.dispatcher.io_ns += timer.due
        if thread.boost and thread.base_priority < HIGHEST_BOOSTED_PRIORITY:
            thread.priority = min(thread.base_priority + thread.boost, HIGHEST_BOOSTED_PRIORITY)
        if thread._suspensions:
            thread.state = SUSPENDED
        else:
            thread.make_runnable("wake", timer.due)

    def make_runnable(self, why: str, now: int) -> None:
        """Overshoot: the thread counts on its port again, whatever the limit."""
        dispatcher = self.dispatcher
        if dispatcher.log:
            dispatcher.log(why, self, None, None)
        if self.port:
            self.port.count(1, now)
        dispatcher.ready(self, now)

    def fail(self, error: BaseException) -> None:
        """Make the call in progress raise `error` in the thread's code."""
        self._interject(lambda: self._program.throw(error))

    def insert(self, call: Call, *later: Call) -> None:
        """For a call that a program defines itself: make these before the program goes on."""

        def next_call() -> Call:
            if later:
                self.insert(*later)
            return call

        self._interject(next_call)

    def _interject(self, next_call: Callable[[], Call]) -> None:
        def once(_: object) -> Call:
            self.send = self._program.send
            return next_call()

        self.send = once

    def _exit(self, value: object, now: int) -> None:
        self.state = EXITED
        del self.machine.threads[self.number]
        self.machine.record("exit", self)
        self.dispatcher.vacate(self, now)
        if self.port:
            self.port.leave(self, now)
        if self.machine.on_exit:
            self.machine.on_exit(self)
        if self._done:
            self._done.succeed(value)
        self.result = value
        # The timers refer back to the thread; without them it is freed at once, not by the GC.
        self.local = None
        del self.burst_timer, self.wait_timer

    def join(self) -> Event:
        """A SimPy event for the thread's exit; its value is what the generator returned."""
        if self._done is None:
            self._done = Event(self.machine.env)
            if self.state is EXITED:
                self._done.succeed(self.result)
        return self._done

    def suspend(self) -> None:
        """Win32 `SuspendThread`. Suspensions nest; a wait in progress goes on."""
        if self.state is EXITED:
            raise KernelError(f"{self.name} has exited and cannot be suspended")
        if getattr(self._program, "gi_running", False):
            raise KernelError(f"{self.name} cannot suspend itself; let it wait on an event")
        self._suspensions += 1
        was, now = self.state, self.machine.now
        if was in (BLOCKED, SUSPENDED):
            return
        self.state = SUSPENDED
        self.machine.record("suspend", self)
        if was is PARKED:
            # As on Windows, it gives up its place on the stack and calls Get again when resumed.
            self.get.port.parked.remove(self)
            self._interject(lambda: self.get.resumed(self.deadline))
            self.remaining, self.quantum_left = 0, self.dispatcher.quantum
            return
        self.dispatcher.withdraw(self, now)
        if self.port:
            self.port.count_out(now)

    def resume(self) -> None:
        """Win32 `ResumeThread`."""
        if not self._suspensions:
            raise KernelError(f"{self.name} is not suspended")
        self._suspensions -= 1
        if not self._suspensions and self.state is SUSPENDED:
            self.make_runnable("resume", self.machine.now)


_ON_BURST_END, _ON_WAIT_END = (Thread._advance,), (Thread.wake,)
