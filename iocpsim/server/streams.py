"""Random numbers: one stream for each source, drawn from numpy in blocks.

A stream depends only on the seed, the replication and the source, so the nth request has the same
demands at every point of a sweep.
"""

from collections.abc import Callable, Iterator
from enum import IntEnum
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from iocpsim.scenario import Time
from iocpsim.scenario.model.times import Constant

_LONGEST_NS = 2**62  # keeps the far tail of a lognormal inside int64


class Stream(IntEnum):
    ARRIVALS = 0
    THINKING = 1
    KINDS = 2
    STEPS = 3
    POOL = 4
    RETRIES = 5
    BACKOFF = 6
    PAUSES = 7
    BACKGROUND = 8
    CONNECTIONS = 9


class Streams(NamedTuple):
    seed: int
    replication: int

    def generator(self, *source: int) -> np.random.Generator:
        key = (self.replication, *source)
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    def times(self, time: Time, *source: int) -> Iterator[int]:
        """Endless draws, in ns."""
        if isinstance(time, Constant):
            return repeat(time.time)
        random = self.generator(*source)
        return whole_numbers(lambda size: time.draw(random, size))


def whole_numbers(draw: Callable[[int], NDArray[Any]]) -> Iterator[int]:
    sizes = chain((64, 256, 1024, 1024, 2048), repeat(4096))  # short runs draw little
    blocks = (np.rint(np.minimum(draw(size), _LONGEST_NS)).astype(np.int64) for size in sizes)
    return chain.from_iterable(block.tolist() for block in blocks)
