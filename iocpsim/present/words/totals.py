"""Two runs side by side, in figures."""

from collections.abc import Sequence

from iocpsim.experiment.findings.parts import Row
from iocpsim.measure import metrics
from iocpsim.measure.outcome import OK

from . import wording
from .blocks import Table
from .points import figure

_COLUMNS = (metrics.THROUGHPUT, metrics.MEAN, metrics.P99, metrics.FAILED, metrics.CPU)


def totals(sides: Sequence[tuple[str, Row, int]]) -> Table:
    """Each has its name, the figures of its whole runs, and how many finish in the window."""
    return Table(
        ["Over whole runs", *map(wording.heading, _COLUMNS), "Status", "Finished in this window"],
        [
            [
                name,
                *(figure(row, column) for column in _COLUMNS),
                "" if row.status == OK else row.status,
                f"{finished:,}",
            ]
            for name, row, finished in sides
        ],
    )
