"""Which fitted values the measurements leave open."""

from itertools import combinations

import numpy as np

from iocpsim.experiment.fitting import Solution, Vector

_OPEN = 0.3  # a 95% half-width, of the logarithm
_TIED = 0.9  # a correlation


def unsettled(solution: Solution) -> list[int]:
    return np.flatnonzero(1.96 * np.sqrt(np.diag(solution.covariance)) > _OPEN).tolist()


def confounded(solution: Solution) -> list[tuple[int, int]]:
    """Pairs of which each would be known if the other were, but one can make up for the other."""
    covariance, loose = solution.covariance, set(unsettled(solution))
    matters = np.linalg.norm(solution.slopes, axis=0) * _OPEN > 1.96 / 2
    precision = np.linalg.inv(covariance)

    def tied(matrix: Vector, a: int, b: int) -> bool:
        return bool(matrix[a, b] ** 2 > _TIED**2 * matrix[a, a] * matrix[b, b])

    return [
        (a, b)
        for a, b in combinations(range(len(solution.values)), 2)
        if loose & {a, b}
        and matters[[a, b]].all()
        and (tied(covariance, a, b) or tied(precision, a, b))
    ]
