"""Changing values in YAML text, and nothing else: comments and layout stay."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from iocpsim.scenario.problems import ScenarioError

from .document import read, write

_PLAIN = re.compile(r"[\w$][\w$.%/+-]*")


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def rewritten(text: str, data: object) -> str:
    """Where an alias ties a changed value to one that must stay, the layout is given up."""
    root, edited = YAML(typ="safe", pure=True).compose(text), text
    newline = "\r\n" if "\r\n" in text else "\n"
    for start, end, new in sorted(set(_edits(root, read(text, "").data, data, 0)), reverse=True):
        edited = edited[:start] + new.replace("\n", newline) + edited[end:]
    with suppress(ScenarioError):
        if read(edited, "").data == read(inline(data), "").data:
            return edited
    return write(data)


def _edits(node: Node, old: Any, new: Any, key_end: int) -> Iterator[_Edit]:
    """`key_end` is where the node's key ends, or 0."""
    if old == new:
        return
    if isinstance(node, SequenceNode) and isinstance(new, list) and len(old) == len(new):
        for item, before, after in zip(node.value, old, new, strict=True):
            yield from _edits(item, before, after, 0)
    elif (
        isinstance(node, MappingNode)
        and isinstance(new, dict)
        and new
        and 0 < len(old) == len(node.value)
    ):
        yield from _in_mapping(node, old, new)
    elif key_end and (_is_empty(node) or _is_block(node)):
        yield _Edit(key_end, key_end + 1 if _is_empty(node) else _end(node), f": {inline(new)}")
    else:
        yield _Edit(node.start_mark.index, _end(node), inline(new))


def _in_mapping(node: MappingNode, old: dict[str, Any], new: dict[str, Any]) -> Iterator[_Edit]:
    pairs = dict(zip(old, node.value, strict=True))
    gap = ", " if node.flow_style else "\n" + " " * node.value[0][0].start_mark.column
    added = gap.join(_pair(key, value) for key, value in new.items() if key not in old)
    if node.flow_style and len(old.keys() - new.keys()) > bool(added):  # commas would be left
        yield _Edit(node.start_mark.index, _end(node), inline(new))
        return
    for key, (name, value) in pairs.items():
        if key in new:
            yield from _edits(value, old[key], new[key], name.end_mark.index)
        else:
            yield _Edit(name.start_mark.index, _end(value), added)
            added = ""
    if added:
        start = node.value[0][0].start_mark.index
        yield _Edit(start, start, added + gap)


def _is_empty(node: Node) -> bool:
    return bool(node.start_mark.index == node.end_mark.index)


def _is_block(node: Node) -> bool:
    return isinstance(node, MappingNode | SequenceNode) and not node.flow_style


def _end(node: Node) -> int:
    """A block's own end mark lies past the comments that follow it."""
    while _is_block(node):
        node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
    return int(node.end_mark.index)


def _pair(key: str, value: object) -> str:
    return f"{inline(key)}: {inline(value)}"


def inline(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(_pair(*item) for item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    plain = isinstance(value, str) and _PLAIN.fullmatch(value)
    return str(value) if plain else json.dumps(value, ensure_ascii=False)
