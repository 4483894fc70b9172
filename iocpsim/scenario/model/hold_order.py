"""Whether requests can deadlock over slots, each holding one while it waits for another."""

import math
from collections.abc import Generator
from typing import NamedTuple

from .model import Model
from .steps import Chance, Hold, Post, Steps, branches


class Cycle(NamedTuple):
    requests: int  # at once, that it takes to fill every slot in it
    resources: tuple[str, ...]  # holders of each wait for the next, and of the last for the first


class _Wait(NamedTuple):
    """A `hold` inside others."""

    held: tuple[str, ...]
    wanted: str
    pool: str | None  # whose thread it blocks


def deadlocking_cycle(model: Model) -> Cycle | None:
    """The one that takes the fewest requests, if the server can have that many."""
    waits = {*_waits(steps, (), pool) for steps, pool in model.routines}
    tasks = 1 + max(branches(steps) for steps, _ in model.routines)
    strands = {name for name, each in model.resources.items() if each.per_connection}
    if tasks == 1 and not (model.load.connections or model.load.gives_up):  # so none is shared
        waits = {wait for wait in waits if wait.wanted not in strands - {*wait.held}}
    paths = _shortest_paths(model, waits)
    if not (cycles := [path for (start, end), path in paths.items() if start == end]):
        return None
    stuck = [wait for wait in waits if any((wait.wanted, held) in paths for held in wait.held)]
    # Each of these keeps all but so many requests from getting that far.
    around_all = set.intersection(*(set(wait.held) for wait in stuck)) - strands
    limits: list[float] = [tasks * model.resources[name].slots for name in around_all]
    limits.append(tasks * (model.most_in_flight + len(model.background)))
    if None not in (pools := {wait.pool for wait in stuck}):
        limits.append(sum(pool.copies * pool.most for pool in model.pools if pool.name in pools))
    return min(cycles) if min(cycles).requests <= min(limits) else None


def _waits(steps: Steps, held: tuple[str, ...], pool: str) -> Generator[_Wait, None, str]:
    """Returns the pool that the task is in afterwards."""
    for step in steps:
        match step:
            case Post():
                pool = step.pool
            case Chance(share=0):
                continue
            case Hold():
                if held and not step.timeout:
                    yield _Wait(held, step.resource, pool if step.keeps_thread else None)
                pool = yield from _waits(step.steps, (*held, step.resource), pool)
            case _:
                for branch in step.inner:
                    yield from _waits(branch, () if step.timeout else held, pool)
    return pool


def _shortest_paths(model: Model, waits: set[_Wait]) -> dict[tuple[str, str], Cycle]:
    """From each resource to those that its holders can end up waiting for, by Floyd's method."""
    paths: dict[tuple[str, str], Cycle] = {}

    def offer(start: str, end: str, path: Cycle) -> None:
        paths[start, end] = min(path, paths.get((start, end), path))

    for held, wanted, _ in waits:
        for name in held:
            holders = math.ceil(model.resources[name].slots / held.count(name))
            offer(name, wanted, Cycle(holders, (name,)))
    for middle in sorted({start for start, _ in paths}):
        to_it = [(start, path) for (start, end), path in paths.items() if end == middle]
        from_it = [(end, path) for (start, end), path in paths.items() if start == middle]
        for start, first in to_it:
            for end, second in from_it:
                requests = first.requests + second.requests
                offer(start, end, Cycle(requests, first.resources + second.resources))
    return paths
