"""What each colour and each kind of token stands for."""

from collections.abc import Collection
from typing import NamedTuple

_COLOURS = {
    "queue": "queued",
    "batch": "waiting in a batch",
    "running": "running",
    "switching": "context switch",
    "spinning": "spinning",
    "ready": "waiting for a CPU",
    "blocked": "blocked",
    "suspended": "suspended",
    "slot": "waiting for a slot",
    "io": "async I/O",
    "timer": "awaiting a timer",
    "stopped": "stopped",
    "parked": "parked",
    "earlier": "before this window",
    "over": "over the limit",
}
_TOKENS = {
    "packet": ("7", "request"),
    "completion": ("7", "its completion"),
    "retry": ("7r1", "its retry"),
    "gone": ("7", "its client has gone"),
    "rejected": ("7", "it failed"),
    "holder": ("7", "it holds a slot"),
}


class Legend(NamedTuple):
    colours: dict[str, str]
    tokens: dict[str, tuple[str, str]]  # by class: a label to show, and the meaning


def of(states: Collection[str]) -> Legend:
    return Legend(
        {state: text for state, text in _COLOURS.items() if state in states},
        {mark: text for mark, text in _TOKENS.items() if mark in states},
    )
