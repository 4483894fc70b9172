"""The timeline inside the replay, as plain numbers. Times are from the start of the window."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby

from iocpsim.kernel import UNLIMITED
from iocpsim.trace.lanes import Counters, Lanes, Span
from iocpsim.trace.scene import ThreadView

MOST_LANES = 64
_MOST_SPANS = 40_000
_MOST_CHANGES = 4_000  # of a counter


def shown_threads(lanes: Lanes, request: str = "") -> list[tuple[str, list[Span]]]:
    """Of too many threads, those that served this request come first, and then the first used."""

    def rank(thread: ThreadView) -> tuple[bool, float]:
        spans = lanes.threads[thread]
        used = next((span.start for span in spans if span.state != "parked"), math.inf)
        return not (request and any(span.serves(request) for span in spans)), used

    busy = set(sorted(lanes.threads, key=rank)[:MOST_LANES])
    return [(thread.name, spans) for thread, spans in lanes.threads.items() if thread in busy]


def visible(spans: list[Span], start: int, window: int, columns: int) -> list[Span]:
    """All the spans or, if they outnumber the columns, the one under the middle of each."""
    if len(spans) <= columns:
        return spans
    found: list[Span] = []
    for column in range(columns):
        left, right = (start + window * edge // columns for edge in (column, column + 1))
        span = spans[bisect_right(spans, middle := (left + right) // 2, key=lambda s: s.start) - 1]
        if not span.start <= middle < span.end:
            found += [span] * (left <= span.start < middle)  # so that brief ones are not all lost
        else:
            same = found and found[-1].end == left and found[-1][2:] == span[2:]
            found.append(span._replace(start=found.pop().start if same else left, end=right))
    return found


def peaks(counters: Counters, most: int) -> list[tuple[int, int]]:
    """At most about `most` changes: in each short stretch of time, the highest and the last."""
    changes = list(counters.items())
    if len(changes) <= most:
        return changes
    width = 2 * (changes[-1][0] - changes[0][0]) // most + 1
    runs = (list(run) for _, run in groupby(changes, lambda change: change[0] // width))
    kept = (each for run in runs for each in (max(run, key=lambda change: change[1]), run[-1]))
    return list(dict.fromkeys([changes[0], *kept]))


def state_of(span: Span, lanes: Lanes) -> str:
    return "slot" if span.reason in lanes.resources else span.state


def strip(lanes: Lanes, chosen: str) -> dict[str, object]:
    """A span is four items: its start, end, state, and any request that it serves."""
    threads = shown_threads(lanes, chosen)
    cpus = [(f"CPU {number}", spans) for number, spans in enumerate(lanes.cpus[:MOST_LANES])]
    everything = sum(len(spans) for _, spans in (*cpus, *threads))
    columns = _MOST_SPANS // (len(cpus) + len(threads) if everything > _MOST_SPANS else 1)

    def row(name: str, spans: list[Span]) -> tuple[str, list[object]]:
        items: list[object] = []
        for span in visible(spans, lanes.start, lanes.end - lanes.start, columns):
            label = span.job.request if span.job else 0
            items += span.start - lanes.start, span.end - lanes.start, state_of(span, lanes), label
        return name, items

    def counter(name: str, kind: str, values: Counters, limit: int = UNLIMITED) -> object:
        changes: Sequence[tuple[int, int]] = peaks(values, _MOST_CHANGES)
        points = [(time - lanes.start, value) for time, value in changes]
        return {"name": name, "kind": kind, "points": points, "limit": limit % UNLIMITED}

    counters = []
    for port in lanes.ports[:3]:
        number, whose = port.number, f", {port.short_name}" * (len(lanes.ports) > 1)
        counters += [
            counter(f"Queue{whose}", "queue", lanes.queue[number]),
            counter(f"Active{whose}", "active", lanes.active[number], port.limit),
        ]
        if len(lanes.size[number]) > 1:
            counters += [
                counter(f"Size{whose}" if whose else "Pool size", "size", lanes.size[number])
            ]
    return {
        "groups": [
            {"name": "CPUs", "rows": [row(*lane) for lane in cpus], "of": len(lanes.cpus)},
            {"name": "Threads", "rows": [row(*lane) for lane in threads], "of": len(lanes.threads)},
        ],
        "counters": counters,
        "freezes": [
            (start - lanes.start, end - lanes.start)
            for freezes in lanes.freezes.values()
            for start, end in freezes[:_MOST_CHANGES]
        ],
        "length": lanes.end - lanes.start,
        "deadlock": None if lanes.deadlock is None else lanes.deadlock.time - lanes.start,
    }
