"""Running replications: from the cache, on this machine's cores, or on a Dask cluster."""

import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import joblib
lazy from distributed import Client

from iocpsim.errors import InputError, WorkerLost
from iocpsim.experiment.replicate.replication import replicate
from iocpsim.measure.outcome import Outcome
from iocpsim.scenario import Model

from .cache import Cache, code_fingerprint

type Replication = tuple[Model, int]
#: Told how many replications are done, and how many there are so far.
type OnProgress = Callable[[int, int], None]

_CONNECT_SECONDS = 5


@dataclass
class Runner:
    """Made by `running`. An outcome depends on nothing but the model and the number."""

    jobs: int
    cache: Cache | None
    on_progress: OnProgress | None
    done: int = 0
    total: int = 0

    def run(self, wanted: Sequence[Replication]) -> list[Outcome]:
        self.total += len(wanted)
        outcomes = [self.cache.get(*replication) if self.cache else None for replication in wanted]
        missing = [index for index, outcome in enumerate(outcomes) if outcome is None]
        self._count(len(wanted) - len(missing))
        calls = (joblib.delayed(_numbered)(index, *wanted[index]) for index in missing)
        parallel = joblib.Parallel(self.jobs if missing else 1, return_as="generator_unordered")
        try:
            for index, outcome in parallel(calls):
                outcomes[index] = outcome
                if self.cache:
                    model, number = wanted[index]
                    self.cache.put(model, number, outcome)
                self._count(1)
        except BrokenExecutor:
            raise WorkerLost("a worker process was killed or ran out of memory") from None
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
        if cluster:
            stack.enter_context(_connect(cluster))
            stack.enter_context(joblib.parallel_config("dask"))
            jobs = -1
        else:
            stack.enter_context(joblib.parallel_config("loky", initializer=_ignore_ctrl_c))
            jobs = min(jobs or joblib.cpu_count(), joblib.cpu_count())
        if store:
            stack.callback(store.prune)
        yield Runner(jobs, store, on_progress)


def _numbered(index: int, model: Model, number: int) -> tuple[int, Outcome]:
    return index, replicate(model, number)


def _ignore_ctrl_c() -> None:
    """The parent stops the workers; otherwise each would print a traceback."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _connect(address: str) -> Any:
    try:
        client: Any = Client(address, timeout=_CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except ImportError:
        raise InputError('a cluster needs Dask: python -m pip install ".[cluster]"') from None
    except OSError, ValueError, RuntimeError:
        raise InputError(
            f"no Dask scheduler answers at {address}; expected an address like tcp://host:8786"
        ) from None
    try:
        client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        fingerprints = set(client.run(code_fingerprint).values())
    except TimeoutError:
        fingerprints = set()
    except Exception:  # whatever a worker raises when it cannot import iocpsim
        fingerprints = {None}
    if fingerprints != {code_fingerprint()}:
        client.close()
        needs = "the same iocpsim, numpy and SimPy as here" if fingerprints else "to be started"
        raise InputError(f"the workers of the cluster at {address} need {needs}")
    return client
