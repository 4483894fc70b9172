"""Which shortcuts hold for a model. Each of its features must say so, or none does.

A class declares them in `shortcuts`, which no subclass inherits. A field declares them in its
annotation, and counts only while it differs from its default.
"""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from enum import Flag, auto
from functools import cache
from typing import Any, get_type_hints


class Shortcut(Flag):
    #: It leaves the assumptions of the exact formulas standing.
    THEORY = auto()
    #: Every request uses at least what its legs say, so the demands can rule a goal out.
    BOUNDS = auto()
    #: The totals that control variates watch gain exactly what the legs say, on average.
    CONTROLS = auto()
    #: Clients that always keep a backlog show the capacity that a rate would meet.
    PROBE = auto()
    #: Under a backlog that grows for ever, the server still finishes requests at that capacity.
    CAPACITY = auto()


NONE = Shortcut(0)
ALL = ~NONE
#: All but the exact formulas.
SIMULATED = Shortcut.BOUNDS | Shortcut.CONTROLS | Shortcut.PROBE | Shortcut.CAPACITY
#: For what can send a half-done request to the back of a queue, behind ever more new ones.
REQUEUES = SIMULATED & ~Shortcut.CAPACITY


def holding_for(part: object) -> Shortcut:
    holding = ALL
    for declared in _declarations(part):
        holding &= declared
    return holding


def _declarations(part: Any) -> Iterator[Shortcut]:
    if isinstance(part, Shortcut):
        yield part
    elif isinstance(part, tuple | frozendict):
        for item in part.values() if isinstance(part, frozendict) else part:
            yield from _declarations(item)
    elif is_dataclass(part):
        of: Any = type(part)
        yield vars(of).get("shortcuts", NONE)
        for name, default, declared in _fields(of):
            if isinstance(value := getattr(part, name), Shortcut) or value != default:
                yield declared
                yield from _declarations(value) if declared else ()


@cache
def _fields(of: Any) -> list[tuple[str, object, Shortcut]]:
    hints = get_type_hints(of, include_extras=True)
    return [
        (field.name, field.default, getattr(hints[field.name], "__metadata__", [NONE])[0])
        for field in fields(of)
        if field.compare
    ]
