"""One replication of one point, from a model to its outcome."""

from iocpsim.garbage import collected_if_large, seldom_collected
from iocpsim.measure import metrics
from iocpsim.measure.outcome import CUT_SHORT, DEADLOCKED, OK, OVERLOADED, Outcome
from iocpsim.scenario import Model, Shortcut
from iocpsim.server import Deadlock, Reading, Server, TooLong

from .overload import BacklogWatch, OverCapacity, grown, needs_watching, stressed, surely_overloaded
from .steady import FallsBehind, SteadyRun
from .timed import run_timed

_EVENTS_PER_REQUEST = 4  # for a run whose own count is lost


@collected_if_large()
@seldom_collected()
def replicate(model: Model, replication: int) -> Outcome:
    try:
        if model.load.timed:
            return run_timed(Server(model, replication))
        if needs_watching(model):
            return _run_watched(model, replication)
        return _run(SteadyRun(model, replication))
    except Deadlock as deadlock:
        columns = {metrics.THROUGHPUT: 0.0, metrics.DEADLOCK_AT: deadlock.time / 1e9}
        events = _EVENTS_PER_REQUEST * deadlock.finished
        return Outcome(DEADLOCKED, columns, deadlock.finished, deadlock.waits, events=events)
    except TooLong:
        return Outcome(CUT_SHORT, {}, 0, events=model.run.most_events or 0)


def _run_watched(model: Model, replication: int) -> Outcome:
    if surely_overloaded(model):
        return _under_overload(model, replication)
    run = SteadyRun(model, replication)
    watch = BacklogWatch(run)
    try:
        outcome = _run(run)
        watch.after_run()
    except OverCapacity:
        outcome = _under_overload(model, replication)
        outcome.simulated += run.server.finished
        outcome.events += run.server.work
    except FallsBehind:
        outcome = _overloaded(_outcome(run, run.last_look()))
        outcome.columns[metrics.BACKLOG] = max(run.backlog)
    outcome.probed = watch.probed
    outcome.events += _EVENTS_PER_REQUEST * watch.probed
    return outcome


def _under_overload(model: Model, replication: int) -> Outcome:
    """What it delivers once its pools have grown. This run's start is no real cold start."""
    if model.allows(Shortcut.CAPACITY):
        outcome = _overloaded(_run(SteadyRun(stressed(model), replication)))
    else:
        run = SteadyRun(grown(model), replication)
        outcome = _overloaded(_outcome(run, run.behind_for_good()))
    for name in (metrics.CAUGHT_UP, metrics.COLD_LONGEST, metrics.COLD_BACKLOG):
        outcome.columns.pop(name, None)
    return outcome


def _run(run: SteadyRun) -> Outcome:
    return _outcome(run, run.run())


def _outcome(run: SteadyRun, reading: Reading) -> Outcome:
    outcome = reading.outcome(OK, run.server.served)
    outcome.still_growing, outcome.events = run.still_growing, run.server.work
    return outcome


def _overloaded(outcome: Outcome) -> Outcome:
    outcome.status, outcome.latencies = OVERLOADED, {}
    outcome.columns = {name: value for name, value in outcome.columns.items() if not name.backlog}
    return outcome
