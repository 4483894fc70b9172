"""pydantic's errors in a scenario writer's terms."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from iocpsim.scenario.problems import KeyPath, Refusal, shown, suggest, value_at
from iocpsim.scenario.spec.fields import Section
from iocpsim.scenario.spec.sections import Sections

UNKNOWN_KEY = "is an unknown key"
_EXAMPLES = {
    "machine": "machine: {cpus: 8}",
    "cpus": "cpus: 8",
    "load": "load: saturated",
    "handler": "handler: [{cpu: 100us}]",
    "every": "every: 2s",
    "for": "for: 40ms",
    "steps": "steps: [{cpu: 100us}]",
}
_MISTAKEN_KEYS = {  # where the nearest spelling would mislead
    "min_threads": "`threads` is the minimum",
    "wait": "did you mean `block`, or `async`?",
    "median": "did you mean `p50`?",
}
_OF_NAMES = ("handler", "pools", "background")  # sections whose keys the user chooses
_TOP_LEVEL = ("name", "question", "params", "sweep", "variants", "measured", "unsettled")


def diagnose(error: ValidationError, settings: object) -> Iterator[tuple[KeyPath, str]]:
    for details in error.errors():
        cause = details.get("ctx", {}).get("error")
        location = details["loc"] + (cause.key if isinstance(cause, Refusal) else ())
        pointed = details["type"] == "missing" or isinstance(cause, Refusal)
        yield _as_written(location, settings, pointed), str(cause or _explain(details))


def _as_written(location: KeyPath, data: Any, keep_absent: bool) -> KeyPath:
    """Drop the parts of a path that only expanding a short form put there."""
    path: list[str | int] = []
    for index, part in enumerate(location):
        if (isinstance(data, dict) and part in data) or (
            isinstance(data, list) and isinstance(part, int)
        ):
            path.append(part)
            data = value_at(data, (part,))
        elif keep_absent and not isinstance(data, list):
            return (*path, *location[index:])
    return tuple(path)


def _explain(details: ErrorDetails) -> str:
    location, value, context = details["loc"], details["input"], details.get("ctx", {})
    match details["type"]:
        case "missing":
            example = _EXAMPLES.get(str(location[-1]))
            return "is required" + (f", as in `{example}`" if example else "")
        case "extra_forbidden":
            return f"{UNKNOWN_KEY}; {_right_key(location)}"
        case "too_short":
            return f"{shown(value)} is too short; expected {context['min_length']} or more entries"
        case "too_long":
            return f"has {len(value):,} entries; the limit is {context['max_length']}"
        case "list_type":
            return f"{shown(value)} is not a list; write [A, B], or one `- item` a line"
        case "dict_type" | "model_type" if isinstance(value, str) and ":" in value:
            return f"{shown(value)} needs a space after its colon"
        case "dict_type" | "model_type":
            section = _section_at(location)
            keys = f" with keys such as `{section.key_names()[0]}`" if section else ""
            return f"{shown(value)} is not a mapping of `key: value` pairs{keys}"
    return f"{shown(value)} is wrong: {details['msg']}"


def _right_key(location: KeyPath) -> str:
    if advice := _MISTAKEN_KEYS.get(str(location[-1])):
        return advice
    for name, field in Sections.model_fields.items():
        home = _section_in(field.annotation)
        if (
            home
            and name != location[0]
            and location[-1] in home.key_names()
            and name not in _OF_NAMES
        ):
            inside = f"pools.{location[1]}." if location[0] == "pools" and name == "port" else ""
            return f"it belongs under `{inside}{name}`"
    section = _section_at(location[:-1]) or Sections
    return suggest(
        location[-1], [*section.key_names(), *(_TOP_LEVEL if section is Sections else ())]
    )


def _section_at(location: KeyPath) -> type[Section] | None:
    section: type[Section] | None = Sections
    for before, part in zip((None, *location), location, strict=False):
        if section and before not in _OF_NAMES and part in section.key_names():
            fields = dict(zip(section.key_names(), section.model_fields.values(), strict=True))
            section = _section_in(fields[str(part)].annotation)
    return section


def _section_in(annotation: object) -> type[Section] | None:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)
