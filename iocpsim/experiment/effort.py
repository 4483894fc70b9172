"""Roughly how long a scenario takes to run, from its demands alone."""

from iocpsim.scenario import Model, Scenario
from iocpsim.scenario.model.demand import Demand
from iocpsim.scenario.model.model import AUTO_BUDGET

_SECONDS_PER_EVENT = 2.5e-6
_START_AND_CHARTS = 2


def seconds(scenario: Scenario, cores: int) -> float:
    """With an empty cache. Retries, and pools that settle slowly, can take several times this."""
    models = [point.model for point in scenario.points] + [row.model for row in scenario.measured]
    events = sum(model.run.replications * _events(model) for model in models)
    workers = min(cores, sum(model.run.replications for model in models))
    return _START_AND_CHARTS + events * _SECONDS_PER_EVENT / workers


def _events(model: Model) -> float:
    """In one replication."""
    demand, load, run = Demand(model), model.load, model.run
    each, rate = 1 + demand.count(), demand.throughput / 1e9
    if load.timed:
        sent = rate * load.end if load.clients else sum(s.requests for s in load.stretches)
        return each * (sent + len(load.script)) * (1 + load.retries / 3)
    warm_up = each * (1000 * demand.lightness + rate * (run.warmup or 0))
    if run.requests or run.duration:
        return warm_up + each * (run.requests or rate * (run.duration or 0))
    budget = run.budget or AUTO_BUDGET
    use = demand.throughput / demand.capacity if load.rate else 0
    queueing = 2000 * (use / (1 - use) / 100 / run.precision) ** 2 if use < 1 else 0
    for_precision = (2500 if load.saturated else 6000) * demand.lightness * max(
        1, demand.variability()
    ) + queueing
    for_precision = max(for_precision, 20 * demand.requests_in_a_cycle)
    for_settling = budget * any(pool.grows_slowly for pool in model.pools)
    span = demand.usual_span - load.think.moments.long * load.is_a_crowd
    return warm_up + max(min(each * for_precision, budget) + for_settling, each * 5.5 * rate * span)
