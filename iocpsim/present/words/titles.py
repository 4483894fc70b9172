"""The one message in the title of each chart."""

from collections.abc import Mapping, Sequence

from iocpsim.experiment.findings.of_sweeps import Cliff, PoolSizes, RuleOfThumb
from iocpsim.experiment.findings.parts import Aside, Finding, Row
from iocpsim.experiment.points import PointResult
from iocpsim.measure import metrics
from iocpsim.measure.metrics import Metric
from iocpsim.measure.outcome import OK

from . import wording
from .sweeps import rule_in_brief
from .wording import capitalized, shown


def of_column(findings: Sequence[Finding], points: Mapping[PointResult, Row], name: Metric) -> str:
    """What was found about it, or else its range."""
    for each in findings if name == metrics.THROUGHPUT else ():
        found = each.finding if isinstance(each, Aside) else each
        if isinstance(found, RuleOfThumb):
            return rule_in_brief(found)
        if isinstance(found, Cliff):
            return "Throughput falls once the threads in use outgrow the shared cache"
        if isinstance(found, PoolSizes) and len(found.sweeps) == 1:
            [size] = found.sweeps
            if size.enough and size.enough.share and size.tried[-1].is_enough:
                return f"Throughput gains little beyond {wording.threads(size.enough.threads)}"
    label = capitalized(wording.name_of(name))
    known = sorted((p for p in points if p[name].known), key=lambda point: point[name].mean)
    if not known:
        return f"{label} is not known at any point"
    low, high = (shown(name, known[end][name].mean) for end in (0, -1))
    if name == metrics.OVERHEAD:
        return (
            f"Switching between threads takes {'' if low == high else 'at most '}{high} of the "
            "CPU time"
        )
    if low == high:
        text = f"{label}: {low}"
    else:
        least, most = (wording.case(points[known[end]].case) for end in (0, -1))
        text = f"{label}: from {low} with {least}, to {high} with {most}"
    fails = any(point.status != OK for point in points if point not in known)
    return f"{text}, where the server works" if fails else text


def of_recovery(rows: Sequence[Row]) -> str:
    down = [row.case for row in rows if row.recovery and row.recovery.stays_down]
    if not down:
        return "By the end of the load, the server keeps up"
    text = "The server has not recovered when the load ends"
    return f"{text}, with {wording.cases(down, 3)}" if len(down) < len(rows) else text
