"""What the demands alone rule out, with no simulation."""

from functools import reduce
from itertools import count

import numpy as np
from numpy.typing import NDArray

from iocpsim.experiment.targets import Target
from iocpsim.measure import metrics
from iocpsim.measure.outcome import OVERLOADED, Outcome
from iocpsim.scenario import Demand, Setup, Step
from iocpsim.scenario.spec.demand import CPUS
from iocpsim.server.streams import Streams

_DRAWS = 100_000


def over_capacity(demand: Demand) -> bool:
    load = demand.setup.load
    return bool(load.rate and not load.timed and load.rate >= demand.capacity)


def surely_overloaded(setup: Setup) -> Outcome | None:
    """What stands for a run that need not be made. Its throughput is the most that it could be."""
    demand = Demand(setup)
    if setup.sheds or not over_capacity(demand):
        return None
    columns = {metrics.THROUGHPUT: demand.capacity, metrics.DURATION: 1}
    return Outcome(OVERLOADED, columns, 0, demand.scarcest)


def at_best(demand: Demand, target: Target) -> float | None:
    """The best that any pool could make that figure, if even that surely misses the goal."""
    setup, metric = demand.setup, target.metric
    if setup.load.arrivals or setup.phase_handlers:
        return None
    if metric.unit == "s":
        times = _own_times(setup, metric.owner) / 1e9
        if target.slower:
            surely, best = np.quantile(times, [1 - 1.2 * target.slower, 1 - target.slower])
        else:
            surely, best = times.mean() - 4 * times.std() / len(times) ** 0.5, times.mean()
        return float(best) if surely > target.value else None
    if setup.load.timed or setup.sheds:
        return None
    if target.at_least:
        return demand.throughput if demand.throughput < target.value else None
    busy = demand.needs[CPUS].use(setup.load.rate or 0)
    return busy if metric == metrics.CPU and busy > target.value else None


def _own_times(setup: Setup, only: str) -> NDArray[np.float64]:
    """Sums of a request's steps, which no pool shortens; of one kind if it is named."""
    streams, sources, totals = Streams(setup.run.seed, 0), count(), []

    def total(steps: list[Step], size: int) -> NDArray[np.float64]:
        times = np.zeros(size)
        for step in steps:
            if step.parallel:  # more copies are only slower still
                branches = step.parallel * min(step.copies, 8)
                times += reduce(np.maximum, (total(branch, size) for branch in branches))
            elif step.steps:
                times += total(step.steps, size)
            elif step.post is None:
                times += np.fromiter(streams.times(step.time, next(sources)), float, size)
        return times

    for name, kind in setup.handler.items():
        share = name == only if only else setup.shares[name]
        totals.append(total(kind.steps, round(_DRAWS * share)))
    return np.concatenate(totals)
