"""A numeric key that a search turns: a count, a number, a rate, a time or a whole distribution."""

from contextlib import suppress

from iocpsim.errors import InputError
from iocpsim.scenario.model.model import Model
from iocpsim.scenario.problems import KeyPath, ScenarioError, dotted, shown, suggest
from iocpsim.scenario.spec.times import Time
from iocpsim.scenario.units import (
    UNLIMITED,
    parse_count,
    parse_number,
    parse_rate,
    write_time,
)

from .document import key_path
from .draft import OF_THE_WHOLE, trial
from .edits import SCALE, scaled
from .overrides import unused_param
from .values import value_in

# For a key that is 0, a word or left out: what to try, and where to start if it has no value.
_PROBES = (("s", "1ms", 1e-5), ("/s", "1/s", 1), ("", 1, 1))


def dotted_key(key: object) -> str:
    if not isinstance(key, str) or not key.strip():
        raise InputError(f"vary: {shown(key)} is not a dotted key, such as load.rate")
    return dotted(key_path(key))


class Knob:
    """`value` is the model's own, in the units of summary.csv; a distribution's is its mean."""

    def __init__(self, model: Model, key: object) -> None:
        self.key, self._model = dotted_key(key), model
        path = key_path(self.key)
        if path[:-1] == ("resources",) and isinstance(value_in(model.written.data, path), dict):
            self.key, path = f"{self.key}.slots", (*path, "slots")
        self._written = value_in(model.written.data, path)
        named = {"params": model.written.data.get("params") or {}, "resources": model.resources}
        if path[0] in named and len(path) > 1 and path[1] not in named[str(path[0])]:
            raise self._refuse(f"is not under `{path[0]}`; {suggest(path[1], named[str(path[0])])}")
        if path[0] in ("run", "goals", *OF_THE_WHOLE):
            raise self._refuse("is no part of the server or its load")
        if reason := unused_param(path, model.written.data):
            raise self._refuse(reason)
        self.unit, self.value = self._parsed() or self._probed(path)
        self.is_random = isinstance(self._written, dict)
        self.whole = not self.unit and self._why_not(self.value // 1 + 0.5) is not None

    def written(self, value: float) -> object:
        """As a scenario would have it."""
        if self.is_random:
            return scaled(self._written, value / self.value)
        if self.whole:
            return round(value)
        return (
            write_time(1e9 * value) if self.unit == "s" else f"{float(f'{value:.4g}'):g}{self.unit}"
        )

    def _parsed(self) -> tuple[str, float] | None:
        readings = (
            ("s", lambda value: Time.model_validate(value).compiled().moments.mean / 1e9),
            ("/s", parse_rate),
            ("", lambda value: parse_count(value, 0, UNLIMITED, self._model.machine.cpus)),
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
        value = value_in(self._model.written.checked, path)
        own = [("", value, value)] if type(value) is int else []  # 1 may be below another key
        for unit, probe, start in (*_PROBES, *own):
            if (reason := self._why_not(probe)) is None:
                known = isinstance(value, int | float) and 0 < value != UNLIMITED
                return unit, value / (1e9 if unit == "s" else 1) if known else start
        raise self._refuse(f"cannot be varied as a number: {reason}")

    def _why_not(self, value: object) -> str | None:
        try:
            trial(self._model, {self.key: value})
        except ScenarioError as error:
            return error.problems[0].message
        return None

    def _refuse(self, reason: str) -> InputError:
        return InputError(f"vary: {self.key}: {reason}")


def with_load_for(model: Model, key: str) -> Model:
    """A scenario with the clients of a load test can be asked for a rate, and the reverse."""
    load, form = model.written.checked.load, key.removeprefix("load.")
    if key not in ("load.rate", "load.clients") or form == load.form:
        return model
    if load.timed and not load.length:
        raise InputError(
            f"vary: {key}: this load is given as `{load.form}`, so it has no single value; "
            f"use --vary {SCALE}, which multiplies all of it"
        )
    given = value_in(model.written.data, ("load",))
    kept = {k: v for k, v in given.items() if k in load.FORMS[form]} if not load.saturated else {}
    start = "1/s" if form == "rate" else model.machine.cpus
    return trial(model, {"load": kept | {form: start}})
