"""Where a pool's working sets outgrow the shared cache, and what avoiding that saves."""

from collections.abc import Iterator

from iocpsim.experiment.findings import comparing, symptoms
from iocpsim.experiment.findings.pools import PoolSweep
from iocpsim.experiment.points import PointResult
from iocpsim.measure import metrics
from iocpsim.scenario import Scenario

from . import wording
from .wording import in_case, percent

_MOST = 4


def sentences(scenario: Scenario, sweeps: list[PoolSweep]) -> Iterator[str]:
    def case(sweep: PoolSweep) -> str:
        return wording.case(scenario, sweep.largest.point, sweep.key)

    falling = [sweep for sweep in sweeps if sweep.cliff][:_MOST]
    for sweep in falling:
        below, above = (sweep.pool(point).threads for point in sweep.cliff or ())
        last = sweep.largest
        said = (
            f"there is a cliff between {below:,} and {wording.threads(above)}, since the shared "
            f"cache has room for {last.model.machine.cached_sets:,} working sets"
        )
        yield in_case(case(sweep), f"{said}.")
    spared = (s for s in sweeps if not any(map(symptoms.outgrows_the_cache, s.tried)))
    for sweep in [s for s in spared if falling and s.is_enough(s.largest)][:1]:
        last, used = sweep.largest, round(sweep.largest[metrics.THREADS_USED].mean)
        size = wording.pool_size(sweep.pool(last))
        said = f"there is none up to {size}, of which {used:,} take any work"
        yield in_case(case(sweep), f"{said}. There, switches and reloads take {_cost(last)}.")
        for other in falling:
            if _comparable(last, other.largest):
                worse = f"{_cost(other.largest)}{_loss(other.largest, last)}"
                yield f"With {case(other)} they take {worse}."


def _cost(point: PointResult) -> str:
    return f"{percent(point[metrics.OVERHEAD].mean)} of the CPU time"


def _comparable(one: PointResult, other: PointResult) -> bool:
    ours, theirs = one.model, other.model
    same = (ours.load, [pool.threads for pool in ours.pools], ours.machine.cpus)
    return same == (theirs.load, [pool.threads for pool in theirs.pools], theirs.machine.cpus)


def _loss(point: PointResult, best: PointResult) -> str:
    if metrics.THROUGHPUT not in comparing.changes(point, best):
        return ""
    change = point[metrics.THROUGHPUT].mean / best[metrics.THROUGHPUT].mean - 1
    return f", and throughput is {abs(change):.0%} {'lower' if change < 0 else 'higher'}"
