"""What the demands alone rule out, with no simulation."""

from functools import lru_cache, partial
from itertools import count

import numpy as np
from numpy.typing import NDArray

from iocpsim.experiment.replicate.overload import surely_overloaded
from iocpsim.experiment.targets import Target
from iocpsim.measure import metrics
from iocpsim.measure.outcome import OVERLOADED, Outcome
from iocpsim.scenario import Model, Shortcut, Time
from iocpsim.scenario.model.capacities import CPUS
from iocpsim.scenario.model.demand import Demand
from iocpsim.scenario.model.sources import Kind
from iocpsim.scenario.model.steps import own_times
from iocpsim.server.streams import Streams

_DRAWS = 100_000


def over_capacity(demand: Demand) -> bool:
    model = demand.model
    return model.allows(Shortcut.BOUNDS) and model.load.steady_rate >= demand.capacity


def overloaded_outcome(model: Model) -> Outcome | None:
    """What stands for a run that need not be made. Its throughput is the most that it could be."""
    if not surely_overloaded(model):
        return None
    demand = Demand(model)
    columns = {metrics.THROUGHPUT: demand.capacity, metrics.DURATION: 1}
    return Outcome(OVERLOADED, columns, 0, fullness={demand.scarcest: 1})


def at_best(demand: Demand, target: Target) -> float | None:
    """The best that any pool could make that figure, if even that surely misses the goal."""
    model, metric = demand.model, target.metric
    if not model.allows(Shortcut.BOUNDS):
        return None
    if metric.unit == "s":
        times = _own_times(model.kinds, model.run.seed, metric.owner) / 1e9
        if target.slower:
            surely, best = np.quantile(times, [1 - 1.2 * target.slower, 1 - target.slower])
        else:
            surely, best = times.mean() - 4 * times.std() / len(times) ** 0.5, times.mean()
        return float(best) if surely > target.value else None
    if model.load.timed or model.sheds:
        return None
    if target.at_least:
        return demand.throughput if demand.throughput < target.value else None
    busy = demand.needs[CPUS].use(model.load.rate)
    return busy if metric == metrics.CPU and busy > target.value else None


@lru_cache(maxsize=8)  # most keys that are searched leave the steps alone
def _own_times(kinds: frozendict[str, Kind], seed: int, only: str) -> NDArray[np.float64]:
    """Sums of a request's steps, which no pool shortens; of one kind if it is named."""
    streams, sources, totals = Streams(seed, 0), count(), []

    def draw(size: int, time: Time) -> NDArray[np.float64]:
        return np.fromiter(streams.times(time, next(sources)), float, size)

    for name, kind in kinds.items():
        size = round(_DRAWS * (name == only if only else kind.share))
        totals.append(np.zeros(size) + own_times(kind.steps, partial(draw, size)))
    return np.concatenate(totals)
