"""What `run` and `size` return."""

import math
from collections.abc import Sequence
from functools import cached_property
from html import escape
from typing import Any

lazy from pandas import DataFrame  # slow to import, and the command line never needs it

from iocpsim.experiment.findings.pools import PoolSweep
from iocpsim.experiment.fitting import Solution
from iocpsim.experiment.measured import Check
from iocpsim.experiment.points import PointResult
from iocpsim.experiment.search.reach import Reach
from iocpsim.experiment.search.sizing import Answer
from iocpsim.experiment.targets import MET, ruling
from iocpsim.measure.outcome import OK
from iocpsim.scenario import Scenario

from . import pages
from .output import documents, tables
from .words import fit, measured, reach, sizing
from .words.table import summary_table
from .words.text import typeset
from .words.verdict import verdict


class _Shown:
    scenario: Scenario
    verdict: list[str]

    def __repr__(self) -> str:
        return "\n".join([self.scenario.name, *self.verdict])

    def _repr_html_(self) -> str:
        return as_html(self.scenario.name, self.verdict)


class Checked(_Shown):
    """What sets a model beside its measurements."""

    checks: list[Check]

    @cached_property
    def measured(self) -> DataFrame:
        """measured.csv: one row for each load test."""
        return _frame(tables.measured(self.checks))


class Result(Checked):
    """A finished sweep. In Jupyter it shows its verdict and its main columns."""

    def __init__(
        self,
        scenario: Scenario,
        points: list[PointResult],
        pools: list[PoolSweep],
        checks: list[Check],
    ) -> None:
        self.scenario = scenario
        self.points = points
        self.checks = checks
        before, after = measured.verdict(scenario, checks)
        self.verdict = [*before, *verdict(scenario, points, pools), *after]
        self.verdict += measured.errors_in_the_test(checks)

    @property
    def passes(self) -> bool:
        """What `--strict` asks: whether every point is `ok`, and meets any goals that it has."""
        return all(point.status == OK and ruling(point) in (MET, "") for point in self.points)

    @cached_property
    def summary(self) -> DataFrame:
        """summary.csv: one row for each point."""
        return _frame(tables.summary(self.points))

    @cached_property
    def replications(self) -> DataFrame:
        """replications.csv: one row for each replication of each point."""
        return _frame(tables.replications(self.points))

    @cached_property
    def over_time(self) -> DataFrame:
        """over-time.csv: the course of each point that has a timed load."""
        return _frame(tables.over_time(self.points))

    def table(self) -> str:
        """The main columns as HTML, with their units and intervals."""
        headings, rows = summary_table(self.scenario, self.points, wide=True)
        return pages.render(
            "table.html", headings=headings, rows=rows, keys=len(self.scenario.axes)
        )

    def _repr_html_(self) -> str:
        return as_html(self.scenario.name, self.verdict, self.table())


def as_html(title: str, said: list[str], table: str = "") -> str:
    items = "".join(f"<li>{escape(typeset(sentence))}</li>" for sentence in said)
    page = f"<b>{escape(title)}</b><ul>{items}</ul>{table}"
    return page.replace("$", "<span>$</span>")  # or Jupyter typesets what lies between two


def _frame(rows: tables.Rows) -> DataFrame:
    frame = DataFrame(
        [[math.nan if c == "" else c for c in row] for row in rows[1:]], columns=rows[0]
    )
    for name in frame.columns[frame.dtypes == "object"]:  # such as 8 beside `unlimited`
        frame[name] = frame[name].map(str, na_action="ignore")
    return frame


class Sizing(_Shown):
    """`key`, `value`, `threads` and `concurrency` are the first answer's, and may be None."""

    def __init__(
        self, scenario: Scenario, answers: Sequence[Answer | Reach], checks: list[Check]
    ) -> None:
        self.scenario = scenario
        self.answers = answers
        first = answers[0]
        self.key, self.value = first.key, first.value
        setting = first.setting if isinstance(first, Answer) else None
        self.threads = setting.threads if setting else None
        self.concurrency = setting.concurrency if setting else None
        self.requests_simulated = sum(answer.trials.requests_simulated for answer in answers)
        self.verdict = measured.verdict(scenario, checks)[0] + [
            f"With {_case(answer)}: {sentence}" if _case(answer) and not index else sentence
            for answer in answers
            for index, sentence in enumerate(sentences(answer))
        ]

    def to_dict(self) -> dict[str, Any]:
        """size.json."""
        answers = [documents.of_answer(answer, sentences(answer)) for answer in self.answers]
        first = {name: answers[0].get(name) for name in ("key", "value", "threads", "concurrency")}
        return first | {"requests_simulated": self.requests_simulated, "answers": answers}


def sentences(answer: Answer | Reach) -> list[str]:
    return sizing.sentences(answer) if isinstance(answer, Answer) else reach.sentences(answer)


def _case(answer: Answer | Reach) -> str:
    return answer.label.replace("params.", "")


class Fit(Checked):
    """`values` are in the units of summary.csv, and `scenario` has them."""

    def __init__(self, scenario: Scenario, solution: Solution, checks: list[Check]) -> None:
        self.scenario, self.solution, self.checks = scenario, solution, checks
        self.values = {k.key: x for k, x in zip(solution.knobs, solution.values, strict=True)}
        self.fits = solution.fits
        self.verdict = list(fit.sentences(solution, checks))

    def to_dict(self) -> dict[str, Any]:
        """fit.json."""
        return documents.of_fit(self.solution, self.checks) | {"verdict": self.verdict}
