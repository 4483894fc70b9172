"""A whole scenario: its variants and swept keys, expanded into points."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from textwrap import indent
from typing import NamedTuple

from iocpsim.scenario import limits
from iocpsim.scenario.model.model import Model
from iocpsim.scenario.model.pools import CONCURRENCY
from iocpsim.scenario.problems import Problem, ScenarioError, dotted, shown, value_at
from iocpsim.scenario.units import UNLIMITED, parse_rate, parse_time
from iocpsim.version import __version__

from . import overrides
from .document import Document, key_path, write
from .draft import OF_THE_WHOLE, Draft, Override, with_value
from .inline import with_samples
from .logs import LOG_FOLDER
from .measured import Measurement, read_measured
from .overrides import VARIANT as VARIANT
from .rewrite import rewritten
from .values import SECTIONS, as_written, defaults_of, label, meaning


class Axis(NamedTuple):
    """A swept key, or `variant`, with its values as a user would write them."""

    key: str
    labels: list[str]
    unit: str  # of the resolved values: "s", "/s" or ""


@dataclass(frozen=True)
class Point:
    model: Model
    levels: tuple[int, ...]  # an index into each axis
    values: dict[str, str | float]  # by axis; 2x is a count, and times are in seconds


class Scenario:
    """A checked scenario. `points` has every combination, the last axis varying fastest."""

    def __init__(
        self, document: Document, stem: str, changes: Mapping[str, object] | None = None
    ) -> None:
        self._unchanged = document
        self._document = document = with_samples(overrides.apply(document, changes or {}))
        self.changes = dict(changes or {})
        self.stem = stem
        problems = [*document.problems, *_check_outline(document)]
        self.name = str(document.data.get("name") or stem)
        self.question = str(document.data.get("question") or "").strip()
        choices = _choices(document, problems)
        _check_size(document, choices, problems)
        self.points: list[Point] = []
        for levels in product(*(range(len(options)) for options in choices.values())):
            chosen = {key: choices[key][level] for key, level in zip(choices, levels, strict=True)}
            draft = Draft(document, [o for choice in chosen.values() for o in choice.overrides])
            try:
                model = draft.finish()
            except ScenarioError as error:
                problems += error.problems
                continue
            values = {key: _resolve(key, choice.value, model) for key, choice in chosen.items()}
            self.points.append(Point(model, levels, values))
        if problems:
            raise ScenarioError(problems)
        self.axes = [
            Axis(key, self._labels(index, key, options), _unit(key, options))
            for index, (key, options) in enumerate(choices.items())
        ]
        self.measured: list[Measurement] = []
        if document.data.get("measured"):
            server, model = _server_measured(document, choices)
            self._document, self.measured = read_measured(document, server, model.machine.cpus)

    def _labels(self, index: int, key: str, options: list[_Choice]) -> list[str]:
        """Threads are counted, as in verdicts, unless a `2x` stands for several counts."""
        meanings = {(point.levels[index], point.values[key]) for point in self.points}
        counts = [str(value) for _, value in sorted(meanings, key=lambda each: each[0])]
        if key.endswith(("threads", "concurrency")) and len(set(counts)) == len(meanings) == len(
            options
        ):
            return counts
        return [label(choice.value) for choice in options]

    @property
    def swept(self) -> dict[str, int]:
        """The keys that have several values, each with the index of its axis."""
        return {axis.key: index for index, axis in enumerate(self.axes) if len(axis.labels) > 1}

    @property
    def changed_server(self) -> list[str]:
        """Those of `changes` that are to the server itself, and not to what is asked of it."""
        asked = ("load", "goals", "run", *(key for key in OF_THE_WHOLE if key != "variants"))
        return [key for key in self.changes if key_path(key)[0] not in asked]

    @property
    def as_measured(self) -> Scenario:
        """Without the changes to the server."""
        kept = {
            key: x for key, x in self.changes.items() if key_path(key)[0] in ("measured", "run")
        }
        return Scenario(self._unchanged, self.stem, kept)

    @property
    def unsettled(self) -> list[str]:
        """Keys whose fitted values are not to be relied on, less those that were given since."""
        keys = [dotted(key_path(key)) for key in self._document.data.get("unsettled") or ()]
        given = [dotted(key_path(key)) for key in self.changes]
        return [key for key in keys if not any(_overlap(key, other) for other in given)]

    @property
    def own_point(self) -> Point | None:
        """The first variant, with the file's own value for each swept key, if that is a point."""
        if len(self.points) == 1:
            return self.points[0]
        choices = _choices(self._document, [])
        single = [*options[0].overrides for k, options in choices.items() if k not in self.swept]
        variant = choices[VARIANT][0].overrides if VARIANT in choices else []
        with suppress(ScenarioError):
            own = Draft(self._document, variant + single).finish()
            return next((point for point in self.points if point.model == own), None)
        return None

    def pins(self, point: Point) -> dict[str, object]:
        """The changes that leave only this point."""
        choices = _choices(self._document, [])
        return {key: choices[key][point.levels[index]].value for key, index in self.swept.items()}

    def __repr__(self) -> str:
        return f"<Scenario {self.name!r}, {len(self.points)} points>"

    def _repr_markdown_(self) -> str:
        """Indented, so that nothing in it can end the block of code."""
        return indent(self.as_written(), "    ")

    def set(self, changes: Mapping[str, object]) -> Scenario:
        """A copy with dotted keys changed, as by `--set`."""
        changed = Scenario(self._document, self.stem, changes)
        changed._unchanged, changed.changes = self._unchanged, self.changes | changed.changes
        return changed

    def instead(self, changes: Mapping[str, object]) -> Scenario:
        """As `set`, but it can also choose a variant that an earlier change left out."""
        if isinstance(changes, Mapping) and VARIANT in changes and VARIANT in self.changes:
            return Scenario(self._unchanged, self.stem, self.changes | dict(changes))
        return self.set(changes)

    def first_value(self, key: str) -> str:
        """What a dotted key is at the first point, as a user would write it."""
        path, model = key_path(key), self.points[0].model
        if labels := [axis.labels[0] for axis in self.axes if key_path(axis.key) == path]:
            return labels[0]
        return as_written(model, path)

    def fitted(self, changes: Mapping[str, object], unsettled: Iterable[str]) -> Scenario:
        """A copy with keys of the server measured changed. Sweeps and other variants stay."""
        data = self._document.data
        for key, value in changes.items():
            data = with_value(
                data, overrides.in_first_variant(data, key_path(key)), value, data.get("params")
            )
        still = [key for key in self.unsettled if not any(_overlap(key, x) for x in changes)]
        data = data | {"unsettled": [*still, *unsettled]}
        if not data["unsettled"]:
            del data["unsettled"]
        return Scenario(replace(self._document, data=data), self.stem)

    def as_written(self) -> str:
        """The user's own text, with the values that it now has."""
        return rewritten(self._document.text, self._document.data)

    def without_sweep_of(self, *keys: str) -> Scenario:
        data = self._document.data
        return self.set(
            {key: data["sweep"][key][0] for key in keys if key in (data.get("sweep") or ())}
        )

    def describe(self, point: Point) -> str:
        levels = zip(self.axes, point.levels, strict=True)
        return describe_values({axis.key: axis.labels[level] for axis, level in levels})

    def to_yaml(self) -> str:
        """The scenario with its defaults written out: running it gives the same results."""
        data = {"written_by": "", "name": self.name} | self._document.data
        data["written_by"] = f"iocpsim {__version__}"
        if any(point.model.load.log for point in self.points):
            data[LOG_FOLDER] = self._document.logs.folder.resolve().as_posix()
        defaults = {name: defaults_of(SECTIONS[name]) for name in ("machine", "port", "run")}
        if all(not point.model.front.policy.grows for point in self.points):
            defaults["pool"] = {"threads": defaults_of(SECTIONS["pool"])["threads"]}
        else:  # these defaults depend on the policy
            del defaults["port"]["concurrency"]
        if any(point.model.front.name for point in self.points):
            defaults = {key: defaults[key] for key in ("machine", "run")}
        for section, values in defaults.items():
            if isinstance(given := data.get(section) or {}, dict):
                data[section] = given | {
                    k: v
                    for k, v in values.items()
                    if k not in given and f"{section}.{k}" not in self.swept
                }
        return write(data)


class _Choice(NamedTuple):
    value: object
    overrides: list[Override]


def _overlap(one: str, other: str) -> bool:
    return f"{one}.".startswith(f"{other}.") or f"{other}.".startswith(f"{one}.")


def _check_outline(document: Document) -> Iterator[Problem]:
    data = document.data
    for key in ("name", "question"):
        if isinstance(data.get(key), dict | list):
            yield document.problem((key,), f"{shown(data[key])} is not text; put it in quotes")
    keys = data.get("unsettled") or []
    if not (isinstance(keys, list) and all(isinstance(key, str) for key in keys)):
        yield document.problem(("unsettled",), f"{shown(keys)} is not a list of dotted keys")
    for key in ("params", "sweep", "variants"):
        if not isinstance(data.get(key), dict | None):
            yield document.problem(
                (key,), f"{shown(data[key])} is not a mapping of `key: value` pairs"
            )


def _choices(document: Document, problems: list[Problem]) -> dict[str, list[_Choice]]:
    """The options along each axis. Those that cannot be used are reported and left out."""
    variants, sweep = (
        value if isinstance(value := document.data.get(key), dict) else {}
        for key in ("variants", "sweep")
    )
    choices: dict[str, list[_Choice]] = {}
    for name, variant in variants.items():
        if not isinstance(variant, dict | None):
            message = f"{shown(variant)} is not a mapping of the keys that this variant changes"
            problems.append(document.problem(("variants", name), message))
            continue
        changes = [
            Override(key, value_at(variant, path), ("variants", name, *path))
            for key, path in overrides.variant_keys(variant or {}).items()
        ]
        for key, _, origin in changes:
            clash = "is also swept; keep one of the two" if dotted(key) in sweep else None
            if reason := _futile(dotted(key), document) or clash:
                problems.append(document.problem(origin, reason))
        choices.setdefault(VARIANT, []).append(_Choice(name, changes))
    for key, values in sweep.items():
        reason = _futile(key, document)
        if not isinstance(values, list) or not values:
            reason = f"{shown(values)} is not a list of values to try, such as [1x, 2x, 4x]"
        if reason:
            problems.append(document.problem(("sweep", key), reason))
        else:
            choices[key] = [
                _Choice(value, [Override(key_path(key), value, ("sweep", key, index))])
                for index, value in enumerate(values)
            ]
    return choices


def _server_measured(
    document: Document, choices: Mapping[str, list[_Choice]]
) -> tuple[list[Override], Model]:
    """The first variant, with the file's own values for swept keys; or else the first point."""
    variant = choices[VARIANT][0].overrides if VARIANT in choices else []
    with suppress(ScenarioError):
        return variant, Draft(document, variant).finish()
    first = [override for options in choices.values() for override in options[0].overrides]
    return first, Draft(document, first).finish()


def _futile(key: str, document: Document) -> str | None:
    path = key_path(key)
    if path[0] in (*OF_THE_WHOLE, VARIANT):
        return "cannot differ between points"
    return overrides.unused_param(path, document.data)


def _check_size(
    document: Document, choices: Mapping[str, list[_Choice]], problems: list[Problem]
) -> None:
    points = math.prod(map(len, choices.values()))
    values = sum(path[:1] not in (("sweep",), ("variants",)) for path in document.places)
    if points > limits.POINTS:
        message = f"has {points:,} points; the limit is {limits.POINTS:,}"
    elif points * values > limits.VALUES_IN_SWEEP:
        message = (
            f"has {points:,} points of {values:,} values each; "
            f"the limit is {limits.VALUES_IN_SWEEP:,} values in all"
        )
    else:
        return
    raise ScenarioError([*problems, document.problem(("sweep",), message)])


def _resolve(key: str, value: object, model: Model) -> str | float:
    if key == CONCURRENCY:
        return (
            "unlimited"
            if model.front.port.concurrency == UNLIMITED
            else model.front.port.concurrency
        )
    if key == "machine.quantum":
        return model.machine.quantum / 1e9
    if key in ("port.wake_order", "pool.policy"):
        return str(value).strip().casefold()
    return label(value) if key == VARIANT else meaning(value, model.machine.cpus)


def _unit(key: str, options: list[_Choice]) -> str:
    for unit, parse in (("s", parse_time), ("/s", parse_rate)):
        with suppress(ValueError):
            if key != VARIANT and max(parse(choice.value) for choice in options):
                return unit
    return ""


def describe_values(values: dict[str, str]) -> str:
    """Such as "async, pool.threads 16"."""
    return ", ".join(value if key == VARIANT else f"{key} {value}" for key, value in values.items())
