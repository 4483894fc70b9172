"""One replication of one point, from a setup to its outcome."""

import math

from iocpsim.measure import metrics
from iocpsim.measure.outcome import DEADLOCKED, OK, OVERLOADED, Outcome
from iocpsim.scenario import THREADS, Demand, Setup, limits, trial
from iocpsim.server import Deadlock, Reading, Server

from . import bottleneck
from .overload import BacklogWatch, OverCapacity, stressed
from .steady import FallsBehind, SteadyRun
from .timed import run_timed


def replicate(setup: Setup, replication: int) -> Outcome:
    try:
        if setup.load.timed:
            return run_timed(Server(setup, replication))
        if setup.load.rate:
            return _run_open(setup, replication, setup.load.rate)
        return _run_closed(setup, replication)
    except Deadlock as deadlock:
        columns = {metrics.THROUGHPUT: 0.0, metrics.DEADLOCK_AT: deadlock.time / 1e9}
        return Outcome(DEADLOCKED, columns, deadlock.finished, "a deadlock", deadlock.waits)


def _run_open(setup: Setup, replication: int, rate: float) -> Outcome:
    if rate >= Demand(setup).capacity and not setup.sheds:
        return _overloaded(_run_closed(stressed(setup), replication), at_capacity=True)
    run = SteadyRun(setup, replication)
    watch = BacklogWatch(run)
    try:
        reading = run.run()
        outcome = _outcome(run, reading, bottleneck.of_open_run(reading, timed=False))
        watch.after_run()
    except OverCapacity:
        outcome = _overloaded(_run_closed(stressed(setup), replication), at_capacity=True)
        outcome.simulated += run.server.finished
    except FallsBehind:
        reading = run.last_look()
        limit = max(reading.delays, key=reading.delays.__getitem__, default=Demand(setup).scarcest)
        outcome = _overloaded(_outcome(run, reading, limit), at_capacity=False)
        outcome.columns[metrics.BACKLOG] = max(run.backlog)
    outcome.probed = watch.probed
    return outcome


def _run_closed(setup: Setup, replication: int) -> Outcome:
    run = SteadyRun(setup, replication)
    reading = run.run()

    def more_threads_help(view: Setup) -> bool:
        pool, columns = view.pool, reading.columns
        if pool.can.grows or pool.threads == limits.THREADS:
            return True
        more = min(math.ceil(1.15 * pool.threads), limits.THREADS)
        changes = {
            view.key(THREADS): more,
            "run.duration": "auto",
            "run.requests": columns[metrics.REQUESTS] or 1,
        }
        try:
            larger = SteadyRun(trial(setup, changes), replication).run().columns
        except Deadlock:
            return False
        return larger[metrics.THROUGHPUT] > 1.01 * columns[metrics.THROUGHPUT]

    return _outcome(run, reading, bottleneck.of_closed_run(setup, reading, more_threads_help))


def _outcome(run: SteadyRun, reading: Reading, limited_by: str) -> Outcome:
    outcome = reading.outcome(OK, run.server.finished, limited_by)
    outcome.out_of_budget, outcome.still_growing = run.out_of_budget, run.still_growing
    return outcome


def _overloaded(outcome: Outcome, at_capacity: bool) -> Outcome:
    """A run at capacity had clients of its own, so its start says nothing of the real load's."""
    cold = (metrics.CAUGHT_UP, metrics.COLD_LONGEST, metrics.COLD_BACKLOG) if at_capacity else ()
    outcome.status, outcome.latencies, outcome.delays = OVERLOADED, {}, {}
    outcome.columns = {n: x for n, x in outcome.columns.items() if not n.backlog and n not in cold}
    return outcome
