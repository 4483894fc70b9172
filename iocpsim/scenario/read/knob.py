"""A numeric key that a search turns: a count, a number, a rate, a time or a whole distribution."""

from contextlib import suppress
from typing import Any

from iocpsim.errors import InputError
from iocpsim.scenario.problems import KeyPath, ScenarioError, dotted, shown, suggest
from iocpsim.scenario.spec.setup import Setup
from iocpsim.scenario.spec.times import Time
from iocpsim.scenario.units import (
    UNLIMITED,
    parse_count,
    parse_number,
    parse_rate,
    parse_time,
    write_time,
)

from .document import key_path
from .draft import PARAM, trial
from .overrides import unused_param

# For a key that is 0, a word or left out: what to try, and where to start if it has no value.
_PROBES = (("s", "1ms", 1e-5), ("/s", "1/s", 1), ("", 1, 1))


def dotted_key(key: object) -> str:
    if not isinstance(key, str) or not key.strip():
        raise InputError(f"vary: {shown(key)} is not a dotted key, such as load.rate")
    return dotted(key_path(key))


class Knob:
    """`value` is the setup's own, in the units of summary.csv; a distribution's is its mean."""

    def __init__(self, setup: Setup, key: object) -> None:
        self.key, self._setup = dotted_key(key), setup
        path = key_path(self.key)
        if path[:-1] == ("resources",) and isinstance(_at(setup._written.data, path), dict):
            self.key, path = f"{self.key}.slots", (*path, "slots")
        self._written = _at(setup._written.data, path)
        named = {"params": setup._written.data.get("params") or {}, "resources": setup.resources}
        if path[0] in named and len(path) > 1 and path[1] not in named[str(path[0])]:
            raise self._refuse(f"is not under `{path[0]}`; {suggest(path[1], named[str(path[0])])}")
        if path[0] in ("run", "goals", "measured", "sweep", "variants", "name", "question"):
            raise self._refuse("is no part of the server or its load")
        if reason := unused_param(path, setup._written.data):
            raise self._refuse(reason)
        self.unit, self.value = self._parsed() or self._probed(path)
        self.is_random = isinstance(self._written, dict)
        self.whole = not self.unit and self._why_not(self.value // 1 + 0.5) is not None

    def written(self, value: float) -> object:
        """As a scenario would have it."""
        if self.is_random:
            return _scaled(self._written, value / self.value)
        if self.whole:
            return round(value)
        return (
            write_time(1e9 * value) if self.unit == "s" else f"{float(f'{value:.4g}'):g}{self.unit}"
        )

    def _parsed(self) -> tuple[str, float] | None:
        readings = (
            ("s", lambda value: Time.model_validate(value).moments.mean / 1e9),
            ("/s", parse_rate),
            ("", lambda value: parse_count(value, 0, UNLIMITED, self._setup.machine.cpus)),
            ("", parse_number),
        )
        for unit, parse in readings:
            with suppress(ValueError):
                if value := parse(self._written):
                    return unit, value
        return None

    def _probed(self, path: KeyPath) -> tuple[str, float]:
        if isinstance(self._written, dict | list):
            raise self._refuse("is not a number, or a distribution with a mean above 0")
        for unit, probe, start in _PROBES:
            if (reason := self._why_not(probe)) is None:
                value = _at(self._setup, path)
                known = isinstance(value, int | float) and 0 < value != UNLIMITED
                return unit, value / (1e9 if unit == "s" else 1) if known else start
        raise self._refuse(f"cannot be varied as a number: {reason}")

    def _why_not(self, value: object) -> str | None:
        try:
            trial(self._setup, {self.key: value})
        except ScenarioError as error:
            return error.problems[0].message
        return None

    def _refuse(self, reason: str) -> InputError:
        return InputError(f"vary: {self.key}: {reason}")


def _at(root: Any, path: KeyPath) -> Any:
    """In a scenario's data, through any $param; or in a setup. None if there is no such key."""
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


def _scaled(time: Any, factor: float) -> Any:
    if isinstance(time, dict):
        return {key: x if key == "weights" else _scaled(x, factor) for key, x in time.items()}
    if isinstance(time, list):
        return [_scaled(item, factor) for item in time]
    return time and write_time(parse_time(time) * factor)
