"""A trace in the Chrome trace format, which Perfetto opens."""

import json
from collections.abc import Iterator
from functools import cache, lru_cache
from heapq import heappop, heappush
from itertools import batched

from iocpsim.present.words.journey import title
from iocpsim.present.words.narration import name_of
from iocpsim.trace.lanes import Span
from iocpsim.trace.survey import Survey

# Each is a "process", which Perfetto shows as a group.
_GROUPS = _CPUS, _THREADS, _COUNTERS, _REQUESTS = 1, 2, 3, 4


def chrome_trace(survey: Survey, heading: str) -> Iterator[bytes]:
    about = json.dumps({"title": heading})
    yield f'{{"displayTimeUnit":"ns","otherData":{about},"traceEvents":['.encode()
    for number, events in enumerate(batched(_events(survey), 10_000, strict=False)):
        yield ("," * bool(number) + "\n" + ",\n".join(events)).encode()
    yield b"\n]}\n"


def _events(survey: Survey) -> Iterator[str]:
    # Formatted by hand, since a million json.dumps calls would be most of the export's time.
    quoted, titled, lanes = lru_cache(1024)(json.dumps), cache(title), survey.lanes

    def name(kind: str, group: int, track: int, text: str) -> str:
        return json.dumps(
            {"ph": "M", "name": kind, "pid": group, "tid": track, "args": {"name": text}}
        )

    def slice_of(start: int, end: int, group: int, track: int, text: str, more: str = "") -> str:
        return (  # in microseconds; an exponent is much quicker to write than a fraction
            f'{{"ph":"X","name":{quoted(text)},"pid":{group},"tid":{track},'
            f'"ts":{start}e-3,"dur":{end - start}e-3{more}}}'
        )

    def of_span(span: Span, group: int, track: int, text: str) -> str:
        request = f',"args":{{"request":{quoted(span.job.label)}}}' if span.job else ""
        return slice_of(span.start, span.end, group, track, text, f',"cat":"{span.state}"{request}')

    for group, text in zip(_GROUPS, ("CPUs", "Threads", "Counters", "Requests"), strict=True):
        yield name("process_name", group, 0, text)
    # Perfetto takes track numbers to be unique across groups, and 0 to be the idle thread.
    for cpu, spans in enumerate(lanes.cpus):
        yield name("thread_name", _CPUS, 10 + cpu, f"CPU {cpu}")
        for span in spans:
            text = "switching" if span.state == "switching" else span.thread.name
            yield of_span(span, _CPUS, 10 + cpu, text)
    for thread, spans in lanes.threads.items():
        track = 10 + len(lanes.cpus) + thread.number
        yield name("thread_name", _THREADS, track, thread.name)
        for span in spans:
            text = f"blocked on {span.reason}" if span.reason else span.state
            yield of_span(span, _THREADS, track, text)
    first_track = 11 + len(lanes.cpus) + max((t.number for t in lanes.threads), default=0)
    rows: list[tuple[int, int]] = []  # when each is free again: slices may not partly overlap
    for journey in sorted(survey.journeys.of.values(), key=lambda journey: journey.arrived):
        start, end = max(journey.arrived, lanes.start), journey.end
        if rows and rows[0][0] < start:
            track = heappop(rows)[1]
        else:
            track = first_track + len(rows)
            yield name("thread_name", _REQUESTS, track, f"requests {len(rows) + 1}")
        heappush(rows, (end, track))
        latency = f',"cat":"request","args":{{"latency_ns":{journey.latency}}}'
        yield slice_of(start, end, _REQUESTS, track, name_of(journey.job), latency)
        for leg in survey.journeys.path(journey):
            if leg.end > start:
                yield slice_of(max(leg.start, start), leg.end, _REQUESTS, track, titled(leg.doing))
    for track, (cause, freezes) in enumerate(lanes.freezes.items(), 1):
        yield name("thread_name", _CPUS, track, f"stopped by {cause}")
        yield from (slice_of(start, end, _CPUS, track, cause) for start, end in freezes)
    if lanes.deadlock is not None:
        yield json.dumps(
            {"ph": "i", "s": "g", "name": "deadlock", "ts": lanes.deadlock.time / 1000}
        )
    counters = {f"{resource} in use": values for resource, values in lanes.resources.items()}
    for number, port in enumerate(lanes.ports):
        counters[f"queue of {port.name}"] = lanes.queue[number]
        counters[f"active on {port.name}"] = lanes.active[number]
        counters[f"threads of {port.name}"] = lanes.size[number]
    for text, values in counters.items():
        opening = f'{{"ph":"C","name":{quoted(text)},"pid":{_COUNTERS},"ts":'
        for time, value in values.items():
            yield f'{opening}{time}e-3,"args":{{"value":{value}}}}}'
