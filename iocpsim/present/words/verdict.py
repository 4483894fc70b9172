"""A verdict: each finding in its template, with the answer first and the doubts last."""

from collections.abc import Callable, Iterable
from typing import Any, get_type_hints

from iocpsim.experiment.findings.parts import Aside, Finding

from . import advice, fits, points, searches, sweeps
from .blocks import Said, Section


def _aside(aside: Aside) -> Said:
    for section, text in TEMPLATES[type(aside.finding)](aside.finding):
        yield max(section, Section.EVIDENCE), text


_ALL: list[Callable[[Any], Said]] = [
    *(points.standing, points.deadlock_risk, points.hold_cycle, points.stall_risk),
    *(points.storm_risk, points.collapses, points.cold_start, points.still_growing, points.unseen),
    *(points.too_close, points.one_replication, points.nothing_finished),
    *(points.latency_without_queue, points.no_working_set),
    *(advice.advice, advice.time_slice, advice.time_spent),
    *(sweeps.rule_of_thumb, sweeps.pool_sizes, sweeps.choice, sweeps.cliff, sweeps.comparison),
    *(sweeps.goal_count, searches.pool_answer, searches.key_answer),
    *(fits.fitted, fits.misfit, fits.match, fits.failures_in_test, fits.inflated, fits.distrust),
    _aside,
]
#: By the class of finding that each takes.
TEMPLATES = {next(iter(get_type_hints(template).values())): template for template in _ALL}


def sections(findings: Iterable[Finding]) -> dict[Section, list[str]]:
    said: dict[Section, list[str]] = {section: [] for section in Section}
    for finding in findings:
        for section, text in TEMPLATES[type(finding)](finding):
            said[section].append(text)
    return said


def verdict(findings: Iterable[Finding]) -> list[str]:
    return [*texts for texts in sections(findings).values()]
