"""A Windows-like kernel on SimPy: CPUs, threads and I/O completion ports.

A thread is a generator that reads like its Win32 original::

    def worker(port):
        while True:
            packet = yield port.get()
            yield compute(100 * us)
            yield database.query()  # any SimPy event is a blocking wait

Time is counted in whole nanoseconds. Start reading at `port.py`.
"""

from .calls import Call, Program, Syscall, boosted, compute, sleep, wait, wait_for, waits
from .clock import Timer, events_scheduled, ms, ns, s, us
from .errors import KernelError, PortClosed
from .io import Completion, Handle, Overlapped
from .machine import SERVER_QUANTUM, Machine
from .port import UNLIMITED, Port
from .thread import Thread
from .trace import Record, Trace

__all__ = [
    "SERVER_QUANTUM",
    "UNLIMITED",
    "Call",
    "Completion",
    "Handle",
    "KernelError",
    "Machine",
    "Overlapped",
    "Port",
    "PortClosed",
    "Program",
    "Record",
    "Syscall",
    "Thread",
    "Timer",
    "Trace",
    "boosted",
    "compute",
    "events_scheduled",
    "ms",
    "ns",
    "s",
    "sleep",
    "us",
    "wait",
    "wait_for",
    "waits",
]
