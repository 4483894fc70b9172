"""A machine: the clock, the CPUs, and the threads and ports on them."""

from collections.abc import Callable, Generator
from itertools import count
from typing import Any, Final

from simpy import Environment

from .calls import Program
from .clock import nanoseconds, reader, us
from .dispatcher import PRIORITIES, CpuUsage, Dispatcher
from .errors import KernelError, whole_number
from .port import Get, Port
from .shared_cache import SharedCache
from .thread import Thread

SERVER_QUANTUM: Final = 187_500 * us


class Machine:
    """Times are in ns. `wake_boost` is added to a thread's priority when I/O or an event wakes it.

    `working_set` and `shared_cache` are in bytes, and `memory_speed` in bytes a second.
    `env` is the SimPy environment, for devices and load sources; pass one to share it.
    """

    def __init__(
        self,
        cpus: int,
        *,
        quantum: float = SERVER_QUANTUM,
        context_switch: float = 3 * us,
        cache_refill: float = 0,
        timer_tick: float = 15_625 * us,
        wake_boost: int = 0,
        working_set: int = 0,
        shared_cache: int = 32 << 20,
        memory_speed: float = 8e9,
        env: Environment | None = None,
    ) -> None:
        self.env = env or Environment()
        self.clock = reader(self.env)
        self.cpus = whole_number(cpus, "cpus", 1)
        self.timer_tick = nanoseconds(timer_tick, "timer_tick")
        self.dispatcher = Dispatcher(
            self.env,
            self.cpus,
            nanoseconds(quantum, "quantum"),
            nanoseconds(context_switch, "context_switch"),
            nanoseconds(cache_refill, "cache_refill"),
            whole_number(wake_boost, "wake_boost", 0, 15),
            _shared_cache(shared_cache, working_set, memory_speed),
        )
        if not self.dispatcher.quantum:
            raise KernelError("quantum must be longer than 0")
        self.threads: dict[int, Thread] = {}  # those alive, by number
        self.ports: list[Port] = []
        self.on_exit: Callable[[Thread], None] | None = None
        self._thread_numbers = count(1)

    @property
    def now(self) -> int:
        return self.clock()

    def spawn(
        self,
        program: Program,
        name: str = "",
        *,
        priority: int = 8,
        parked: bool = False,
        computes_first: bool = False,
    ) -> Thread:
        """`CreateThread`: start a thread that runs the generator `program`.

        `parked` starts it inside its first Get at no cost, like a pool made before the run.
        `computes_first` promises that whenever the thread starts or ends a wait, it yields a
        computation (0 will do) before it does anything else. That saves an event a switch.
        """
        if not isinstance(program, Generator):
            raise KernelError(f"a thread runs a generator, such as worker(port), not {program!r}")
        priority = whole_number(priority, "priority", 1, PRIORITIES - 1)
        number = next(self._thread_numbers)
        thread = Thread(self, program, number, name or f"T{number}", priority, computes_first)
        get = _first_get(thread.name, program) if parked else None
        self.threads[number] = thread
        self.dispatcher.lowest_priority = min(self.dispatcher.lowest_priority, priority)
        self.record("spawn", thread, None, thread.name)
        if cache := self.dispatcher.shared_cache:  # making a thread writes its set
            cache.use(number)
        if get:
            get.port.adopt(thread, get, self.now)
        else:
            self.dispatcher.ready(thread, self.now)
        return thread

    def run(self, until: float | None = None) -> None:
        """Simulate up to, but not including, the time `until`, or until nothing is left to do."""
        if until is None:
            self.env.run()
        elif (end := nanoseconds(until, "until")) < self.now:
            raise KernelError(f"cannot run until {end} ns: it is already {self.now} ns")
        elif end > self.now:
            self.env.run(end)

    def next_tick(self, time: int) -> int:
        return time + -time % self.timer_tick if self.timer_tick else time

    def usage(self) -> CpuUsage:
        return self.dispatcher.usage(self.now)

    @property
    def io_ns(self) -> int:
        """The time that all threads have spent in `wait`."""
        return self.dispatcher.io_ns + self.dispatcher.in_io * self.now

    def record(
        self, kind: str, thread: Thread | None = None, port: Port | None = None, detail: Any = None
    ) -> None:
        """Add a record to the trace, if one is being taken."""
        if self.dispatcher.log:
            self.dispatcher.log(kind, thread, port, detail)


def _shared_cache(size: int, working_set: int, speed: float) -> SharedCache | None:
    size = whole_number(size, "shared_cache", 1, 2**40)
    working_set = whole_number(working_set, "working_set", 0, 2**40)
    speed = whole_number(round(speed), "memory_speed", 1, 2**40)
    return SharedCache(size, working_set, speed) if working_set else None


def _first_get(name: str, program: Program) -> Get:
    match next(program, None):
        case (_, Get() as get):
            return get
    raise KernelError(f"{name} is to start parked, so its first call must be a port's get()")
