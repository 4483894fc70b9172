"""Running every point of a scenario."""

from __future__ import annotations

from functools import cached_property
from html import escape
from io import StringIO
from itertools import islice
from typing import TYPE_CHECKING

from iocpsim.measure import metrics
from iocpsim.scenario import Scenario, as_scenario

from . import tables
from .execute.runner import OnProgress, running
from .points import PointResult
from .verdict import verdict

if TYPE_CHECKING:
    from pandas import DataFrame


class Result:
    """A finished sweep. In Jupyter it shows its verdict and its main columns."""

    def __init__(self, scenario: Scenario, points: list[PointResult]) -> None:
        self.scenario = scenario
        self.points = points

    @cached_property
    def summary(self) -> DataFrame:
        """summary.csv: one row for each point."""
        return _frame(tables.summary_csv(self.points))

    @cached_property
    def replications(self) -> DataFrame:
        """replications.csv: one row for each replication of each point."""
        return _frame(tables.replications_csv(self.points))

    @cached_property
    def verdict(self) -> list[str]:
        return verdict(self.scenario, self.points)

    def __repr__(self) -> str:
        return "\n".join([self.scenario.name, *self.verdict])

    def _repr_html_(self) -> str:
        keys = list(self.summary.columns[: len(self.scenario.axes) + 1])
        main = [metrics.THROUGHPUT, metrics.MEAN, metrics.P99, metrics.CPU]
        table = self.summary[[*keys, *main, metrics.SWITCHES, "limited_by"]].to_html(
            index=False, na_rep="", float_format="{:.5g}".format, max_rows=20
        )
        return as_html(self.scenario.name, self.verdict, table)


def as_html(title: str, sentences: list[str], table: str = "") -> str:
    items = "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences)
    page = f"<b>{escape(title)}</b><ul>{items}</ul>{table}"
    return page.replace("$", "<span>$</span>")  # or Jupyter typesets what lies between two


def run(
    scenario: Scenario | str,
    *,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
    on_progress: OnProgress | None = None,
) -> Result:
    """Simulate every point, on all cores unless `jobs` or a Dask `cluster` address is given."""
    scenario = as_scenario(scenario)
    tasks = [(p.setup, index) for p in scenario.points for index in range(p.setup.run.replications)]
    with running(jobs, cache, cluster, on_progress) as runner:
        outcomes = iter(runner.run(tasks))
    points = [
        PointResult(point, list(islice(outcomes, point.setup.run.replications)))
        for point in scenario.points
    ]
    return Result(scenario, points)


def _frame(csv: str) -> DataFrame:
    import pandas  # slow to import, and the command line never needs it

    return pandas.read_csv(StringIO(csv), keep_default_na=False, na_values=[""])
