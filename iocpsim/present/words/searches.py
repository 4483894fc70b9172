"""The answers of `size`, and the evidence for them."""

from iocpsim.experiment.findings.of_advice import Action
from iocpsim.experiment.findings.of_searches import (
    Answer,
    KeyAnswer,
    PoolAnswer,
    RuledOut,
    Shortage,
    Tried,
    Unsafe,
)
from iocpsim.experiment.findings.parts import MISSED, Level
from iocpsim.measure import metrics
from iocpsim.measure.outcome import OK
from iocpsim.scenario import CONCURRENCY, format_time

from . import wording
from .actions import in_code
from .blocks import Code, Said, Section, Table
from .points import OBSTACLES
from .wording import capitalized, listed, percent, shown

_NAMES = {
    "load.rate": "rate",
    "load.clients": "number of clients",
    "load.scale": "multiple of the load",
    "machine.cpus": "number of CPUs",
}
_NEXT = "To see which changes would help, use iocpsim run with the same goals."


def amount(unit: str, value: float) -> str:
    return format_time(value) if unit == "s" else wording.number(value) + unit


def pool_answer(answer: PoolAnswer) -> Said:
    aim = _pool_aim(answer)
    if found := answer.found:
        which = (
            "That is the default, and it"
            if answer.is_the_default
            else "That is the smallest pool that"
        )
        text = f"use {_pool(answer, found)}. {which} {aim}{_and_lasts(answer)}."
        if answer.policy == "framework":
            text += " The minimum of I/O threads was set to the same number."
        yield Section.ANSWER, _labelled(answer, text)
        actions = [Action("", "threads", after=found.value, policy=answer.policy)]
        if answer.usual and found.concurrency != answer.usual:
            actions.append(Action("", "concurrency", after=found.concurrency))
        if code := [line for line in map(in_code, actions) if line and not answer.is_the_default]:
            yield Section.ANSWER, Code("\n".join(code))
    else:
        yield (
            Section.ANSWER,
            _labelled(answer, f"no pool {_surely(answer)}{aim}. {_why_not(answer)}"),
        )
    notes = {
        "the answer": answer.found,
        "the best that was found": answer.nearest,
        "one thread fewer": answer.one_fewer,
        "some runs collapse": answer.brink,
        "enough for the goals alone": answer.bare,
        **{_as_a_note(name): tried for name, tried in answer.rules.items()},
    }
    alike: dict[tuple[str, str], list[str]] = {}
    for note, tried in notes.items():
        if tried:
            alike.setdefault((f"{tried.value:,.0f}", _gives(answer, tried)), []).append(note)
    rows = [[*cells, ", and ".join(each)] for cells, each in alike.items()]
    if rows:
        yield Section.ANSWER, Table(["Threads", "Result", ""], rows)
    if answer.can_deadlock:
        yield (
            Section.ANSWER,
            (
                "Any fixed pool can deadlock here, because its threads wait for work that "
                "needs one of "
                "them. A burst or a slow dependency can do that at once, whatever the size."
            ),
        )
    if answer.set_by_a_stall:
        yield (
            Section.ANSWER,
            (
                "The risk of a stall sets this size. In a stall, every thread waits for work "
                "that needs "
                "one of them, until the pool grows. The year is one at the worst of this load."
            ),
        )
    if answer.brink:
        yield (
            Section.ANSWER,
            (
                "The answer has a margin over the largest pool that collapsed, for a run that is "
                "unluckier than those tried."
            ),
        )


def _as_a_note(rule: str) -> str:
    return rule.lower() if rule.endswith("rule") else f"the rule of {rule}"


def key_answer(answer: KeyAnswer) -> Said:
    name, value, beyond = _key_name(answer), answer.value, answer.beyond
    aim = (listed(list(map(wording.aim, answer.goals))) or "keeps up") + _with_few_failures(answer)
    ends = (amount(answer.unit, answer.trials[n].value) for n in (0, -1))
    span = f"from {' to '.join(ends)}"
    if answer.makes_no_difference and beyond is None:
        text = (
            f"the {name} makes no difference, {span}. {'Each' if value else 'None'} of them {aim}."
        )
    elif value is None:
        text = f"no {name} {span} {_surely(answer)}{aim}. {_why_not(answer)}"
    elif beyond is None and not (answer.is_whole and value == 1):
        text = f"every {name} that we tried, {span}, {aim}."
    else:
        extreme = "highest" if beyond and beyond > value else "lowest"
        text = f"the {extreme} {name} that {aim} is {amount(answer.unit, value)}."
    yield Section.ANSWER, _labelled(answer, text)
    notes = {value: "the answer", beyond: "too close to call" if answer.goals else ""}
    notes[answer.surely_misses] = "clearly misses the goals"
    notes |= {answer.nearest.value: "the best that was found"} if answer.nearest else {}
    rows = [
        [amount(answer.unit, each.value), _gives(answer, each), notes[each.value]]
        for each in answer.trials
        if each.value in notes
    ]
    if rows:
        yield Section.ANSWER, Table([capitalized(name), "Result", ""], rows)
    if value and beyond:
        if answer.ruled_out:
            yield (
                Section.ANSWER,
                f"At {amount(answer.unit, beyond)}, {_ruled_out(answer.ruled_out)}",
            )
        if not answer.goals:
            yield Section.ANSWER, "That leaves nothing to spare. A goal for latency would."
        yield Section.ANSWER, _fullest(answer)


def _surely(answer: Answer) -> str:
    """Where nothing was found, the best may still be undecided and not missed."""
    best = answer.nearest
    rulings = {goal.ruling for goal in best.goals} if best else set()
    return "surely " if rulings and MISSED not in rulings else ""


def _labelled(answer: Answer, sentence: str) -> str:
    label = answer.label.replace("params.", "")
    sentence = sentence if answer.trusted else f"in the model only, {sentence}"
    return f'With "{label}", {sentence}' if label else capitalized(sentence)


def _pool(answer: PoolAnswer, tried: Tried) -> str:
    size = wording.pool_size(f"{tried.value:,.0f}", answer.is_a_minimum, answer.pool)
    if answer.copies > 1:
        size += f" for each of the {answer.copies:,} copies"
    if not (answer.usual and tried.concurrency):
        return size
    return f"{size} and {wording.level(Level(CONCURRENCY, wording.concurrency(tried.concurrency)))}"


def _pool_aim(answer: PoolAnswer) -> str:
    aims = list(map(wording.aim, answer.goals))
    if answer.near_best and answer.near_best > 1:
        aims.insert(0, f"is within {answer.near_best - 1:.0%} of the best mean latency")
    elif answer.near_best:
        aims.insert(0, f"reaches {answer.near_best:.0%} of the best throughput")
    aim = listed(aims) or f"keeps up with {shown(metrics.THROUGHPUT, answer.threshold)}"
    aim += "" if answer.near_best else _with_few_failures(answer)
    aim += " from a cold start" if answer.from_cold else ""
    if answer.near_best and answer.failures_first:
        aim += ", not counting pools in which more requests fail"
    return aim


def _with_few_failures(answer: Answer) -> str:
    """A request that fails has no latency, so failures can miss a goal by themselves."""
    decided = any(goal.failed for tried in answer.trials for goal in tried.goals)
    return " with few enough failures" if decided else ""


def _and_lasts(answer: PoolAnswer) -> str:
    if answer.set_by_a_stall:
        return ", and should go a year without a stall"
    if answer.brink:
        return ", and is clear of a collapse"
    return ", and should last a year without a deadlock" if answer.can_deadlock else ""


def _key_name(answer: KeyAnswer) -> str:
    section, _, rest = answer.key.partition(".")
    if section == "resources":
        return f"number of slots in {rest.removesuffix('.slots')}"
    key = rest if section == "params" else answer.key
    return f"mean of {key}" if answer.is_a_mean else _NAMES.get(answer.key, f"value of {key}")


def _gives(answer: Answer, tried: Tried) -> str:
    if tried.status != OK:
        return tried.status
    if tried.deadlocks_after:
        return f"deadlocks by chance after roughly {wording.time(tried.deadlocks_after)}"
    if tried.obstacle:
        return OBSTACLES[tried.obstacle]
    if not tried.replications:
        return "out of reach"
    if tried.goals:
        return ", ".join(dict.fromkeys(map(wording.standing, tried.goals)))
    said = [f"{percent(tried.failed)} of requests fail"] if tried.failed else []
    if tried.queued and not tried.queued.value:
        said.append("keeps up, and no request queues")
    elif tried.queued:
        time = wording.with_bounds(metrics.TIME_QUEUED, tried.queued)
        said.append(f"keeps up, and a request queues for {time} on average")
    elif tried.estimate:
        said.append(
            f"{wording.label(answer.column)} is {shown(answer.column, tried.estimate.value)}"
        )
    if (share := tried.of_the_best) and answer.column == metrics.MEAN:
        said.append(f"{wording.number(share)} times the best" if share > 1.005 else "the best")
    elif share:
        said.append(f"{share:.1%} of the best")
    return ", ".join(said)


def _why_not(answer: Answer) -> str:
    if answer.ruled_out:
        return capitalized(_ruled_out(answer.ruled_out))
    said = [_fullest(answer), _NEXT]
    if answer.nearest and any(goal.failed for goal in answer.nearest.goals):
        said.insert(0, f"Even at best, {percent(answer.nearest.failed)} of requests fail.")
    return " ".join(filter(None, said))


def _ruled_out(why: RuledOut) -> str:
    if isinstance(why, Unsafe):
        return f"{OBSTACLES[why.danger]}."
    if isinstance(why, Shortage):
        return (
            f"the limit is {why.name}: the load keeps {wording.number(why.needed)} {why.units} "
            f"busy, and it has {wording.number(why.available)}."
        )
    column, best = metrics.named(why.goal.column), shown(why.goal.column, why.best)
    if column.unit == "s":
        return (
            f"the handler's own steps are too slow: with no queueing, {wording.label(column)} is "
            f"{best}."
        )
    if column.unit == "%":
        return f"the load alone keeps the CPUs {best} busy."
    return f"the limit is {why.limit or 'the load'}, with which it can do no more than {best}."


def _fullest(answer: Answer) -> str:
    uses = [f"{name}, at {percent(share)}" for name, share in answer.fullest]
    if not uses:
        return ""
    return f"The fullest part of the server is {uses[0]} on average." + "".join(
        f" Next is {x}." for x in uses[1:]
    )
