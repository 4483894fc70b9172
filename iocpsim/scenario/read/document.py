"""YAML text as plain data that remembers the line of every value."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from io import StringIO
from itertools import pairwise
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from iocpsim.scenario import limits
from iocpsim.scenario.problems import KeyPath, Place, Problem, ScenarioError, dotted, shown

from .logs import Logs

_HOLD_NAMES = (
    "params",
    "resources",
    "variants",
    "handler",
    "pools",
    "background",
)  # keys under these are the user's
_TOO_DEEP = f"is nested deeper than the limit of {limits.NESTING} levels"
_DIGIT_GROUP = re.compile(r"0\d+|\d+\s*[kKM]?/.*|\d+\s*([nuµμm]?s|min)", re.IGNORECASE)


@dataclass(frozen=True)
class Document:
    data: Any
    source: Place
    places: dict[KeyPath, Place] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)  # that did not stop the reading
    text: str = ""  # as it was read, whatever `data` has become
    folder: Path = Path()  # where the files that it names are
    logs: Logs = field(default_factory=Logs)

    def place(self, path: KeyPath) -> Place:
        """Where the value at `path` stands or, if it is missing, the nearest thing around it."""
        while path and path not in self.places:
            path = path[:-1]
        return self.places.get(path, self.source)

    def problem(self, path: KeyPath, message: str) -> Problem:
        return Problem(self.place(path), path, message)


def key_path(key: str) -> KeyPath:
    """Split a dotted key. Case does not matter, except in names that the user gave."""
    parts: list[str] = []
    parent = None
    for part in key.strip().split("."):
        parts.append(part if parent in _HOLD_NAMES else part.lower())
        parent = None if parent in _HOLD_NAMES else parts[-1]
    return tuple(parts)


def read(text: bytes | str, source: str) -> Document:
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = limits.NESTING
    try:
        root = yaml.compose(text)
    except ReaderError as error:
        found = f"has a character at position {error.position} that is not UTF-8 text"
        raise _unreadable(source, None, f"{found}; save the file as UTF-8") from None
    except MarkedYAMLError as error:
        raise _unreadable(source, error.problem_mark.line + 1, _explain(error)) from None
    except (AssertionError, ValueError, OverflowError) as error:  # bad directives and escapes
        raise _unreadable(source, None, f"is not valid YAML: {error}") from None
    reader = _Reader(source)
    data = None if root is None else reader.value(root, ())
    return Document(data, Place(source, 1), reader.places, reader.problems)


def write(data: object) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = False
    yaml.representer.sort_base_mapping_type_on_output = False
    text = StringIO()
    yaml.dump(data, text)
    return text.getvalue()


def _unreadable(source: str, line: int | None, message: str) -> ScenarioError:
    return ScenarioError([Problem(Place(source, line), (), message)])


def _explain(error: MarkedYAMLError) -> str:
    if isinstance(error, MaxDepthExceededError):
        return _TOO_DEEP
    if "'\\t'" in str(error.problem):
        return "has a tab; YAML is indented and separated with spaces"
    if "mapping values are not allowed" in str(error.problem):
        return (
            "has a misplaced colon: check the indentation, look for no-break spaces here "
            "and on the line before, and quote text that contains `: `"
        )
    return "is not valid YAML: " + ", ".join(filter(None, (error.context, error.problem)))


class _Reader:
    def __init__(self, source: str) -> None:
        self.source = source
        self.places: dict[KeyPath, Place] = {}
        self.problems: list[Problem] = []
        self._values = 0

    def _place(self, node: Node) -> Place:
        return Place(self.source, node.start_mark.line + 1)

    def _report(self, node: Node, path: KeyPath, message: str) -> None:
        self.problems.append(Problem(self._place(node), path, message))

    def value(self, node: Node, path: KeyPath) -> object:
        self._values += 1
        if self._values > limits.VALUES or len(path) > limits.NESTING:
            too_many = f"has more than the limit of {limits.VALUES:,} values, aliases included"
            message = _TOO_DEEP if len(path) > limits.NESTING else too_many
            raise _unreadable(self.source, self._place(node).line, message)
        self.places.setdefault(path, self._place(node))
        if isinstance(node, MappingNode):
            return self._mapping(node, path)
        if isinstance(node, SequenceNode):
            self._find_split_numbers(node.value, path)
            return [self.value(item, (*path, index)) for index, item in enumerate(node.value)]
        return self._scalar(node, path)

    def _scalar(self, node: Node, path: KeyPath) -> object:
        text: str = node.value
        kind = str(node.tag).rpartition(":")[2]
        if kind == "null":
            return None
        if kind == "bool" and path not in (("name",), ("question",)):
            return text.lower() == "true"
        with suppress(ValueError):
            if kind == "int" and path != ("name",):
                return int(text)
        return text  # fractions too: they are read as decimals, by whatever expects them

    def _mapping(self, node: Node, path: KeyPath, merges: int = 0) -> dict[str, object]:
        self._find_split_numbers([part for pair in node.value for part in pair], path)
        own: dict[str, object] = {}
        merged: list[Node] = []
        for key_node, value_node in node.value:
            if not isinstance(key_node, ScalarNode):
                self._report(key_node, path, "has a key that is not plain text")
            elif key_node.value == "<<":
                merged += value_node.value if isinstance(value_node, SequenceNode) else [value_node]
            else:
                parent = str(path[-1]).rpartition(".")[2] if path else None
                key = key_node.value
                if parent not in _HOLD_NAMES:
                    key = dotted(key_path(key))
                if key in own:
                    first = self.places[*path, key].line
                    self._report(
                        key_node, (*path, key), f"is a duplicate of the key on line {first}"
                    )
                self.places.setdefault((*path, key), self._place(key_node))
                own[key] = self.value(value_node, (*path, key))
        for other in merged:
            self._values += 1
            within_limits = merges < limits.NESTING and self._values < limits.VALUES
            if isinstance(other, MappingNode) and within_limits:
                inherited = self._mapping(other, path, merges + 1)
                own |= {key: value for key, value in inherited.items() if key not in own}
            else:
                raise _unreadable(self.source, self._place(other).line, "`<<` cannot merge this")
        return own

    def _find_split_numbers(self, nodes: list[Node], path: KeyPath) -> None:
        """Inside brackets, YAML reads 1,500us as two values."""
        for left, right in pairwise(nodes):
            if (
                isinstance(left, ScalarNode)
                and isinstance(right, ScalarNode)
                and right.start_mark.index == left.end_mark.index + 1
                and re.fullmatch(r"[1-9]\d{0,2}", left.value)
                and _DIGIT_GROUP.fullmatch(right.value)
            ):
                number = shown(f"{left.value},{right.value}")
                advice = "write numbers with no comma, as in 1500 or 1.5"
                self._report(left, path, f"{number} is ambiguous: {advice}")
