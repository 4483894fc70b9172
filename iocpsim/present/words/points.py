"""How one server fares."""

from statistics import fmean

from iocpsim.experiment.findings.of_points import (
    Standing,
)
from iocpsim.experiment.findings.parts import (
    COLLAPSE,
    DEADLOCK,
    JOBS_BEHIND,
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
from iocpsim.scenario import VARIANT

from . import wording
from .blocks import Said, Section, Table
from .wording import capitalized, in_case, listed, percent, shown

_RULINGS = {MISSED: "missed", UNDECIDED: "too close to call", MET: "met"}
OBSTACLES = {
    DEADLOCK: "the server can deadlock",
    STALL: "the pool can stall",
    JOBS_BEHIND: "background jobs pile up",
    COLLAPSE: "some runs collapse",
    UNSETTLED: "the runs are too short to tell",
    UNTRUSTED: "the model is in doubt",
}


def standing(found: Standing) -> Said:
    row = found.row
    lead = [_fate(found), *_goals(found)]
    if row.status == OK and found.goals:
        lead = [*lead[1:], lead[0]]
    text = " ".join([in_case(row.case, lead[0]), *map(capitalized, lead[1:])])
    is_a_variant = row.case and row.case[0].key == VARIANT
    yield Section.ANSWER, text.replace("With ", "With the variant ", 1) if is_a_variant else text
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
    if rows := [cells for cells in rows if any(cells[1:])]:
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
        return f"the server is at its limit: it finishes {served}, with nothing to spare."
    if row.recovery and (row.recovery.stays_down or any(row.recovery.times)):
        text = f"the server falls behind, and {recovery(row.recovery)}."
    elif row.status == OVERLOADED:
        text = "the server is still falling behind when the load stops."
    elif load.rate and not load.timed and not row.figures.get(metrics.FAILED):
        text = f"the server keeps up with {offered}."
    elif load.rate or load.clients or load.saturated:
        text = f"the server finishes {served.removesuffix('/s')} requests a second."
    elif row.figures.get(metrics.FAILED):
        text = "the server reaches the end of its load."
    else:
        text = "the server finishes every request."
    told = [each.goal.column for each in _deciding(found)]
    return " ".join([text, *_figures(row, told, bool(found.kinds))])


def _figures(row: Row, told: list[str], has_kinds: bool) -> list[str]:
    said = []
    if failed := row.figures.get(metrics.FAILED):
        said.append(f"{capitalized(percent(failed))} of requests fail or time out.")
    known = [name for name in (metrics.MEAN, metrics.P99) if name in row.figures.keys() - told]
    if latencies := [f"{wording.label(name)} is {figure(row, name)}" for name in known]:
        over = "over all kinds of request, " if has_kinds else ""
        said.append(f"{capitalized(over + listed(latencies))}.")
    if paused := row.figures.get(metrics.PAUSED):
        said.append(f"Pauses stop every thread for {percent(paused)} of the time.")
    if throttled := row.figures.get(metrics.THROTTLED):
        said.append(
            f"The CPU quota runs out, and stops every thread for {percent(throttled)} of the time."
        )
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
    verb = "the goal is" if result.ruling == MET else "should be"
    return f"{wording.standing(result)}, and {verb} {bound} {limit}."
