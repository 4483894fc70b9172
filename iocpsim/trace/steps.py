"""A trace's records, grouped into steps: one rule, with what it changes at once."""

from collections.abc import Iterable, Iterator, Sequence

from iocpsim.kernel import Record, Trace

Step = Sequence[Record]

_UNTOLD = ("idle", "move", "fire", "spin", "spun")
_POSTS = ("post", "enqueue")
#: The kinds of record that are part of the step before them, if that ended with one of these.
_FOLLOWS = {
    "leave": ("exit",),
    "adopt": ("spawn",),
    "park": ("adopt",),
    "spawn": ("grow", "goal"),
    "block": ("want", "io_start"),
    "acquire": ("free",),
    "rouse": ("free",),
    "drop": ("close",),
    "stop": ("freeze", "stop"),
    **dict.fromkeys(_POSTS, ("io_end", "hand_over", "acquire", "rouse", "branch_end", "expire")),
}


def steps(trace: Trace, saturated: bool = False) -> Iterator[Step]:
    """The first holds the state that the trace began in.

    A `saturated` load replaces each packet as it is taken, which is no step of its own.
    """
    records, start = trace.records, trace.opening
    while start < len(records) and _sets_up(records, start, trace.first.time):
        start += 1
    pools = own_queues(records[:start])
    yield list(told(records[:start], pools))
    step: list[Record] = []
    for record in _causes_together(told(records[start:], pools)):
        if step and not (record.time == step[0].time and _continues(step, record, saturated)):
            yield step
            step = []
        step.append(record)
    if step:
        yield step


def own_queues(opening: Iterable[Record]) -> set[int | None]:
    """The ports of pools that have queues of their own, whose packets only wake workers."""
    return {record.port for record in opening if record.kind == "pool"}


def told(records: Iterable[Record], pools: set[int | None]) -> Iterator[Record]:
    for record in records:
        signal = record.kind in ("post", "take") and record.port in pools
        if not (signal or record.kind in _UNTOLD):
            yield record


def _sets_up(records: list[Record], index: int, start: int) -> bool:
    """Whether a record only makes a port, a resource, or a thread that starts parked."""
    kinds = [record.kind for record in records[max(0, index - 1) : index + 2]]
    kind = records[index].kind
    return records[index].time == start and (
        kind in ("port", "pool", "resource", "per_connection")
        or (kind in ("spawn", "adopt", "park") and "adopt" in kinds)
    )


def _causes_together(records: Iterable[Record]) -> Iterator[Record]:
    """A thread passes on its CPU before it is counted out. Here the count comes first."""
    successor, last = None, ""
    for record in records:
        if successor and record.kind not in ("leave", "count"):
            yield successor
            successor = None
        if record.kind == "run" and last in ("block", "exit", "suspend"):
            successor = record
        else:
            yield record
        last = record.kind
    if successor:
        yield successor


def _continues(step: Step, record: Record, saturated: bool) -> bool:
    kind, last = record.kind, step[-1].kind
    if kind == "count" or (kind == "drop" and step[0].kind == "close"):
        return True
    if kind in _POSTS and last in ("take", "dequeue"):
        return saturated
    if kind in _POSTS and last == "acquire":
        return step[0].kind == "free"
    if kind == "block" and last in _FOLLOWS[kind]:
        return last == "want" or hasattr(step[-1].detail[0], "parent")
    if kind in _FOLLOWS:
        return last in _FOLLOWS[kind]
    if step[0].kind == "thaw":
        return kind == "run"
    actor = next((each for each in reversed(step) if each.thread is not None), None)
    if kind == "release":
        return last in _POSTS and not actor
    if kind == "take":
        return bool(actor and actor.thread == record.thread and actor.kind in ("release", "take"))
    if kind == "run" and actor:
        return actor.kind in ("preempt", "rotate") or actor.thread == record.thread
    return False
