"""Python's cycle collector, held back while millions of lasting objects are made."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def seldom_collected() -> Iterator[None]:
    """A long backlog or trace would otherwise be walked again and again, for nothing."""
    before = gc.get_threshold()
    gc.set_threshold(before[0] and max(before[0], 10_000), 50, 100)
    try:
        yield
    finally:
        gc.set_threshold(*before)
