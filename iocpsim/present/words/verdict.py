"""A verdict: each finding in its template, with the answer first and the doubts last."""

from collections.abc import Callable, Iterable
from typing import Any, get_type_hints

from iocpsim.experiment.findings.parts import Aside, Finding

from . import advice, doubts, fits, logs, points, risks, searches, sweeps
from .blocks import Said, Section


def _aside(aside: Aside) -> Said:
    for section, text in TEMPLATES[type(aside.finding)](aside.finding):
        yield max(section, Section.EVIDENCE), text


_ALL: list[Callable[[Any], Said]] = [
    *(points.standing, risks.deadlock_risk, risks.hold_cycle, risks.stall_risk),
    *(risks.storm_risk, risks.collapses, risks.cold_start, risks.jobs_behind),
    *(doubts.still_growing, doubts.unseen, doubts.too_close, doubts.one_replication),
    *(doubts.nothing_finished, doubts.latency_without_queue, doubts.no_working_set),
    *(advice.advice, advice.time_slice, advice.time_spent),
    *(sweeps.rule_of_thumb, sweeps.pool_sizes, sweeps.choice, sweeps.cliff, sweeps.comparison),
    *(sweeps.goal_count, searches.pool_answer, searches.key_answer),
    *(fits.fitted, fits.misfit, fits.match, fits.failures_in_test, fits.inflated, fits.distrust),
    *(logs.beside_the_log, logs.damaged_lines, logs.unmatched, _aside),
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
