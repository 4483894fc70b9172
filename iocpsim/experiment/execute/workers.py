"""Where replications are simulated: on this machine's cores, or on a Dask cluster."""

import signal
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from contextlib import contextmanager
from functools import partial
from typing import Any

import joblib
lazy from distributed import Client

from iocpsim.errors import InputError, WorkerLost
from iocpsim.experiment.replicate.replication import replicate
from iocpsim.measure.outcome import Outcome
from iocpsim.scenario import Model

from .cache import code_fingerprint

type Replication = tuple[Model, int]
#: Gives each outcome as it is finished, with its replication's key.
type Workers = Callable[[Mapping[int, Replication]], Iterator[tuple[int, Outcome]]]

_PATIENCE_SECONDS = 5
_RESTART_SECONDS = 30


@contextmanager
def local(jobs: int | None) -> Iterator[Workers]:
    with joblib.parallel_config("loky", initializer=_ignore_ctrl_c):
        yield partial(_on_cores, min(jobs or joblib.cpu_count(), joblib.cpu_count()))


def _on_cores(jobs: int, wanted: Mapping[int, Replication]) -> Iterator[tuple[int, Outcome]]:
    calls = (joblib.delayed(_keyed)(key, *replication) for key, replication in wanted.items())
    try:
        yield from joblib.Parallel(jobs, return_as="generator_unordered")(calls)
    except BrokenExecutor:
        raise WorkerLost("a worker process was killed or ran out of memory") from None


def _keyed(key: int, model: Model, number: int) -> tuple[int, Outcome]:
    return key, replicate(model, number)


def _ignore_ctrl_c() -> None:
    """The parent stops the workers; otherwise each would print a traceback."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def cluster(address: str) -> Iterator[Workers]:
    with _connect(address) as client:
        yield partial(_on_a_cluster, client)


def _on_a_cluster(client: Any, wanted: Mapping[int, Replication]) -> Iterator[tuple[int, Outcome]]:
    """A task that fails is reported last, so that the others reach the cache."""
    executor, failure = client.get_executor(pure=False), ""
    pending = {executor.submit(_keyed, key, *replication) for key, replication in wanted.items()}
    while pending:
        done, pending = wait(pending, _PATIENCE_SECONDS, FIRST_COMPLETED)
        for future in done:
            if error := "Cancelled" if future.cancelled() else future.exception():
                failure = f"the cluster gave up on a replication ({error!r:.200})"
            else:
                yield future.result()
        if not done:
            try:
                client.wait_for_workers(1, timeout=_RESTART_SECONDS)
            except Exception:  # whatever Dask raises once its scheduler has gone too
                raise WorkerLost("the cluster has no workers left") from None
    if failure:
        raise WorkerLost(failure)


def _connect(address: str) -> Any:
    try:
        client: Any = Client(address, timeout=_PATIENCE_SECONDS)  # type: ignore[no-untyped-call]
    except ImportError:
        raise InputError('a cluster needs Dask: python -m pip install ".[cluster]"') from None
    except OSError, ValueError, RuntimeError:
        raise InputError(
            f"no Dask scheduler answers at {address}; expected an address like tcp://host:8786"
        ) from None
    try:
        client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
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
