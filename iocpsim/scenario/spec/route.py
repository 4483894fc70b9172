"""A request's way through its steps: where each is done, how often, and what it holds meanwhile."""

import math
from collections.abc import Generator
from typing import NamedTuple

from .steps import Effect, Step
from .times import Moments


class Leg(NamedTuple):
    """A timed step, or the wait for the branches of a `parallel`."""

    step: Step
    effect: Effect
    time: Moments  # for branches, of the slowest on average: the true mean is no lower
    pool: str
    held: tuple[str, ...]  # resources, by the task that does it
    copies: int
    in_branch: bool = False  # so that its time is not the request's own


def legs(steps: list[Step], pool: str) -> list[Leg]:
    return list(_walk(steps, pool, (), 1))


def _walk(
    steps: list[Step], pool: str, held: tuple[str, ...], copies: int
) -> Generator[Leg, None, str]:
    """Returns the pool that the task ends on."""
    for step in steps:
        if step.post is not None:
            pool = step.post
        elif step.hold is not None:
            pool = yield from _walk(step.steps, pool, (*held, step.hold), copies)
        elif step.parallel:
            effect = Effect(keeps_thread=step.waiting == "block")
            inner = [list(_walk(each, pool, (), copies * step.copies)) for each in step.parallel]
            yield Leg(step, effect, _slowest(inner, step.copies), pool, held, copies)
            yield from (leg._replace(in_branch=True) for branch in inner for leg in branch)
        else:
            yield Leg(step, step.effect, step.time.moments, pool, held, copies)
    return pool


def _slowest(inner: list[list[Leg]], copies: int) -> Moments:
    totals = []
    for branch in inner:
        times = [leg.time for leg in branch if not leg.in_branch]
        totals.append(Moments(*(sum(time[part] for time in times) for part in range(3))))
    longest = max(total.long for total in totals) * (1 + math.log(copies, 100))
    return max(totals)._replace(long=longest)


def branches(steps: list[Step]) -> int:
    """How many these steps start, at any depth."""
    return sum(
        branches(step.steps) + step.copies * sum(1 + branches(each) for each in step.parallel or ())
        for step in steps
    )
