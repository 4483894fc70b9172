"""A request: the packet that a pool thread dequeues."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, Final, TypeAlias

from iocpsim.kernel import Call

#: A kernel call, or an action of the server's. An action is given the request, and returns the
#: call to make, 0 to carry on, or LEAVE when the request is done with its thread for now.
Instruction: TypeAlias = "Call | partial[Any]"
LEAVE: Final = None


class Request:
    """`script` is an iterator, so whichever thread dequeues the request next carries on with it.

    `latencies` is the list, one for each kind of request, that its latency is added to.
    """

    __slots__ = ("arrived", "latencies", "script")

    arrived: int  # -1 until then
    latencies: list[int]
    script: Iterator[Instruction]


def requests(scripts: Iterable[Iterable[Instruction]], latencies: list[int]) -> Iterator[Request]:
    for script in scripts:
        request = Request()  # an __init__ would cost as much as the whole of this loop
        request.script = iter(script)
        request.latencies = latencies
        request.arrived = -1
        yield request
