"""A trace in the Chrome trace format, which Perfetto opens."""

import json
from collections.abc import Iterator
from functools import cache

from .lanes import Lanes, Span

_CPUS, _THREADS, _COUNTERS = 1, 2, 3  # each a "process", which Perfetto shows as a group


def chrome_trace(lanes: Lanes, title: str) -> str:
    events = ",\n".join(_events(lanes))
    about = json.dumps({"title": title})
    return f'{{"displayTimeUnit":"ns","otherData":{about},"traceEvents":[\n{events}\n]}}\n'


def _events(lanes: Lanes) -> Iterator[str]:
    # Formatted by hand, since a million json.dumps calls would be most of the export's time.
    quoted = cache(json.dumps)

    def name(kind: str, group: int, track: int, text: str) -> str:
        return json.dumps(
            {"ph": "M", "name": kind, "pid": group, "tid": track, "args": {"name": text}}
        )

    def slice_of(span: Span, group: int, track: int, text: str) -> str:
        packet = f',"args":{{"packet":{span.packet}}}' if span.packet else ""
        return (
            f'{{"ph":"X","name":{quoted(text)},"cat":"{span.state}","pid":{group},"tid":{track},'
            f'"ts":{span.start / 1000},"dur":{(span.end - span.start) / 1000}{packet}}}'
        )

    for group, text in ((_CPUS, "CPUs"), (_THREADS, "Threads"), (_COUNTERS, "Counters")):
        yield name("process_name", group, 0, text)
    # Perfetto takes track numbers to be unique across groups, and 0 to be the idle thread.
    for cpu, spans in enumerate(lanes.cpus):
        yield name("thread_name", _CPUS, 10 + cpu, f"CPU {cpu}")
        for span in spans:
            text = "switching" if span.state == "switching" else span.thread.name
            yield slice_of(span, _CPUS, 10 + cpu, text)
    for thread, spans in lanes.threads.items():
        track = 10 + len(lanes.cpus) + thread.number
        yield name("thread_name", _THREADS, track, thread.name)
        for span in spans:
            text = f"blocked on {span.reason}" if span.reason else span.state
            yield slice_of(span, _THREADS, track, text)
    counters = {f"{resource} in use": values for resource, values in lanes.resources.items()}
    for number, port in enumerate(lanes.ports):
        counters[f"queue of {port.name}"] = lanes.queue[number]
        counters[f"active on {port.name}"] = lanes.active[number]
    for text, values in counters.items():
        opening = f'{{"ph":"C","name":{quoted(text)},"pid":{_COUNTERS},"ts":'
        for time, value in values.items():
            yield f'{opening}{time / 1000},"args":{{"value":{value}}}}}'
