"""What `run`, `size` and `fit` return."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

lazy from pandas import DataFrame  # slow to import, and the command line never needs it

from iocpsim.experiment.findings.of_advice import Advice
from iocpsim.experiment.findings.of_fits import Fitted
from iocpsim.experiment.findings.of_runs import Conclusions
from iocpsim.experiment.findings.of_searches import Answer, PoolAnswer
from iocpsim.experiment.findings.parts import Aside, Finding
from iocpsim.experiment.measured import Check
from iocpsim.experiment.points import PointResult
from iocpsim.scenario import Scenario

from . import pages
from .output import documents, tables
from .words.actions import order
from .words.table import summary_table
from .words.verdict import verdict
lazy from .output import report  # it draws, and so needs matplotlib


class _Shown:
    scenario: Scenario
    findings: Sequence[Finding]

    @cached_property
    def verdict(self) -> list[str]:
        """Its paragraphs and tables, as plain text."""
        return verdict(self.findings)

    def found[F: Finding](self, kind: type[F]) -> F | None:
        """The first finding of that class."""
        every = (each.finding if isinstance(each, Aside) else each for each in self.findings)
        return next((each for each in every if isinstance(each, kind)), None)

    def __repr__(self) -> str:
        return "\n\n".join([self.scenario.name, *self.verdict])

    def _repr_html_(self) -> str:
        return pages.for_jupyter("verdict.html", title=self.scenario.name, said=self.verdict)


class Checked(_Shown):
    """What sets a model beside its measurements."""

    checks: list[Check]

    @cached_property
    def measured(self) -> DataFrame:
        """measured.csv: one row for each load test."""
        return _frame(tables.measured(self.checks))


class Result(Checked):
    """A finished run. In Jupyter it shows what its report does."""

    def __init__(
        self, scenario: Scenario, points: list[PointResult], checks: list[Check], found: Conclusions
    ) -> None:
        self.scenario, self.points, self.checks = scenario, points, checks
        self.findings, self.rows = found.findings, found.rows
        #: What `--strict` asks: whether every point is `ok`, and meets any goals that it has.
        self.passes = found.passes

    @cached_property
    def summary(self) -> DataFrame:
        """summary.csv: one row for each point."""
        return _frame(tables.summary(self.points, self.rows))

    @cached_property
    def replications(self) -> DataFrame:
        """replications.csv: one row for each replication of each point."""
        return _frame(tables.replications(self.points))

    @cached_property
    def over_time(self) -> DataFrame:
        """over-time.csv: the course of each point that has a timed load."""
        return _frame(tables.over_time(self.points))

    @cached_property
    def advice(self) -> DataFrame:
        """advice.json: one row for each change that helps, with the recommended one first."""
        columns = [
            "change",
            "kinds",
            "set",
            "metric",
            "before",
            "after",
            "low",
            "high",
            "meets_goals",
        ]
        if not (advice := self.found(Advice)):
            return DataFrame(columns=columns)
        whole = documents.of_advice(advice)
        named = zip(advice.changes, whole["changes"], strict=True)
        rows = [whole | row | {"change": order(change.actions)} for change, row in named]
        return DataFrame(rows, columns=columns)

    def table(self) -> str:
        """The main columns as HTML, with their units and intervals."""
        headings, rows = summary_table(self.scenario, self.points, self.rows, wide=True)
        return pages.render(
            "table.html", headings=headings, rows=rows, keys=len(self.scenario.axes)
        )

    def _repr_html_(self) -> str:
        return pages.for_jupyter("result.html", **report.for_a_notebook(self))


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
        self, scenario: Scenario, answers: Sequence[Answer], warnings: Sequence[Finding]
    ) -> None:
        self.scenario, self.answers, self._warnings = scenario, answers, warnings
        self.findings = [*warnings, *answers]
        first = answers[0]
        self.key, self.value, self.trusted = first.key, first.value, first.trusted
        found = first.found if isinstance(first, PoolAnswer) else None
        self.threads = round(found.value) if found else None
        self.concurrency = found.concurrency if found else None
        self.requests_simulated = sum(answer.requests_simulated for answer in answers)

    @cached_property
    def verdict(self) -> list[str]:
        """Each answer is followed by its own risks."""
        return verdict(self._warnings) + [*verdict([each, *each.risks]) for each in self.answers]

    def to_dict(self) -> dict[str, Any]:
        """size.json."""
        answers = [
            documents.of_answer(x, verdict([*self._warnings, x, *x.risks])) for x in self.answers
        ]
        names = "key", "value", "threads", "concurrency", "trusted"
        first = {name: answers[0].get(name) for name in names}
        return first | {"requests_simulated": self.requests_simulated, "answers": answers}


class Fit(Checked):
    """`values` are in the units of summary.csv, and `scenario` has them."""

    def __init__(
        self, scenario: Scenario, findings: Sequence[Finding], checks: list[Check]
    ) -> None:
        self.scenario, self.findings, self.checks = scenario, findings, checks
        [fitted] = (each for each in findings if isinstance(each, Fitted))
        self.values = {each.key: each.value for each in fitted.values}
        self.fits = fitted.fits

    def to_dict(self) -> dict[str, Any]:
        """fit.json."""
        return documents.of_fit(self.findings) | {"verdict": list(map(str, self.verdict))}
