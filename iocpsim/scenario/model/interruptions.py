"""What interrupts a server: pauses, a quota of CPU time, and work in the background."""

from dataclasses import dataclass
from typing import Annotated

from .shortcuts import ALL, SIMULATED, Shortcut
from .steps import Steps
from .times import Time

PAUSE, QUOTA = "a pause", "the CPU quota"


@dataclass(frozen=True)
class Pauses:
    shortcuts = SIMULATED & ~Shortcut.CONTROLS

    every: Annotated[Time, ALL]
    length: Annotated[Time, ALL]

    @property
    def share(self) -> float:
        return self.length.moments.mean / self.every.moments.mean


@dataclass(frozen=True)
class Quota:
    shortcuts = SIMULATED & ~Shortcut.CONTROLS

    cpus: Annotated[float, ALL]
    period: Annotated[int, ALL]


@dataclass(frozen=True)
class Background:
    shortcuts = Shortcut.BOUNDS

    every: Annotated[Time, ALL]
    steps: Annotated[Steps, ALL]
    pool: Annotated[str, ALL]
