"""One class for each kind of step, with what it asks of a server. server/steps.py runs them."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Annotated, Any, NamedTuple

lazy import numpy as np

from .shortcuts import ALL, REQUEUES, SIMULATED, Shortcut
from .times import Moments, Samples, Time

type Steps = tuple[Step, ...]
#: Gives an array of draws from a time, each call from a stream of its own.
type Draw = Callable[[Time], Any]


class Place(NamedTuple):
    """Where a task is, on its way through its steps."""

    pool: str | None  # None if that depends on chance
    phase: int | None = None
    held: tuple[str, ...] = ()  # resources
    copies: int = 1
    held_above: tuple[str, ...] = ()  # by the tasks that wait for this branch
    too_rare: float = 0  # the chance of a time that is not to count as its step's long one
    chance: float = 1  # that a task comes this way
    after_io: bool = False  # so that it is on an I/O thread, if its pool has those


class Leg(NamedTuple):
    """A timed step, or the wait for the branches of a `Parallel`."""

    step: Step
    #: Over all tasks, so 0 for those that chance takes past it. For branches it is that of the
    #: slowest on average: the true mean is no lower.
    time: Moments
    place: Place
    in_branch: bool = False  # so that its time is not the request's own


@dataclass(frozen=True)
class Step:
    computes = False
    keeps_thread = True
    waits_for_a_task = False  # which needs a thread of the same pool
    #: After which its wait ends, and the attempt with it.
    timeout: int | None = field(default=None, kw_only=True)

    @property
    def ends_on_a_tick(self) -> bool:
        return False

    @property
    def ends_with_io(self) -> bool:
        """Whether its wait ends with a packet from a device."""
        return False

    @property
    def inner(self) -> tuple[Steps, ...]:
        return ()

    @property
    def branches(self) -> int:
        """How many tasks it starts, at any depth."""
        return sum(map(branches, self.inner))

    def legs(self, place: Place) -> Generator[Leg, None, Place]:
        """Returns where the task is afterwards."""
        yield from ()
        return place

    def own_times(self, draw: Draw) -> Any:
        """How long it takes with no queueing, or less."""
        return 0


@dataclass(frozen=True)
class Timed(Step):
    time: Annotated[Time, ALL]

    def legs(self, place: Place) -> Generator[Leg, None, Place]:
        mean, variance, long = (time := self.time.during(place.phase)).moments
        if place.too_rare:
            long = min(long, time.reached_by(place.too_rare / place.chance))
        if self.timeout:
            mean, long = min(mean, self.timeout), min(long, self.timeout)
            variance = min(variance, self.timeout**2 / 4)
        variance = place.chance * (variance + (1 - place.chance) * mean**2)
        yield Leg(self, Moments(place.chance * mean, variance, long), place)
        return place

    def own_times(self, draw: Draw) -> Any:
        return draw(self.time)


class Compute(Timed):
    shortcuts = ALL
    computes = True


class Block(Timed):
    shortcuts = ALL


class Sleep(Timed):
    shortcuts = SIMULATED
    ends_on_a_tick = True


@dataclass(frozen=True)
class Overlapped(Timed):
    """A wait whose end is queued for a pool thread."""

    timer: Annotated[bool, SIMULATED & ~Shortcut.CONTROLS] = False  # or else it is I/O

    @property
    def ends_on_a_tick(self) -> bool:
        return self.timer

    @property
    def ends_with_io(self) -> bool:
        return not self.timer


class Await(Overlapped):
    shortcuts = REQUEUES | Shortcut.THEORY
    keeps_thread = False

    def legs(self, place: Place) -> Generator[Leg, None, Place]:
        yield from super().legs(place)
        return place._replace(after_io=self.ends_with_io)


class SyncOverAsync(Overlapped):
    shortcuts = REQUEUES
    waits_for_a_task = True


@dataclass(frozen=True)
class Hold(Step):
    shortcuts = SIMULATED

    resource: Annotated[str, ALL]
    steps: Annotated[Steps, ALL]
    keeps_thread: Annotated[bool, REQUEUES] = True  # while it waits for a slot

    @property
    def inner(self) -> tuple[Steps, ...]:
        return (self.steps,)

    def legs(self, place: Place) -> Generator[Leg, None, Place]:
        end = yield from route(self.steps, place._replace(held=(*place.held, self.resource)))
        return end._replace(held=place.held)

    def own_times(self, draw: Draw) -> Any:
        return own_times(self.steps, draw)


@dataclass(frozen=True)
class Chance(Step):
    shortcuts = SIMULATED
    keeps_thread = False  # since it waits for nothing itself

    share: Annotated[float, ALL]
    steps: Annotated[Steps, ALL]

    @property
    def inner(self) -> tuple[Steps, ...]:
        return (self.steps,)

    @property
    def coin(self) -> Time:
        """1 for a task that takes these steps, and otherwise 0."""
        return Samples((1, 0), (self.share, 1 - self.share))

    def legs(self, place: Place) -> Generator[Leg, None, Place]:
        if not self.share:
            return place
        end = yield from route(self.steps, place._replace(chance=place.chance * self.share))
        is_sure = self.share == 1 or end.pool == place.pool
        return end._replace(chance=place.chance, pool=end.pool if is_sure else None)

    def own_times(self, draw: Draw) -> Any:
        return draw(self.coin) * own_times(self.steps, draw)


@dataclass(frozen=True)
class Post(Step):
    shortcuts = REQUEUES
    keeps_thread = False

    pool: Annotated[str, ALL]

    def legs(self, place: Place) -> Generator[Leg, None, Place]:
        yield from ()
        return place._replace(pool=self.pool, after_io=False)


@dataclass(frozen=True)
class Parallel(Step):
    shortcuts = REQUEUES
    waits_for_a_task = True

    each: Annotated[tuple[Steps, ...], ALL]
    copies: Annotated[int, ALL] = 1
    keeps_thread: Annotated[bool, ALL] = True  # while it waits for them

    @property
    def inner(self) -> tuple[Steps, ...]:
        return self.each

    @property
    def branches(self) -> int:
        return self.copies * (len(self.each) + super().branches)

    def legs(self, place: Place) -> Generator[Leg, None, Place]:
        above = *place.held_above, *place.held
        inside = place._replace(held=(), held_above=above, copies=place.copies * self.copies)
        inside = inside._replace(after_io=False)
        routes = [list(route(steps, inside)) for steps in self.each]
        totals = []
        for legs in routes:
            times = [leg.time for leg in legs if not leg.in_branch]
            totals.append(Moments(*(sum(time[part] for time in times) for part in range(3))))
        longest = max(total.long for total in totals) * (1 + math.log(self.copies, 100))
        yield Leg(self, max(totals)._replace(long=longest), place)
        yield from (leg._replace(in_branch=True) for legs in routes for leg in legs)
        return place._replace(after_io=place.after_io and self.keeps_thread)

    def own_times(self, draw: Draw) -> Any:
        some = self.each * min(self.copies, 8)  # more copies are only slower still
        return reduce(np.maximum, (own_times(steps, draw) for steps in some))


def route(steps: Steps, place: Place) -> Generator[Leg, None, Place]:
    for step in steps:
        place = yield from step.legs(place)
    return place


def own_times(steps: Steps, draw: Draw) -> Any:
    return sum(step.own_times(draw) for step in steps)


def can_time_out(steps: Steps) -> bool:
    return any(step.timeout for step in flatten(steps))


def branches(steps: Steps) -> int:
    return sum(step.branches for step in steps)


def flatten(steps: Iterable[Step]) -> Iterator[Step]:
    """Every step in order, with each before any steps inside it."""
    for step in steps:
        yield step
        for inner in step.inner:
            yield from flatten(inner)
