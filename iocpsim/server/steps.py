"""What each kind of step does, as a script of instructions for a pool thread."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import count, repeat
from typing import TYPE_CHECKING, Any

from simpy import Event

from iocpsim.kernel import Call, Timer, sleep, wait_for, waits
from iocpsim.scenario import Step

from .deadlock import TASK
from .request import LEAVE, Instruction, Request, requests
from .streams import Source

if TYPE_CHECKING:
    from .server import Server


def scripts(server: Server, kind: int, steps: list[Step]) -> Iterator[tuple[Instruction, ...]]:
    """Endless scripts for one kind of request, with their times already drawn."""
    sources = ((Source.STEPS, kind, position) for position in count())
    columns: list[Iterator[Instruction]] = []
    # Pool threads promise to compute first after every wait, so a 0 goes in where they would not.
    may_have_waited = True
    for form, column in _columns(server, steps, sources):
        if may_have_waited and form != "cpu":
            columns.append(repeat(0))
        columns.append(column)
        may_have_waited = form not in ("cpu", "free")
    if may_have_waited:
        columns.append(repeat(0))
    return zip(*columns, strict=False)


def _columns(
    server: Server, steps: list[Step], sources: Iterator[tuple[int, ...]]
) -> Iterator[tuple[str, Iterator[Instruction]]]:
    """For each step, the instruction of one request after another."""
    for step in steps:
        if step.hold is not None:
            resource = server.resources[step.hold]
            yield "hold", repeat(partial(resource.acquire, step.waiting == "block"))
            yield from _columns(server, step.steps, sources)
            yield "free", repeat(partial(resource.free))
            continue
        times = server.streams.times(step.time, *next(sources))
        match step.form:
            case "cpu":
                yield step.form, times
            case "block":
                yield step.form, waits(times)
            case "sleep":
                yield step.form, map(sleep, times)
            case "async":
                yield step.form, _actions(_start_io, server, times)
            case "sync_over_async":
                yield step.form, _actions(_wait_for_task, server, times)


def _actions(action: Any, server: Server, times: Iterator[int]) -> Iterator[Instruction]:
    return map(partial, repeat(action), repeat(server), times)


def _start_io(server: Server, time: int, request: Request) -> None:
    """The request leaves its thread, and comes back as a packet when the I/O ends."""
    machine = server.machine
    server.io_pending += 1
    machine.record("io_start", detail=(request, time))
    Timer(machine.env, partial(_end_io, server, request)).start(machine.now + time)
    return LEAVE


def _end_io(server: Server, request: Request, timer: Timer) -> None:
    server.io_pending -= 1
    server.machine.record("io_end", detail=(request,))
    server.port.deliver(request, timer.due)


def _wait_for_task(server: Server, time: int, request: Request) -> Call:
    """The I/O's packet is a request of its own, whose only work is to wake this one's thread."""
    done = Event(server.machine.env)
    [completion] = requests([(0, partial(_complete_task, server, done))], [])
    _start_io(server, time, completion)
    server.pool.task_waits(+1)
    server.watchdog.thread_waits(+1)
    return wait_for(done, TASK)


def _complete_task(server: Server, done: Event, _: Request) -> None:
    server.pool.task_waits(-1)
    server.watchdog.thread_waits(-1)
    done.succeed()
    return LEAVE
