"""What could go wrong with a server that works."""

from iocpsim.experiment.findings.of_points import (
    ColdStart,
    Collapses,
    DeadlockRisk,
    HoldCycle,
    JobsBehind,
    StallRisk,
    StormRisk,
)
from iocpsim.measure import metrics

from . import wording
from .blocks import Said, Section
from .wording import capitalized, in_case, percent, shown


def deadlock_risk(risk: DeadlockRisk) -> Said:
    pool = f"the pool {risk.pool}".strip()
    why = "Its threads wait for work that needs a thread of the same pool."
    if risk.clients:
        today, more = risk.clients
        text = f"{pool} copes with this load's {today:,} clients, "
        text += f"but {more:,} clients would deadlock it. {why}"
    elif risk.after is None:
        text = f"{pool} can deadlock under this load, though it did not in these short runs. {why}"
    else:
        size = wording.threads(risk.safe_size or 0)
        size = f"a maximum of {size}" if risk.grows else size
        text = (
            f"{pool} is expected to deadlock by chance after roughly "
            f"{wording.time(risk.after)}. {why} By the same estimate, "
            f"{size} would last a year under this load."
        )
    yield Section.RISKS, in_case(risk.case, text)


def hold_cycle(risk: HoldCycle) -> Said:
    first, *others = names = risk.resources
    requests = wording.counted(risk.requests, "request")
    at_once = f"the server can deadlock if it has {requests} at once."
    if risk.needs_more_threads:
        at_once = f"keep the pool small. With enough threads to run {requests}, it can deadlock."
    if others:
        pairs = zip(names, (*others, first), strict=True)
        how = ". Another ".join(f"holds {held} and waits for {wanted}" for held, wanted in pairs)
        text = f"{at_once} One {how}. Always take them in the same order."
    else:
        text = (
            f"{at_once} Each holds a slot of {first} and waits for another, so none is ever freed. "
            "Free the first slot before taking the second."
        )
    yield Section.RISKS, in_case(risk.case, text)


def stall_risk(risk: StallRisk) -> Said:
    pool = f"the pool {risk.pool}".strip()
    when = "at any time" if risk.after < 60 else f"roughly every {wording.time(risk.after)}"
    text = (
        f"{pool} can stall {when}. In a stall, every thread waits for work that needs a free "
        "thread, until the pool adds one. We estimate that a minimum size of "
        f"{wording.threads(risk.safe_minimum)} is just enough to make stalls rarer than one a year."
    )
    yield Section.RISKS, in_case(risk.case, text)


def jobs_behind(risk: JobsBehind) -> Said:
    text = f"background jobs pile up for ever, because they alone need all of {risk.limit}."
    yield Section.RISKS, in_case(risk.case, text)


def storm_risk(risk: StormRisk) -> Said:
    text = "a stall longer than the timeout could start a retry storm that never ends."
    if risk.attempts and risk.capacity:
        attempts, most = (shown(metrics.THROUGHPUT, x) for x in (risk.attempts, risk.capacity))
        text += (
            f" Retries would raise the load to {attempts}, and the server can do {most} at most."
        )
    else:
        text += " Retries would raise the load to more than the server can do."
    named = risk.cases[0] and f"With {wording.cases(risk.cases, 12, 'or')}, {text}"
    yield Section.RISKS, named or capitalized(text)


def collapses(found: Collapses) -> Said:
    if found.collapsed:
        text = (
            f"the server collapsed in {found.collapsed:,} of {found.runs:,} runs. Those runs never "
            "caught up, or their requests took over ten times as long as usual."
        )
        yield Section.RISKS, in_case(found.case, text)
        return
    text = (
        f"bad luck could tip this server into a collapse, which none of {found.runs:,} runs met. "
        f"That rules out only a collapse that comes in over {percent(found.ruled_out)} of runs."
    )
    if found.runs < found.enough_runs:
        text += f" To rule out 2%, add --set run.replications={found.enough_runs}."
    yield Section.DOUBTS, in_case(found.case, text)


def cold_start(risk: ColdStart) -> Said:
    size = wording.threads(round(risk.grows_to))
    end = f"is still growing at {size}" if risk.still_growing else f"settles at about {size}"
    yield (
        Section.RISKS,
        in_case(
            risk.case,
            f"the server needs {wording.time(risk.takes)} to catch up after each start, and "
            "requests "
            f"take up to {wording.time(risk.longest)} meanwhile. The pool grows from its "
            "minimum of "
            f"{risk.minimum:,}, and {end}.",
        ),
    )
