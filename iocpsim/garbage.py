"""Python's cycle collector, held back while millions of lasting objects are made."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_OBJECTS = 500_000


@contextmanager
def seldom_collected() -> Iterator[None]:
    """A long backlog or trace would otherwise be walked again and again, for nothing."""
    before = gc.get_threshold()
    gc.set_threshold(before[0] and max(before[0], 10_000), 50, 100)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@contextmanager
def collected_if_large() -> Iterator[None]:
    """For work that keeps nothing. Seldom collected, large servers would pile up."""
    objects = sys.getallocatedblocks()
    try:
        yield
    finally:
        if sys.getallocatedblocks() > objects + _MANY_OBJECTS:
            gc.collect()
