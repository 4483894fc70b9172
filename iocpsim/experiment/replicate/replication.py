"""One replication of one point, from a model to its outcome."""

import math

from iocpsim.garbage import collected_if_large, seldom_collected
from iocpsim.measure import metrics
from iocpsim.measure.outcome import DEADLOCKED, OK, OVERLOADED, Outcome
from iocpsim.scenario import THREADS, Demand, Model, Pool, limits, trial
from iocpsim.server import Deadlock, Reading, Server

from . import bottleneck
from .overload import BacklogWatch, OverCapacity, needs_watching, stressed, surely_overloaded
from .steady import FallsBehind, SteadyRun
from .timed import run_timed


@collected_if_large()
@seldom_collected()
def replicate(model: Model, replication: int) -> Outcome:
    try:
        if model.load.timed:
            return run_timed(Server(model, replication))
        if needs_watching(model):
            return _run_watched(model, replication)
        return _run_closed(SteadyRun(model, replication), replication)
    except Deadlock as deadlock:
        columns = {metrics.THROUGHPUT: 0.0, metrics.DEADLOCK_AT: deadlock.time / 1e9}
        return Outcome(DEADLOCKED, columns, deadlock.finished, "a deadlock", deadlock.waits)


def _run_watched(model: Model, replication: int) -> Outcome:
    if surely_overloaded(model):
        return _at_capacity(model, replication)
    run = SteadyRun(model, replication)
    watch = BacklogWatch(run)
    try:
        if model.load.clients:
            outcome = _run_closed(run, replication)
        else:
            reading = run.run()
            outcome = _outcome(run, reading, bottleneck.of_open_run(model, reading))
        watch.after_run()
    except OverCapacity:
        outcome = _at_capacity(model, replication)
        outcome.simulated += run.server.finished
    except FallsBehind:
        reading = run.last_look()
        # If nothing finishes there are no delays to compare, but the queue still has its reason.
        fullest = max(run.server.stages, key=lambda stage: stage.queued)
        otherwise = run.server.why_queued(fullest) if fullest.queued else Demand(model).scarcest
        limit = max(reading.delays, key=reading.delays.__getitem__, default=otherwise)
        outcome = _overloaded(_outcome(run, reading, limit))
        outcome.columns[metrics.BACKLOG] = max(run.backlog)
    outcome.probed = watch.probed
    return outcome


def _at_capacity(model: Model, replication: int) -> Outcome:
    """This run has clients of its own, so its start says nothing of the real load's."""
    outcome = _overloaded(_run_closed(SteadyRun(stressed(model), replication), replication))
    for name in (metrics.CAUGHT_UP, metrics.COLD_LONGEST, metrics.COLD_BACKLOG):
        outcome.columns.pop(name, None)
    return outcome


def _run_closed(run: SteadyRun, replication: int) -> Outcome:
    model, reading = run.server.model, run.run()

    def more_threads_help(pool: Pool) -> bool:
        columns = reading.columns
        if pool.policy.grows or model.sheds or pool.threads == limits.THREADS:
            return True
        more = min(math.ceil(1.15 * pool.threads), limits.THREADS)
        changes = {pool.key(THREADS): more} | model.measuring(round(columns[metrics.REQUESTS]) or 1)
        try:
            larger = SteadyRun(trial(model, changes), replication).run().columns
        except Deadlock:
            return False
        return larger[metrics.THROUGHPUT] > 1.01 * columns[metrics.THROUGHPUT]

    return _outcome(run, reading, bottleneck.of_closed_run(model, reading, more_threads_help))


def _outcome(run: SteadyRun, reading: Reading, limited_by: str) -> Outcome:
    outcome = reading.outcome(OK, run.server.finished, limited_by)
    outcome.out_of_budget, outcome.still_growing = run.out_of_budget, run.still_growing
    return outcome


def _overloaded(outcome: Outcome) -> Outcome:
    outcome.status, outcome.latencies, outcome.delays = OVERLOADED, {}, {}
    outcome.columns = {name: value for name, value in outcome.columns.items() if not name.backlog}
    return outcome
