"""All that the explorer shows of a scenario: each point's figures, its state and an excerpt."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from iocpsim.errors import InputError
from iocpsim.garbage import seldom_collected
from iocpsim.measure import metrics
from iocpsim.scenario import CONCURRENCY, THREADS, UNLIMITED, Scenario, limits
from iocpsim.scenario.model.capacities import CPUS
from iocpsim.trace.survey import Survey

from .conclusions.point import case_of, row_of, standing
from .excerpt import excerpt
from .execute.runner import Runner
from .findings.of_points import State
from .points import PointResult
from .simulate import simulate

_FULL, _CPUS_FULL = 0.9, 0.98


class Stop(NamedTuple):
    """One position of the sliders."""

    point: PointResult
    state: State
    excerpt: Survey


def with_a_sweep(scenario: Scenario) -> Scenario:
    """If it has none, the first pool's size and concurrency value, where those do anything."""
    if scenario.swept:
        return scenario
    model = scenario.points[0].model
    pool, sweep = model.front, {}
    cpus = max(1, model.machine.cpus // pool.copies)

    def round_about(own: int, times: Sequence[float], most: int) -> list[int]:
        return sorted({own, *(n for each in times if 1 <= (n := int(each * cpus)) <= most)})

    if pool.policy.reuses_threads:
        most = pool.max_threads if pool.policy.grows else limits.THREADS // pool.copies
        times = (0.5, 1, 2, 4, 8, 16, 2 * pool.threads / cpus)
        sweep[THREADS] = list[object](round_about(pool.threads, times, most))
    if pool.policy.gated:
        values = round_about(pool.port.concurrency, (0.5, 1, 2), limits.THREADS)
        sweep[CONCURRENCY] = [*(each for each in values if each != UNLIMITED), "unlimited"]
    return scenario.set({f"sweep.{pool.key(key)}": values for key, values in sweep.items()})


@seldom_collected()
def stops(scenarios: Sequence[Scenario], runner: Runner) -> list[list[Stop]]:
    if (count := sum(len(each.points) for each in scenarios)) > limits.POINTS_EXPLORED:
        raise InputError(
            f"the sweep has {count:,} points, and the explorer's limit is "
            f"{limits.POINTS_EXPLORED:,}; pin a key with --set, or sweep fewer values"
        )
    points = iter(simulate([*each.points for each in scenarios], runner))
    return [[_stop(each, x) for x in islice(points, len(each.points))] for each in scenarios]


def _stop(scenario: Scenario, point: PointResult) -> Stop:
    row = row_of(point, case_of(scenario, point.point), [metrics.ACTIVE])
    [pool, *others] = point.model.pools
    is_plain = not (others or pool.policy.grows or pool.copies > 1)
    full = [name for name, share in point.fullness.items() if share >= _FULL]
    if full[1:] and point.fullness[CPUS] < _CPUS_FULL:  # something else leaves them idle at times
        full = [name for name in full if name != CPUS]
    return Stop(point, State(standing(point, row), next(iter(full), ""), is_plain), excerpt(point))
