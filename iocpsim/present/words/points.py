"""How one server fares, what could go wrong with it, and how far to trust the run."""

from statistics import fmean

from iocpsim.experiment.findings.of_points import (
    ColdStart,
    Collapses,
    DeadlockRisk,
    HoldCycle,
    LatencyWithoutQueue,
    NothingFinished,
    NoWorkingSet,
    OneReplication,
    StallRisk,
    Standing,
    StillGrowing,
    StormRisk,
    TooClose,
    Unseen,
)
from iocpsim.experiment.findings.parts import (
    COLLAPSE,
    DEADLOCK,
    MET,
    MISSED,
    STALL,
    UNDECIDED,
    UNSETTLED,
    UNTRUSTED,
    GoalResult,
    Recovery,
    Row,
)
from iocpsim.measure import metrics
from iocpsim.measure.outcome import OK, OVERLOADED

from . import wording
from .blocks import Said, Section, Table
from .wording import capitalized, in_case, listed, percent, shown

_RULINGS = {MISSED: "missed", UNDECIDED: "too close to call", MET: "met"}
OBSTACLES = {
    DEADLOCK: "the server can deadlock",
    STALL: "the pool can stall",
    COLLAPSE: "some runs collapse",
    UNSETTLED: "the runs are too short to tell",
    UNTRUSTED: "the model is in doubt",
}


def standing(found: Standing) -> Said:
    row = found.row
    lead = [_fate(found), *_goals(found)]
    if row.status == OK and found.goals:
        lead = [*lead[1:], lead[0]]
    yield Section.ANSWER, " ".join([in_case(row.case, lead[0]), *map(capitalized, lead[1:])])
    if found.stuck:
        yield Section.ANSWER, f"{wording.deadlock(found.stuck.waits, by_name=False)}."
    if storm := found.storm:
        first, all_ = (shown(metrics.THROUGHPUT, x) for x in (storm.first_attempts, storm.attempts))
        yield (
            Section.ANSWER,
            (
                "This is a retry storm. Clients time out and try again, which raises the "
                "load from "
                f"{first} to {all_}. Of the work that the server finishes, "
                f"{percent(storm.wasted)} is "
                "for clients that have already given up."
            ),
        )
    if found.too_slow:
        own, timeout = map(wording.time, found.too_slow)
        yield Section.ANSWER, f"The steps themselves take {own}, and the timeout is {timeout}."
    columns = metrics.MEAN, metrics.P99
    rows = [[kind, *(figure(row, name.of(kind)) for name in columns)] for kind in found.kinds]
    if any(any(cells[1:]) for cells in rows):
        yield Section.EVIDENCE, Table(["Kind of request", *map(wording.heading, columns)], rows)


def figure(row: Row, column: str) -> str:
    return shown(column, row.figures.get(column))


def recovery(of: Recovery) -> str:
    """Such as "recovers after 12 s"."""
    times, runs = of.times, of.replications
    if of.stays_down:
        text = "is still catching up at the end" if of.still_draining else "stays down"
        return f"{text} in {runs - len(times)} of {runs} runs" if times else text
    text = f"recovers after {wording.time(fmean(times))}" if any(times) else "keeps up"
    return f"{text} in {len(times)} of {runs} runs" if len(times) < runs else text


def _fate(found: Standing) -> str:
    row, load, stuck = found.row, found.row.load, found.stuck
    served, offered = figure(row, metrics.THROUGHPUT), wording.load_name(load)
    if stuck:
        text = f"the server deadlocks after {wording.time(stuck.after)}."
        if stuck.replications < stuck.out_of:
            text += f" That happened in {stuck.replications} of {stuck.out_of} runs."
        return text
    if row.status == OVERLOADED and not load.timed:
        if not load.rate:
            return f"the server never catches up with its clients. It finishes {served}."
        if row.figures[metrics.THROUGHPUT] < load.rate:
            return f"the server is overloaded: {offered} arrive, and it finishes only {served}."
        return f"the server is overloaded: it finishes {served}, and never clears its queue."
    if row.recovery and (row.recovery.stays_down or any(row.recovery.times)):
        text = f"the server falls behind, and {recovery(row.recovery)}."
    elif row.status == OVERLOADED:
        text = "the server is still falling behind when the load stops."
    elif load.rate and not load.timed and not row.figures.get(metrics.FAILED):
        text = f"the server keeps up with {offered}."
    elif load.rate or load.clients or load.saturated:
        text = f"the server finishes {served}."
    else:
        text = "the server gets through its load."
    return " ".join([text, *_figures(row, [each.goal.column for each in _deciding(found)])])


def _figures(row: Row, told: list[str]) -> list[str]:
    said = []
    if failed := row.figures.get(metrics.FAILED):
        said.append(f"{capitalized(percent(failed))} of requests fail or time out.")
    known = [name for name in (metrics.MEAN, metrics.P99) if name in row.figures.keys() - told]
    if latencies := [f"{wording.label(name)} is {figure(row, name)}" for name in known]:
        said.append(f"{capitalized(listed(latencies))}.")
    return said


def _goals(found: Standing) -> list[str]:
    if not found.goals:
        return []
    row, told = found.row, _deciding(found)
    subject = "the goal is" if len(found.goals) == 1 else "the goals are"
    verdict = f"{subject} {_RULINGS[row.ruling]}"
    if row.status != OK and not (told and all(each.figure for each in told)):
        return [f"{verdict}."]
    if not told:
        return [f"{subject} {row.ruling}, because {OBSTACLES[row.obstacle]}."]
    first, *others = map(_against, told)
    return [f"{verdict}: {first}", *others]


def _deciding(found: Standing) -> list[GoalResult]:
    """None, if something other than their figures decides the goals."""
    row = found.row
    if row.ruling == UNDECIDED and row.obstacle:
        return []
    return [each for each in found.goals if each.ruling == row.ruling]


def _against(result: GoalResult) -> str:
    column, limit = result.goal.column, shown(result.goal.column, result.goal.limit)
    bound = "at least" if metrics.named(column).unit == "/s" else "at most"
    if result.failed or not (result.figure or result.ends):
        return f"{wording.standing(result)}, and {wording.label(column)} should be {bound} {limit}."
    verb = "had to be" if result.ruling == MET else "should be"
    return f"{wording.standing(result)}, and {verb} {bound} {limit}."


def deadlock_risk(risk: DeadlockRisk) -> Said:
    pool = f"the pool {risk.pool}".strip()
    why = "Its threads wait for work that needs a thread of the same pool."
    if risk.clients:
        today, more = risk.clients
        text = f"{pool} works for {today:,} clients, but deadlocks with {more:,}. {why}"
    else:
        text = (
            f"{pool} is expected to deadlock by chance after roughly "
            f"{wording.time(risk.after or 0)}. {why} By the same estimate, "
            f"{wording.threads(risk.safe_size or 0)} would last a year under this load."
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
        f"{pool} can stall {when}, with every thread waiting for work that needs one of them. "
        f"By our estimate, a minimum of {risk.safe_minimum:,} would go a year without that."
    )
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


def too_close(doubt: TooClose) -> Said:
    where = f"The goals are too close to call with {wording.cases(doubt.cases)}. "
    how = f"To settle it, add --set run.replications={doubt.replications}."
    yield Section.DOUBTS, where + how if doubt.cases[0] else how


def one_replication(_: OneReplication) -> Said:
    yield (
        Section.DOUBTS,
        (
            "With one replication there are no intervals, so a difference cannot be told "
            "from chance."
        ),
    )


def unseen(doubt: Unseen) -> Said:
    what = f'"{doubt.kind}"' if doubt.kind else "a step"
    often = f" {doubt.together} times in a row" if doubt.together > 1 else ""
    said = [
        in_case(doubt.case, "the runs were too short to know some of the latencies."),
        f"Once in about {float(f'{doubt.one_in:.2g}'):,.0f} requests, {what} takes "
        f"{wording.time(doubt.time)}{often}, and the runs had {doubt.requests:,.0f} requests in all.",
    ]
    if doubt.holds_up >= 0.001:
        said.append(f"Such stalls would hold up roughly {percent(doubt.holds_up)} of all requests.")
    if doubt.replications:
        said.append(f"To simulate enough of them, add --set run.replications={doubt.replications}.")
    yield Section.RISKS, " ".join(said)


def still_growing(doubt: StillGrowing) -> Said:
    size = wording.threads(round(doubt.threads))
    text = (
        f"the pool was still growing when the runs ended, at {size}. "
        "The figures describe it on the way, and may change. To see where it settles, raise "
        "run.budget or lower the pool's max_threads."
    )
    yield Section.RISKS, in_case(doubt.case, text)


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


def nothing_finished(_: NothingFinished) -> Said:
    yield (
        Section.DOUBTS,
        "No request finished in some runs, so they are too short to mean anything.",
    )


def latency_without_queue(_: LatencyWithoutQueue) -> Said:
    yield (
        Section.DOUBTS,
        (
            "The load is saturated, so its queue never empties. Latency here leaves out the "
            "time in "
            "that queue, and is not what a client would see."
        ),
    )


def no_working_set(_: NoWorkingSet) -> Said:
    yield (
        Section.DOUBTS,
        (
            "So many threads can outgrow the processor's shared cache, which this scenario "
            "leaves out. "
            "To count that cost, set machine.working_set."
        ),
    )
