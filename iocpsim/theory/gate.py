"""The port's concurrency gate as a Markov chain."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import coo_array  # slow to import, and seldom needed
lazy from scipy.sparse.linalg import spsolve

_State = tuple[int, int, int]  # threads in the first burst, blocked, and in the second burst


class Gate(NamedTuple):
    throughput: float
    active_mean: float
    over_limit: float


def gate(limit: int, threads: int, before: float, wait: float, after: float) -> Gate:
    """A saturated port with a CPU for every thread and free switches.

    A handler computes for `before`, blocks for `wait` and computes for `after`, all exponential.
    """

    def moves(first: int, blocked: int, second: int) -> Iterator[tuple[_State, float]]:
        room = first + second - 1 < limit  # once one thread has stopped counting
        parked = first + blocked + second < threads
        if first:
            yield (first - 1 + (room and parked), blocked + 1, second), first / before
        if blocked:
            yield (first, blocked - 1, second + 1), blocked / wait
        if second:
            yield (first + room, blocked, second - 1), second / after

    states: list[_State] = [(min(limit, threads), 0, 0)]
    index = {states[0]: 0}
    flows: list[tuple[int, int, float]] = []
    for source, state in enumerate(states):
        for target, rate in moves(*state):
            if target not in index:
                index[target] = len(states)
                states.append(target)
            flows += [(index[target], source, rate * wait), (source, source, -rate * wait)]
    # One balance equation is redundant: in its place, the chances add up to 1.
    flows = [flow for flow in flows if flow[0]] + [(0, n, 1.0) for n in range(len(states))]
    rows, columns, rates = zip(*flows, strict=True)
    total = np.zeros(len(states))
    total[0] = 1
    chance = spsolve(coo_array((rates, (rows, columns))).tocsc(), total)
    first, _, second = np.array(states).T
    return Gate(
        throughput=float(chance @ second / after),
        active_mean=float(chance @ (first + second)),
        over_limit=float(chance[first + second > limit].sum()),
    )
