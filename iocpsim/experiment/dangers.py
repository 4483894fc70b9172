"""What makes a server unsafe, however good its figures are."""

import math
from functools import lru_cache
from statistics import median

from iocpsim.measure import metrics
from iocpsim.measure.outcome import DEADLOCKED, OK, OVERLOADED
from iocpsim.scenario import Model
from iocpsim.scenario.model.demand import Demand
from iocpsim.scenario.model.hold_order import deadlocking_cycle

from .findings.parts import COLLAPSE, DEADLOCK, JOBS_BEHIND, STALL
from .points import PointResult
from .replicate.risk import YEAR, Risk

COLLAPSED = 10  # times the usual mean latency
#: If none of these collapses, a collapse in one run of fifty is ruled out.
RUNS_TO_RULE_OUT = 149


@lru_cache(maxsize=256)
def foreseen(model: Model) -> str:
    """A danger that the scenario itself shows, and that no run is long enough to meet."""
    risks = {pool: Risk(model, pool) for pool in model.pools}
    if deadlocking_cycle(model) or any(r.mean_time(pool.most) < YEAR for pool, r in risks.items()):
        return DEADLOCK
    if not model.load.timed and model.background and Demand(model).too_small_for_its_jobs:
        return JOBS_BEHIND
    return STALL if any(risk.time_to_stall < YEAR for risk in risks.values()) else ""


def danger(point: PointResult) -> str:
    if point.status == DEADLOCKED:
        return DEADLOCK
    return foreseen(point.model) or (COLLAPSE if collapses(point) else "")


@lru_cache(maxsize=256)
def can_collapse(model: Model) -> bool:
    """Whether luck can tip one run of a timed load into a storm, a stall or a deadlock."""
    risks = (Risk(model, pool) for pool in model.pools)
    return model.load.timed and any(model.load.retries or r or r.waits_for_tasks for r in risks)


def is_fragile(point: PointResult) -> bool:
    """With nothing random in it, one run shows them all."""
    means = {run.columns.get(metrics.MEAN) for run in point.outcomes}
    return can_collapse(point.model) and (len(means) > 1 or len(point.outcomes) == 1)


def collapses(point: PointResult) -> int:
    """How many of its runs fared far worse than most."""
    if point.status != OK or not can_collapse(point.model):
        return 0
    means = [run.columns.get(metrics.MEAN, math.nan) for run in point.outcomes]
    usual = median([mean for mean in means if mean >= 0] or [math.inf])
    return sum(
        mean > COLLAPSED * usual or run.status == OVERLOADED
        for mean, run in zip(means, point.outcomes, strict=True)
    )


def rarest_ruled_out(runs: int) -> float:
    """A collapse in this share of runs would have shown in so many, 95 times in 100."""
    return float(1 - 0.05 ** (1 / runs))
