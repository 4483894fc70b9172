"""Which search answers `size`, at which points."""

from iocpsim.errors import InputError
from iocpsim.experiment.execute.runner import Runner
from iocpsim.scenario import CONCURRENCY, THREADS, Model, Scenario, dotted_key

from .reach import Reach, reach
from .sizing import Sized, answer, answers

_LOADS = ("load.rate", "load.clients")


def narrowed(scenario: Scenario, vary: str | None) -> Scenario:
    """With no sweep of what is searched for."""
    if vary is not None:
        key = dotted_key(vary)
        return scenario.without_sweep_of(*(_LOADS if key in _LOADS else [key]))
    pools = [pool for point in scenario.points for pool in point.model.pools]
    return scenario.without_sweep_of(*{p.key(k) for p in pools for k in (THREADS, CONCURRENCY)})


def answered(scenario: Scenario, vary: str | None, runner: Runner) -> list[Sized | Reach]:
    found = [
        each
        for point in scenario.points
        for each in _at(scenario.describe(point), point.model, vary and dotted_key(vary), runner)
    ]
    if not found:
        raise InputError("pool.policy is per_request, which has no pool to size")
    return found


def _at(label: str, model: Model, key: str | None, runner: Runner) -> list[Sized] | list[Reach]:
    if key is None:
        return answers(label, model, runner)
    for pool in model.pools:
        if key == pool.key(THREADS):
            sized = pool.policy.reuses_threads
            return [answer(label, model, pool, runner, keeps_gate=True)] if sized else []
    return [reach(label, model, key, runner)]
