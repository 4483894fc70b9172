"""Putting the values that a named file holds in place of its name."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from iocpsim.scenario.files.samples import samples
from iocpsim.scenario.files.table import read_text
from iocpsim.scenario.problems import KeyPath, ScenarioError, shown, suggest

from .document import Document


def from_file[Found](
    document: Document,
    path: KeyPath,
    reference: dict[str, Any],
    reader: Callable[..., Found],
    *options: str,
) -> Found:
    """`reference` has `file`, and any of the reader's `options`."""
    given = {key: value for key, value in reference.items() if key != "file"}
    for key in sorted(given.keys() - options):
        message = f"is an unknown key; {suggest(key, ['file', *options])}"
        raise ScenarioError([document.problem((*path, key), message)])
    name = reference.get("file")
    try:
        return reader(read_text(document.folder, name), **given)
    except ValueError as error:
        problem = document.problem(
            (*path, "file"), f"{name if isinstance(name, str) else shown(name)} {error}"
        )
        raise ScenarioError([problem]) from None


def with_samples(document: Document) -> Document:
    def inlined(value: Any, path: KeyPath) -> Any:
        if isinstance(value, list):
            return [inlined(item, (*path, index)) for index, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        if isinstance(reference := value.get("samples"), dict) and "file" in reference:
            return value | from_file(
                document, (*path, "samples"), reference, samples, "column", "unit"
            )
        return {key: inlined(item, (*path, key)) for key, item in value.items()}

    return replace(document, data=inlined(document.data, ()))
