"""Changing a document's keys, as `--set` does."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from iocpsim.scenario.problems import (
    KeyPath,
    Place,
    Problem,
    ScenarioError,
    dotted,
    shown,
    suggest,
    value_at,
)

from .document import Document, key_path, read
from .draft import OF_THE_WHOLE, params_used, with_value

VARIANT = "variant"
_MERGED_SECTIONS = (
    "machine",
    "port",
    "pool",
    "resources",
    "run",
    "params",
    "pools",
    "admission",
    "background",
    "goals",
)
_SET = Place("--set")


class Typed(dict[str, object]):
    """Changes that were given on the command line, so that an error can name the option."""


def variant_keys(variant: Mapping[str, Any]) -> dict[KeyPath, KeyPath]:
    """The keys that a variant sets, each with its path inside the variant."""
    keys: dict[KeyPath, KeyPath] = {}
    for key, value in variant.items():
        if key in _MERGED_SECTIONS and isinstance(value, dict):
            keys |= {(key, inner): (key, inner) for inner in value}
        else:
            keys[key_path(key)] = (key,)
    return keys


def in_first_variant(data: dict[str, Any], key: KeyPath) -> KeyPath:
    """Where the first variant sets `key`; or `key`, if it does not."""
    for name, variant in list(_mapping(data, "variants").items())[:1]:
        for own, path in variant_keys(variant or {}).items():
            if _within(key, own):
                return ("variants", name, *path, *key[len(own) :])
    return key


def unused_param(key: KeyPath, data: object) -> str | None:
    """Why setting `key` would silently change nothing, if it would."""
    if len(key) > 1 and key[0] == "params" and key[1] not in (used := params_used(data)):
        hint = suggest(key[1], sorted(used)) if used else "put that in place of a value"
        return f"is never used as ${key[1]}; {hint}"
    return None


def parse_assignments(assignments: list[str]) -> Typed:
    """KEY=VALUE pairs, each value in YAML."""
    changes = Typed()
    for assignment in assignments:
        key, _, text = assignment.partition("=")
        if not key.strip() or not text.strip():
            message = f"{shown(assignment)} is not KEY=VALUE, such as pool.threads=4x"
            raise ScenarioError([Problem(_SET, (), message)])
        if key_path(key) in (("name",), ("question",), (VARIANT,)):
            changes[key] = text  # as it stands, unless it is in quotes, as advice.json has it
            with suppress(ValueError):
                changes[key] = json.loads(text) if text.startswith('"') else text
            continue
        value = read(text, f"--set {key}")
        if value.problems:
            raise ScenarioError(value.problems)
        changes[key] = value.data
    return changes


def apply(document: Document, changes: Mapping[str, object]) -> Document:
    """Set dotted keys. Setting a swept key pins it, and `variant` keeps only that variant."""
    if not isinstance(changes, Mapping) or not all(isinstance(key, str) for key in changes):
        message = f"{shown(changes)} is not a dict of dotted keys, such as {{'pool.threads': 8}}"
        raise ScenarioError([Problem(Place("set"), (), message)])
    data, places, problems = document.data, dict(document.places), list(document.problems)
    for name, value in changes.items():
        key, value = key_path(name), _plain(value)
        if key[0] == "sweep" and len(key) > 1:
            key = ("sweep", dotted(key_path(dotted(key[1:]))))
        place = Place("set")
        if isinstance(changes, Typed):
            place = Place("--goal") if key[0] == "goals" else _SET
        try:
            data = _pick_variant(data, value) if key == (VARIANT,) else _set(data, key, value)
        except ValueError as error:
            problems.append(Problem(place, key, str(error)))
        places = {path: place for path, place in places.items() if not _within(path, key)}
        places[key] = place
        if key[0] not in document.data:
            places[key[:1]] = place
    if len(problems) > len(document.problems):
        raise ScenarioError(problems)
    return replace(document, data=data, places=places, problems=problems)


def _plain(value: Any) -> Any:
    """Python's ranges, tuples and numpy values as what YAML would give."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(map(_plain, value)) if isinstance(value, list | tuple | range) else value


def _pick_variant(data: dict[str, Any], name: object) -> dict[str, Any]:
    variants = _mapping(data, "variants")
    if str(name) not in variants:
        raise ValueError(f"{shown(name)} is not under `variants`; {suggest(name, variants)}")
    return data | {"variants": {str(name): variants[str(name)]}}


def _set(data: dict[str, Any], key: KeyPath, value: object) -> dict[str, Any]:
    if reason := unused_param(key, data):
        raise ValueError(reason)
    if sweep := _mapping(data, "sweep"):
        kept = {name: values for name, values in sweep.items() if not _within(key_path(name), key)}
        data = data | {"sweep": kept}
    if key[0] not in OF_THE_WHOLE:
        # A variant's own keys would win over the file's, so they are changed as well.
        variants = _mapping(data, "variants")
        for name, variant in variants.items():
            if isinstance(variant, dict):
                data = with_value(data, ("variants", name), _set_in_variant(variant, key, value))
        if variants and key[0] not in data:
            return with_value(data, key, value) if key[0] != "handler" or len(key) == 1 else data
    changed: dict[str, Any] = with_value(data, key, value)
    return changed


def _set_in_variant(variant: dict[str, Any], key: KeyPath, value: object) -> dict[str, Any]:
    settings = {own: value_at(variant, path) for own, path in variant_keys(variant).items()}
    if not any(_within(own, key) or _within(key, own) for own in settings):
        return variant
    return {
        dotted(own): with_value(old, key[len(own) :], value) if _within(key, own) else old
        for own, old in settings.items()
        if not _within(own, key)
    }


def _mapping(data: dict[str, Any], key: str) -> dict[str, Any]:
    return data[key] if isinstance(data.get(key), dict) else {}


def _within(path: KeyPath, key: KeyPath) -> bool:
    return tuple(map(str, path[: len(key)])) == key
