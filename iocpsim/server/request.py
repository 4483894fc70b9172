"""A request: the packet that a pool thread dequeues."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, Final, TypeAlias

from iocpsim.kernel import Call

#: A kernel call, or an action of the server's. An action is given the request, and returns the
#: call to make, or LEAVE when the request is done with its thread for now.
Instruction: TypeAlias = "Call | partial[Any]"
LEAVE: Final = None


class Request:
    """`script` is an iterator, so whichever thread dequeues the request next carries on with it.

    `latencies` is the list, one for each kind of request, that its latency is added to.
    """

    __slots__ = ("arrived", "latencies", "script")

    def __init__(self, script: Iterator[Instruction], latencies: list[int]) -> None:
        self.script = script
        self.latencies = latencies
        self.arrived = -1
