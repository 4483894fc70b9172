"""What to change, what that does, and where the time goes today."""

import math

from iocpsim.experiment.findings.of_advice import (
    Actions,
    Advice,
    Change,
    Headroom,
    Spent,
    TimeSlice,
    TimeSpent,
)
from iocpsim.experiment.findings.parts import COLLAPSE, DEADLOCK, JOBS_BEHIND, STALL

from . import actions, wording
from .blocks import Code, Said, Section, Table
from .wording import capitalized, label, listed, percent, shown

_DOING = {
    "running": "computing",
    "switching": "in context switches",
    "spinning": "spinning for {}",
    "ready": "waiting for a CPU",
    "stopped": "stopped by {}",
    "background": 'on the background job "{}"',
    "blocked": "blocked on {}",
    "slot": "waiting for a slot of {}",
    "queue": "queued for a thread",
    "batch": "behind other requests in a batch",
    "io": "awaiting I/O",
    "timer": "awaiting a timer",
    "branches": "{}",
}
_RISKS = {
    DEADLOCK: "a deadlock",
    STALL: "a stall",
    COLLAPSE: "a collapse",
    JOBS_BEHIND: "a backlog of jobs",
}
_HOLDERS = {"queue": "the pool's threads", "ready": "the threads on the CPUs"}


def advice(found: Advice) -> Said:
    if found.is_sound:
        yield (
            Section.ANSWER,
            " ".join(
                [
                    wording.in_case(found.case, "nothing needs to change."),
                    *_headroom(found.headroom),
                ]
            ),
        )
    elif found.changes:
        yield from _recommendation(found, found.changes[0])
    else:
        yield Section.ANSWER, "None of the changes that we tried surely helps."
    if found.changes:
        yield from _changes(found)
    for sentence, which in (
        ("We also tried {}, with no clear gain.", found.no_help),
        ("We also tried {}, with worse results.", found.worse),
        ("We could not settle the effect of {}.", found.unsettled),
    ):
        if which:
            yield Section.CHANGES, sentence.format(_names(which))


def effect(found: Advice, change: Change) -> str:
    """Such as "cuts p99 from 50 ms to 27 ms"."""
    column, after = found.metric, change.after.value
    before, name = found.figures.get(column), label(column)
    if before is None or (found.before is None and not before):
        return (
            f"gets the server working, and {name} {wording.is_or_are(column)} then "
            f"{shown(column, after)}"
        )
    if math.isclose(before, after, rel_tol=0.02):
        return f"leaves {name} at about {shown(column, after)}"
    verb = "raises" if after > before else "cuts"
    return f"{verb} {name} from {shown(column, before)} to {shown(column, after)}"


def today(found: Advice) -> str:
    return f"No change, with {wording.case(found.case)}" if found.case else "No change"


def note(change: Change) -> str:
    if change.can_deadlock:
        return "deadlocks under more load"
    if change.meets_goals is False and change.suffices:
        return "probably meets the goal"
    return "meets the goal" if change.meets_goals else ""


def _recommendation(found: Advice, first: Change) -> Said:
    text = f"{actions.order(first.actions)}. That {effect(found, first)}"
    text += ", which meets the goal." if first.meets_goals else "."
    if first.removes_a_risk:
        text += f" It also removes the risk of {_RISKS[found.danger]}."
    if not first.suffices:
        text = f"No change that we tried is enough, but this one helps most. {text}"
    elif not found.settings_suffice:
        text += " Changing only settings, such as the pool's size, was not enough."
    elif any(change.can_deadlock for change in found.changes) and not first.can_deadlock:
        text += " With more threads, it would still deadlock under a higher load."
    elif code := [x for x in found.changes[1:] if x.suffices and x.actions[0].kind == "async"]:
        text += (
            f" If you can change the code, there is another fix. {actions.order(code[0].actions)}."
        )
    if any(action.what == "concurrency" for action in first.actions):
        text += f" {wording.CONCURRENCY_IS}"
    yield Section.ANSWER, text
    if lines := list(filter(None, map(actions.in_code, first.actions))):
        yield Section.ANSWER, Code("\n".join(lines))


def _changes(found: Advice) -> Said:
    others = [column for column in found.columns if column != found.metric]
    rows = [
        [today(found), *(shown(x, found.figures.get(x)) for x in (found.metric, *others)), ""],
        *(
            [
                f"{number}. {actions.order(change.actions)}",
                wording.with_bounds(found.metric, change.after),
                *(shown(column, change.figures.get(column)) for column in others),
                note(change),
            ]
            for number, change in enumerate(found.changes, 1)
        ),
    ]
    lead = "These changes would make it faster still" if found.is_sound else "These changes help"
    bounded = any(wording.bounds(found.metric, change.after) for change in found.changes)
    how = " Brackets give a result's likely range, with 95% confidence." if bounded else ""
    yield Section.CHANGES, f"{lead}. We simulated each one.{how}"
    headings = ["Change", *map(wording.heading, (found.metric, *others)), ""]
    yield Section.CHANGES, Table(headings, rows if found.figures else rows[1:])
    lines = []
    for number, change in enumerate(found.changes, 1):
        lines.append(f"{number}. {actions.options(change.set)}")
        code = filter(None, map(actions.in_code, change.actions))
        lines += (f"   In your code: {each}" for each in code if number > 1 or found.is_sound)
    text = "For a full report on one of them, add its options to iocpsim run."
    if any(
        key.startswith(("handler.", "background."))
        for change in found.changes
        for key in change.set
    ):
        text += " The options count steps from 0, so they write step 2 as 1."
    yield Section.CHANGES, text
    yield Section.CHANGES, Code("\n".join(lines))


def _names(several: tuple[Actions, ...]) -> str:
    return listed(list(dict.fromkeys(map(actions.name, several))))


def _headroom(room: Headroom | None) -> list[str]:
    if room is None:
        return []
    [goal, *_] = room.goals
    still = "meet the goal" if len(room.goals) == 1 else "meet the goals"
    if not room.are_the_users:
        still = f"keep its mean latency within {shown(goal.column, goal.limit)}, twice today's"
    if room.factor == 1:
        return [f"There is little room for more load, if the server is to {still}."]
    more = f"{room.factor - 1:.0%} more" if room.factor < 2 else f"{room.factor:.2g} times the"
    about = "about" if room.is_the_edge else "at least"
    load = f" ({wording.load_name(room.load)})" if room.load.rate or room.load.clients else ""
    return [f"The server can take {about} {more} load{load}, and still {still}."]


def time_slice(found: TimeSlice) -> Said:
    before, after = (shown(found.metric, x) for x in (found.before, found.after))
    yield (
        Section.ANSWER,
        (
            "Part of this gain depends on the short time slice of "
            f"{wording.time(found.quantum)}, as "
            "on client "
            f"editions of Windows. With the 187.5 ms of Windows Server, the same change takes "
            f"{label(found.metric)} from {before} to {after}."
        ),
    )


def doing(part: Spent) -> str:
    if part.state == "queue" and part.what:
        return (
            "queued for their own pool's thread"
            if part.what == "*"
            else f"queued for a thread of {part.what}"
        )
    return _DOING[part.state].format(part.what)


def spending(found: TimeSpent) -> str:
    """Such as "Requests spend 80% of their time queued for a thread"."""
    who = f'"{found.kind}" requests' if found.kind else "requests"
    if found.slowest:
        who = f"the slowest {100 * found.slowest:g}% of {who}"
    first, who = found.parts[0], f"at the worst moment, {who}" if found.is_at_the_worst else who
    return f"{capitalized(who)} spend {percent(first.share)} of their time {doing(first)}"


def time_spent(found: TimeSpent) -> Said:
    wait, said = found.wait, [f"{spending(found)}."]
    if wait and wait != found.parts[0]:
        said = [f"{spending(found)}, and {percent(wait.share)} {doing(wait)}."]
    if found.commonest:
        kind, share = found.commonest
        how_many = "They are all" if share == 1 else f"Of them, {percent(share)} are"
        said.append(f'{how_many} "{kind}" requests.')
    if found.held_back:
        said.append(
            "Some threads sit idle, since the concurrency value limits how many run at once."
        )
    if wait and (holders := found.holders):
        whose = _HOLDERS.get(wait.state, f"the holders of {wait.what}")
        whose = "the threads that do run" if found.held_back else whose
        said.append(
            f"Meanwhile {whose} spend {percent(holders.share)} of their time {doing(holders)}."
        )
        said.append(f"Over the whole run, the CPUs are {percent(found.cpu_busy)} busy.")
    yield Section.ANSWER, " ".join(said)
