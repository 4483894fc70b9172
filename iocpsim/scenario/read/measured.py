"""The `measured` section: what a real server did under each load."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from iocpsim.scenario import limits
from iocpsim.scenario.files.load_tests import load_test
from iocpsim.scenario.files.load_tests.report import PERCENTILES
from iocpsim.scenario.files.perfmon import cpu_use
from iocpsim.scenario.model.model import Model
from iocpsim.scenario.problems import KeyPath, Problem, Refusal, ScenarioError, shown
from iocpsim.scenario.spec.fields import flag
from iocpsim.scenario.spec.figures import parse_figures

from .document import Document
from .draft import Draft, Override
from .inline import from_file

_OTHER_KEYS = ("load", "file", "fit", "wrk", "warmup", "duration")


class Measurement(NamedTuple):
    model: Model  # the server, under the load of this test
    figures: dict[str, float]  # by short name, in the units of summary.csv
    fitted: bool  # if not, `fit` only predicts it
    corrected: frozenset[str]  # the figures that count the samples that wrk adds


def read_measured(
    document: Document, server: list[Override], cpus: int
) -> tuple[Document, list[Measurement]]:
    """The document with values in place of files, and its rows. `server` picks the one measured."""
    rows = document.data["measured"]
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        example = "`- {load: {clients: 4}, mean: 22ms}` or `- {file: wrk.txt}`"
        raise _refuse(
            document, ("measured",), f"{shown(rows)} is not a list of rows like {example}"
        )
    if len(rows) > limits.MEASUREMENTS:
        raise _refuse(
            document, ("measured",), f"has {len(rows):,} rows; the limit is {limits.MEASUREMENTS}"
        )
    inlined, found = [], []
    problems: list[Problem] = []
    for index, row in enumerate(rows):
        try:
            inlined.append(_inlined(document, ("measured", index), row, cpus))
            found.append(_measurement(document, ("measured", index), inlined[-1], server))
        except ScenarioError as error:
            problems += error.problems
    if problems:
        raise ScenarioError(problems)
    return replace(document, data=document.data | {"measured": inlined}), found


def _inlined(document: Document, path: KeyPath, row: dict[str, Any], cpus: int) -> dict[str, Any]:
    own = {key: value for key, value in row.items() if key != "file"}
    if isinstance(row.get("cpu"), dict):
        use = from_file(document, (*path, "cpu"), row["cpu"], partial(cpu_use, cpus=cpus), "column")
        own["cpu"] = f"{100 * use:.4g}%"
    read = from_file(document, path, {"file": row["file"]}, load_test) if "file" in row else {}
    if "load" not in read | own:
        why = f", since {row['file']} does not show how its clients sent" if read else ""
        example = "{rate: 200/s} or {clients: 20, think: 1s}"
        raise _refuse(document, path, f"needs `load`{why}; such as {example}")
    return read | own


def _measurement(
    document: Document, path: KeyPath, row: dict[str, Any], server: list[Override]
) -> Measurement:
    load = Override(("load",), row["load"], (*path, "load"))
    window = [Override(("run", k), row[k], (*path, k)) for k in ("warmup", "duration") if k in row]
    model = Draft(document, [*server, load]).finish()
    if window:
        window.append(Override(("run", "requests"), "auto", path))
        from_cold = Draft(document, [*server, load, *window]).finish()
        if any(pool.grows_slowly for pool in model.pools):  # no other remembers its start
            model = from_cold
    given = {key: value for key, value in row.items() if key not in _OTHER_KEYS}
    figures = _figures(document, path, given, model)
    of_wrk = _figures(document, (*path, "wrk"), row.get("wrk"), model)
    if of_wrk and not (model.load.clients and of_wrk.keys() <= set(PERCENTILES.values())):
        raise _refuse(document, (*path, "wrk"), "can hold only percentiles, at a load of `clients`")
    own = {str(key).casefold() for key in given}
    of_wrk = {name: value for name, value in of_wrk.items() if name not in own}
    figures |= of_wrk
    if not figures.keys() - {"failed"}:
        raise _refuse(
            document, path, "has no figures; give some of `throughput`, `mean`, `p99` and `cpu`"
        )
    try:
        return Measurement(model, figures, flag(row.get("fit", True)), frozenset(of_wrk))
    except ValueError as error:
        raise _refuse(document, (*path, "fit"), str(error)) from None


def _figures(document: Document, path: KeyPath, given: object, model: Model) -> dict[str, float]:
    try:
        return parse_figures(given, model.kinds, _OTHER_KEYS)
    except Refusal as refusal:
        raise _refuse(document, (*path, *refusal.key), str(refusal)) from None
    except ValueError as error:
        raise _refuse(document, path, str(error)) from None


def _refuse(document: Document, path: KeyPath, message: str) -> ScenarioError:
    return ScenarioError([document.problem(path, message)])
