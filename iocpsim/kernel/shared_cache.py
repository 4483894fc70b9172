"""The cache that all CPUs share, with room for only so many threads' working sets."""

from collections import OrderedDict


class SharedCache:
    """Threads are known by number. The set that was used longest ago is the one to go."""

    def __init__(self, size: int, working_set: int, memory_speed: float) -> None:
        self.room = max(1, size // working_set)
        # What never fitted comes from memory on every request, and so is the handler's own cost.
        self.reload_ns = round(1e9 * min(size, working_set) / memory_speed)
        self.sets: OrderedDict[int, None] = OrderedDict()

    def use(self, thread: int) -> int:
        """Returns how long the thread's set takes to come back."""
        sets = self.sets
        if thread in sets:
            sets.move_to_end(thread)
            return 0
        sets[thread] = None
        if len(sets) > self.room:
            sets.popitem(last=False)
        return self.reload_ns
