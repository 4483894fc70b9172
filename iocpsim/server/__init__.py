"""One model wired to one kernel: its load, handlers and pool, and what is measured."""

from .deadlock import Deadlock
from .meter import Meter, Reading
from .server import Server, TooLong
from .task import Child, Chore, IoTask, Request, Task
