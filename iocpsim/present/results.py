"""What `run` and `size` return."""

from __future__ import annotations

import math
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

from iocpsim.experiment.findings.pools import PoolSweep
from iocpsim.experiment.points import PointResult
from iocpsim.experiment.search.search import Setting
from iocpsim.experiment.search.sizing import Answer
from iocpsim.measure import metrics
from iocpsim.scenario import UNLIMITED, Scenario

from .output import tables
from .words.sizing import sentences
from .words.verdict import verdict

if TYPE_CHECKING:
    from pandas import DataFrame


class _Shown:
    scenario: Scenario
    verdict: list[str]

    def __repr__(self) -> str:
        return "\n".join([self.scenario.name, *self.verdict])

    def _repr_html_(self) -> str:
        return as_html(self.scenario.name, self.verdict)


class Result(_Shown):
    """A finished sweep. In Jupyter it shows its verdict and its main columns."""

    def __init__(
        self, scenario: Scenario, points: list[PointResult], pools: list[PoolSweep]
    ) -> None:
        self.scenario = scenario
        self.points = points
        self.verdict = verdict(scenario, points, pools)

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

    def _repr_html_(self) -> str:
        keys = list(self.summary.columns[: len(self.scenario.axes) + 1])
        main = [metrics.THROUGHPUT, metrics.MEAN, metrics.P99, metrics.CPU]
        main += [
            n for n in (metrics.GOODPUT, metrics.FAILED, metrics.RECOVERED) if n in self.summary
        ]
        table = self.summary[[*keys, *main, metrics.SWITCHES, "limited_by"]].to_html(
            index=False, na_rep="", float_format="{:.5g}".format, max_rows=20
        )
        return as_html(self.scenario.name, self.verdict, table)


def as_html(title: str, said: list[str], table: str = "") -> str:
    items = "".join(f"<li>{escape(sentence)}</li>" for sentence in said)
    page = f"<b>{escape(title)}</b><ul>{items}</ul>{table}"
    return page.replace("$", "<span>$</span>")  # or Jupyter typesets what lies between two


def _frame(rows: tables.Rows) -> DataFrame:
    import pandas  # slow to import, and the command line never needs it

    frame = pandas.DataFrame(
        [[math.nan if c == "" else c for c in row] for row in rows[1:]], columns=rows[0]
    )
    for name in frame.columns[frame.dtypes == "object"]:  # such as 8 beside `unlimited`
        frame[name] = frame[name].map(str, na_action="ignore")
    return frame


class Sizing(_Shown):
    """`threads` and `concurrency` are those of the first answer, or None if there is none."""

    def __init__(self, scenario: Scenario, answers: list[Answer]) -> None:
        self.scenario = scenario
        self.answers = answers
        first = answers[0].setting
        self.threads = first.threads if first else None
        self.concurrency = first.concurrency if first else None
        self.requests_simulated = sum(answer.requests_simulated for answer in answers)
        self.verdict = [
            f"With {_case(answer)}: {sentence}" if _case(answer) and not index else sentence
            for answer in answers
            for index, sentence in enumerate(sentences(answer))
        ]

    def to_dict(self) -> dict[str, Any]:
        """size.json."""
        answers = [_to_dict(answer) for answer in self.answers]
        return {
            "threads": answers[0]["threads"],
            "concurrency": answers[0]["concurrency"],
            "requests_simulated": self.requests_simulated,
            "answers": answers,
        }


def _case(answer: Answer) -> str:
    return answer.label.replace("params.", "")


def _to_dict(answer: Answer) -> dict[str, Any]:
    def setting_dict(setting: Setting | None) -> dict[str, Any]:
        threads, limit = setting or (None, None)
        return {"threads": threads, "concurrency": "unlimited" if limit == UNLIMITED else limit}

    def trial(setting: Setting) -> dict[str, Any]:
        mean, ci95 = (x if math.isfinite(x) else None for x in answer.search.estimate(setting))
        column, outcomes = answer.search.goal.column, answer.search.trials[setting]
        return setting_dict(setting) | {
            column: mean,
            f"{column}_ci95": ci95,
            "replications": len(outcomes),
        }

    return setting_dict(answer.setting) | {
        "requests_simulated": answer.requests_simulated,
        "point": answer.label,
        **({"pool": answer.search.setup.focus} if answer.search.setup.pools else {}),
        "verdict": sentences(answer),
        "rules": {name: setting.threads for name, setting in answer.rules.items()},
        "trials": [trial(setting) for setting in sorted(answer.search.trials)],
    }
