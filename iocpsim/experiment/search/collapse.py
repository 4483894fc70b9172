"""A margin for a pool that luck can tip into a deadlock, a stall or a retry storm."""

from collections.abc import Callable, Hashable
from statistics import fmean
from typing import NamedTuple

from iocpsim.experiment.dangers import COLLAPSED
from iocpsim.measure import metrics

from .search import Search
from .trials import REPLICATIONS, Trials

_RANGES_IF_STEADY = 4  # each makes a collapse some 80 times rarer, and a trial is not a year


class Margin(NamedTuple):
    brink: float  # the largest pool that some replications collapsed with
    clear: float


def margin[Setting: Hashable](
    trials: Trials[Setting],
    search: Search[Setting],
    at: Callable[[float], Setting],
    fewest: int,
    found: int,
) -> Margin | None:
    """Each replication has a size below which it collapses, and the next may need more.

    The largest of 16 is passed once in 17 runs. Adding their range makes that five deviations.
    """

    def collapses(threads: float, replications: int) -> float:
        """The share of its first replications that do, judged by those of the pool found."""
        trials.sample([at(threads), at(found)], replications)
        ours, theirs = (trials.values(at(n), metrics.MEAN)[:replications] for n in (threads, found))
        return fmean(one > COLLAPSED * other for one, other in zip(ours, theirs, strict=True))

    def never(threads: float) -> bool:
        return all(collapses(threads, n) == 0 for n in REPLICATIONS)

    def not_always(threads: float) -> bool:
        return any(collapses(threads, n) < 1 for n in REPLICATIONS)

    tried = (n for n in range(1, found) if at(n) in trials.outcomes)
    shares = {n: collapses(n, len(trials.outcomes[at(n)])) for n in tried}
    doomed = [threads for threads, share in shares.items() if share == 1]
    ranges = 1 if trials.model.load.timed else _RANGES_IF_STEADY
    midway = (found + ranges * max(doomed, default=0)) // (ranges + 1)
    harmed = max((threads for threads, share in shares.items() if share), default=0)
    if not harmed or (harmed < midway and never(midway)):
        return None  # the margin would end below it
    brink, unluckiest = search.bisect(harmed, found, never)
    hopeless = next((n for n in reversed(doomed) if not not_always(n)), fewest - 1)
    _, luckiest = search.bisect(hopeless, unluckiest, not_always)
    return Margin(brink, unluckiest + ranges * (unluckiest - luckiest))
