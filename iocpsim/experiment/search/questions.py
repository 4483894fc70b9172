"""Which search answers `size`, at which points."""

from iocpsim.errors import InputError
from iocpsim.experiment.execute.runner import Runner
from iocpsim.scenario import CONCURRENCY, THREADS, Scenario, Setup, dotted_key

from .key_search import KeySearch, Reach
from .sizing import Answer, answer, answers

_LOADS = ("load.rate", "load.clients")


def narrowed(scenario: Scenario, vary: str | None) -> Scenario:
    """With no sweep of what is searched for."""
    if vary is not None:
        key = dotted_key(vary)
        return scenario.without_sweep_of(*(_LOADS if key in _LOADS else [key]))
    views = [view for point in scenario.points for view in point.setup.by_pool]
    return scenario.without_sweep_of(*{v.key(k) for v in views for k in (THREADS, CONCURRENCY)})


def answered(scenario: Scenario, vary: str | None, runner: Runner) -> list[Answer | Reach]:
    found = [
        each
        for point in scenario.points
        for each in _at(scenario.describe(point), point.setup, vary and dotted_key(vary), runner)
    ]
    if not found:
        raise InputError("pool.policy is per_request, which has no pool to size")
    return found


def _at(label: str, setup: Setup, key: str | None, runner: Runner) -> list[Answer] | list[Reach]:
    if key is None:
        return answers(label, setup, runner)
    for view in setup.by_pool:
        if key == view.key(THREADS):
            sized = view.pool.can.reuses_threads
            return [answer(label, view, runner, keeps_gate=True)] if sized else []
    return [KeySearch(setup, key, runner).find(label)]
