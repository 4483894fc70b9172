"""The cache that all CPUs share, which keeps less of each working set as more are used."""

from bisect import bisect_left

# Both were measured, as docs/validation.md describes.
_THREAD_BYTES = 16 << 10  # its stack, and what the kernel keeps for it
_SAFE_SHARE = 0.4  # of the cache, past which sets begin to displace one another


class SharedCache:
    """Threads are known by number. A set's age counts itself and each set that was used since.

    It is whole up to the age `whole`, and then loses ever more, until none is left at `room`.
    """

    def __init__(self, size: int, working_set: int, memory_speed: float) -> None:
        footprint = working_set + _THREAD_BYTES
        self.whole = max(1, _SAFE_SHARE * size / footprint)
        self.room = max(self.whole + 1, size / footprint)
        # What never fitted comes from memory on every request, and so is the handler's own cost.
        self.reload_ns = round(1e9 * min(size, footprint) / memory_speed)
        self._last_use: dict[int, int] = {}  # by thread, the oldest first
        self._uses: list[int] = []  # those values, in which a set's age can be found quickly
        self._count = 0

    @property
    def sets(self) -> list[int]:
        return list(self._last_use)

    def use(self, thread: int) -> int:
        """Returns how long what is lost of the thread's set takes to come back."""
        age = self.remove(thread)
        self._last_use[thread] = self._count = self._count + 1
        self._uses.append(self._count)
        if age <= self.whole:
            return 0
        return round(self.reload_ns * min(1, (age - self.whole) / (self.room - self.whole)))

    def remove(self, thread: int) -> float:
        """Returns the age that its set had."""
        if (last_use := self._last_use.pop(thread, None)) is None:
            return self.room
        del self._uses[place := bisect_left(self._uses, last_use)]
        return len(self._uses) + 1 - place
