"""One point in the making: the file's settings, with overrides and params applied."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import ValidationError

from iocpsim.scenario import limits
from iocpsim.scenario.model import feasible
from iocpsim.scenario.model.model import Model
from iocpsim.scenario.model.phases import phased
from iocpsim.scenario.problems import (
    KeyPath,
    Place,
    Problem,
    Refusal,
    ScenarioError,
    shown,
    suggest,
)
from iocpsim.scenario.spec.interruptions import QuotaSpec
from iocpsim.scenario.spec.sections import Sections
from iocpsim.scenario.units import parse_count

from .diagnosis import UNKNOWN_KEY, diagnose
from .document import Document, key_path
from .logs import LOG_FOLDER

PARAM = re.compile(r"\$([\w-]+)")
#: Keys about a scenario as a whole, which no point can change.
OF_THE_WHOLE = ("name", "question", "sweep", "variants", "measured", "unsettled")
_NOT_SETTINGS = (*OF_THE_WHOLE, "params", "written_by", LOG_FOLDER)


class Override(NamedTuple):
    key: KeyPath
    value: object
    origin: KeyPath  # where the value stands in the document


def trial(model: Model, changes: Mapping[str, object]) -> Model:
    """The point with dotted keys changed, checked as any other. A `2x` follows a new CPU count."""
    overrides = [Override(key_path(key), value, ()) for key, value in changes.items()]
    document = Document(model.written.data, Place("a trial"), logs=model.written.logs)
    changed = Draft(document, overrides).finish()
    return changed.within(model.run.most_events)


def with_value(data: Any, key: KeyPath, value: object, params: Any = None) -> Any:
    """A copy of `data` with `value` at `key`. Lists are indexed from 0."""
    if not key:
        return value
    if isinstance(params, dict) and isinstance(data, str) and (match := PARAM.fullmatch(data)):
        data = params.get(match[1])  # the key lies inside that param's value
    head = str(key[0])
    if isinstance(data, list):
        if not (head.isdecimal() and len(head) < 9 and int(head) < len(data)):
            raise ValueError(f"`{head}` is not a place in a list; expected 0 to {len(data) - 1}")
        items = list(data)
        items[int(head)] = with_value(data[int(head)], key[1:], value, params)
        return items
    mapping = data if isinstance(data, dict) else {}
    if head == "resources" and len(key) == 3 and isinstance(given := mapping.get(head), dict):
        short = {name: {"slots": x} for name, x in given.items() if not isinstance(x, dict)}
        mapping = mapping | {head: given | {n: x for n, x in short.items() if n == key[1]}}
    return mapping | {head: with_value(mapping.get(head), key[1:], value, params)}


class Draft:
    def __init__(self, document: Document, overrides: list[Override]) -> None:
        self._document, self._overrides = document, overrides
        self._problems: list[Problem] = []
        # For errors: each key that came from elsewhere in the document, and from where.
        self._overridden = [(override.key, override.origin) for override in overrides]
        self._substituted: list[tuple[KeyPath, KeyPath]] = []
        self._undefined: set[KeyPath] = set()
        data = document.data
        for key, value, origin in overrides:
            try:
                data = with_value(data, key, value, data.get("params"))
            except ValueError as error:
                self._problems.append(Problem(document.place(origin[:-1]), key, str(error)))
        self._data = {
            key: value
            for key, value in data.items()
            if key not in ("sweep", "variants", "measured")
        }
        self._params = data.get("params") if isinstance(data.get("params"), dict) else {}
        settings = {key: value for key, value in data.items() if key not in _NOT_SETTINGS}
        self._settings = self.substitute(settings, ())

    def substitute(self, value: Any, path: KeyPath) -> Any:
        if isinstance(value, dict):
            return {key: self.substitute(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.substitute(item, (*path, index)) for index, item in enumerate(value)]
        if isinstance(value, str) and (match := PARAM.fullmatch(value)):
            if match[1] in self._params:
                self._substituted.append((path, ("params", match[1])))
                return self._params[match[1]]
            known = suggest(match[1], self._params)
            self._report(path, f"{shown(value)} is not under `params`; {known}")
            self._undefined.add(path)
        return value

    def finish(self) -> Model:
        """The checked model, or a ScenarioError with all that is wrong with it."""
        sections = self._validated()
        try:
            model = self._with_phases(sections)
            feasible.check(model)
        except Refusal as refusal:
            self._report(refusal.key, str(refusal))
            raise ScenarioError(self._problems) from None
        return model

    def _with_phases(self, sections: Sections) -> Model:
        load, logs = sections.load, self._document.logs
        log = logs.log(load.log, sections.handler, load.scale) if load.log else None
        model, phases = sections.compiled(self._data, log, logs), load.phases or []
        if not (count := sum(bool(phase.params) for phase in phases)):
            return model
        if count > limits.PHASES_WITH_PARAMS:
            raise Refusal(
                ("load", "phases"),
                f"has params in {count}; the limit is {limits.PHASES_WITH_PARAMS}",
            )
        used = {str(param[1]) for _, param in self._substituted}
        used |= params_used(self._document.data.get("variants"))
        versions = []
        for index, phase in enumerate(phases):
            where, changes = ("load", "phases", index, "params"), []
            for name, value in (phase.params or {}).items():
                if name not in used:
                    raise Refusal(
                        (*where, name), f"is never used as ${name}; {suggest(name, sorted(used))}"
                    )
                origin = _trace_back((*where, name), self._overridden)
                changes.append(Override(("params", name), value, origin))
            then = Draft(self._document, self._overrides + changes) if changes else None
            versions.append(then._validated().compiled({}, log, logs) if then else model)
            try:
                phased(model, versions[-1:])
            except ValueError:
                raise Refusal(where, "can change only the times of the handler's steps") from None
        folded: Model = phased(model, versions)
        return folded

    def _validated(self) -> Sections:
        try:
            sections = Sections.model_validate(self._settings, context=self._context())
        except ValidationError as error:
            for key, message in diagnose(error, self._settings):
                if key not in self._undefined:
                    self._report(key, message)
        if self._problems:
            raise ScenarioError(self._problems)
        return sections

    def _context(self) -> dict[str, object]:
        """What some fields need to know about others. If wrong, those say so themselves."""
        cpus, named = 1, {key: self._settings.get(key) for key in ("resources", "pools", "handler")}
        with suppress(ValueError, LookupError, TypeError):
            cpus = parse_count(self._settings["machine"]["cpus"], 1, limits.CPUS)
        processors = cpus
        with suppress(ValueError, LookupError, TypeError):
            quota = QuotaSpec.model_validate(self._settings["machine"]["quota"])
            processors = min(cpus, math.ceil(quota.cpus))
        sections = {key: v if isinstance(v, dict) else {} for key, v in named.items()}
        return {"cpus": cpus, "processors": processors, **sections}

    def _report(self, key: KeyPath, message: str) -> None:
        # An unknown key is wrong where it stands, wherever its value came from.
        moves = [m for m in self._substituted if not (m[0] == key and UNKNOWN_KEY in message)]
        origin = _trace_back(_trace_back(key, moves), self._overridden)
        self._problems.append(Problem(self._document.place(origin), key, message))


def params_used(value: object) -> set[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return set().union(*map(params_used, items))
    match = PARAM.fullmatch(value) if isinstance(value, str) else None
    return {match[1]} if match else set()


def _trace_back(key: KeyPath, moves: list[tuple[KeyPath, KeyPath]]) -> KeyPath:
    for target, origin in reversed(moves):
        if list(map(str, key[: len(target)])) == list(map(str, target)):
            return origin + key[len(target) :]
    return key
