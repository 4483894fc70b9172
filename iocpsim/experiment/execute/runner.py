"""Running replications, unless the cache has them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from numbers import Integral

from iocpsim.errors import InputError
from iocpsim.measure.outcome import Outcome

from . import workers
from .cache import Cache
from .workers import Replication, Workers

#: Told how many replications are done, and how many there are so far.
type OnProgress = Callable[[int, int], None]


@dataclass
class Runner:
    """Made by `running`. An outcome depends on nothing but the model and the number."""

    workers: Workers
    cache: Cache | None
    on_progress: OnProgress | None
    done: int = 0
    total: int = 0

    def run(self, wanted: Sequence[Replication]) -> list[Outcome]:
        self.total += len(wanted)
        outcomes = [self.cache.get(*replication) if self.cache else None for replication in wanted]
        missing = {index: wanted[index] for index, outcome in enumerate(outcomes) if not outcome}
        self._count(len(wanted) - len(missing))
        for index, outcome in self.workers(missing) if missing else ():
            outcomes[index] = outcome
            if self.cache:
                model, number = wanted[index]
                self.cache.put(model, number, outcome)
            self._count(1)
        return [outcome for outcome in outcomes if outcome]

    def _count(self, finished: int) -> None:
        self.done += finished
        if self.on_progress:
            self.on_progress(self.done, self.total)


@contextmanager
def running(
    jobs: int | None, cache: bool, cluster: str | None, on_progress: OnProgress | None
) -> Iterator[Runner]:
    if jobs is not None and not (isinstance(jobs, Integral) and jobs >= 1):
        raise InputError(f"jobs must be a whole number, 1 or more, not {jobs!r}")
    store = Cache() if cache else None
    with ExitStack() as stack:
        chosen = stack.enter_context(workers.cluster(cluster) if cluster else workers.local(jobs))
        if store:
            stack.callback(store.prune)
        yield Runner(chosen, store, on_progress)
