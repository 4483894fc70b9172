"""One replication of one point, from a setup to its outcome."""

from iocpsim.measure import metrics
from iocpsim.measure.outcome import DEADLOCKED, OK, OVERLOADED, Outcome
from iocpsim.scenario import Demand, Setup
from iocpsim.server import Deadlock, Server

from . import bottleneck
from .overload import BacklogWatch, Overloaded, stressed
from .steady import SteadyRun
from .timed import run_timed


def replicate(setup: Setup, replication: int) -> Outcome:
    try:
        if setup.load.timed:
            return run_timed(Server(setup, replication))
        if setup.load.rate:
            return _run_open(setup, replication, setup.load.rate)
        return _measure(SteadyRun(setup, replication))
    except Deadlock as deadlock:
        columns = {metrics.THROUGHPUT: 0.0, metrics.DEADLOCK_AT: deadlock.time / 1e9}
        return Outcome(DEADLOCKED, columns, deadlock.finished, "a deadlock", deadlock.waits)


def _run_open(setup: Setup, replication: int, rate: float) -> Outcome:
    if rate >= Demand(setup).capacity:
        return _measure_capacity(setup, replication)
    run = SteadyRun(setup, replication)
    watch = BacklogWatch(run.server)
    run.after_slice = watch.after_slice
    try:
        outcome = _measure(run)
        watch.after_run()
    except Overloaded:
        outcome = _measure_capacity(setup, replication)
        outcome.simulated += run.server.finished
    outcome.probed = watch.probed
    return outcome


def _measure_capacity(setup: Setup, replication: int) -> Outcome:
    outcome = _measure(SteadyRun(stressed(setup), replication))
    outcome.status = OVERLOADED
    outcome.columns = {name: value for name, value in outcome.columns.items() if not name.backlog}
    return outcome


def _measure(run: SteadyRun) -> Outcome:
    reading = run.run()
    return Outcome(
        OK,
        reading.columns,
        run.server.finished,
        bottleneck.of_steady_run(run.server.setup, reading),
        out_of_budget=run.out_of_budget,
        thread_shares=reading.thread_shares,
    )
