"""The value of a dotted key: looked up, written as a user would, and compared by its meaning."""

from contextlib import suppress
from typing import Any

from iocpsim.scenario.model.model import Model
from iocpsim.scenario.problems import KeyPath
from iocpsim.scenario.spec.fields import Section
from iocpsim.scenario.spec.pool import PoolSpec, PortSpec
from iocpsim.scenario.spec.sections import MachineSpec, RunSpec
from iocpsim.scenario.units import (
    UNLIMITED,
    parse_count,
    parse_number,
    parse_rate,
    parse_time,
    write_time,
)

from .draft import PARAM

NOT_SET = "not set"
_TIMES = ("grow_delay", "idle_timeout", "create_cost", "dequeue_cost", "lock_time", "spin")
SECTIONS: dict[str, type[Section]] = {
    "machine": MachineSpec,
    "port": PortSpec,
    "pool": PoolSpec,
    "run": RunSpec,
}


def as_written(model: Model, path: KeyPath) -> str:
    """What the scenario gives, or else the default, which in a pool depends on its policy."""
    if (given := value_in(model.written.data, path)) is not None:
        return label(given)
    section = "pool" if path[:1] == ("pools",) and len(path) == 3 else str(path[-2:][0])
    default = defaults_of(SECTIONS[section]).get(str(path[-1])) if section in SECTIONS else None
    value = value_in(model.written.checked, path)
    if value is None or section in ("machine", "run"):
        return NOT_SET if default is None else label(default)
    is_a_time = path[-1] in _TIMES
    if isinstance(value, int | str) and (default is not None or path[0] == "resources"):
        return (
            write_time(int(value))
            if is_a_time
            else "unlimited"
            if value == UNLIMITED
            else label(value)
        )
    return NOT_SET


def value_in(root: Any, path: KeyPath) -> Any:
    """In a scenario's data, through any $param, or in its checked sections. None if absent."""
    value = root
    for part in map(str, path):
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        value = value.get(part) if isinstance(value, dict) else getattr(value, part, None)
        if isinstance(root, dict) and isinstance(value, str) and (match := PARAM.fullmatch(value)):
            value = root["params"][match[1]]
    return _resolved(value, root.get("params")) if isinstance(root, dict) else value


def _resolved(value: Any, params: Any) -> Any:
    if isinstance(value, dict):
        return {key: _resolved(item, params) for key, item in value.items()}
    if isinstance(value, list):
        return [_resolved(item, params) for item in value]
    match = PARAM.fullmatch(value) if isinstance(value, str) else None
    return params[match[1]] if match else value


def label(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {label(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        more = [f"and {len(value) - 20:,} more"] * (len(value) > 20)  # samples from a file
        return "[" + ", ".join([*map(label, value[:20]), *more]) + "]"
    return str(value)


def meaning(value: object, cpus: int) -> str | float:
    """A count, seconds, a rate or a number; or else text."""
    with suppress(ValueError):
        return parse_count(value, 0, 2**63, cpus)
    with suppress(ValueError):
        return parse_time(value) / 1e9
    for parse in (parse_rate, parse_number):
        with suppress(ValueError):
            return parse(value)
    return label(value)


def defaults_of(section: type[Section]) -> dict[str, Any]:
    fields = section.model_fields
    return {key: field.default for key, field in fields.items() if not field.is_required()}
