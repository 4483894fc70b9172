"""Finding scenarios: files, bundled ones and text."""

import os
from collections.abc import Mapping
from dataclasses import replace
from glob import escape
from pathlib import Path

from iocpsim.scenario import limits
from iocpsim.scenario.files.table import decoded
from iocpsim.scenario.problems import Place, Problem, ScenarioError, shown, suggest

from .document import read
from .logs import LOG_FOLDER, Logs
from .sweep import Scenario

_HERE = Path(__file__).parents[1]


def bundled() -> dict[str, Path]:
    """The scenarios that come with iocpsim, by name."""
    installed = _HERE / "bundled"
    folder = installed if installed.is_dir() else _HERE.parents[1] / "scenarios"  # a checkout
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def starter() -> Path:
    return _HERE / "starter.yaml"


def lesson() -> list[Scenario]:
    """A scenario for each picture of the lesson."""
    return list(map(load, sorted((_HERE / "lesson").glob("*.yaml"))))


def load(source: str | os.PathLike[str], set: Mapping[str, object] | None = None) -> Scenario:
    """Read a scenario file, or a bundled scenario by name. `set` changes dotted keys."""
    if not isinstance(source, str | os.PathLike):
        raise _refuse(Place(type(source).__name__), "is not a scenario, a path or a bundled name")
    path = Path(source)
    try:
        if not path.is_file():
            path = bundled().get(str(source).casefold().removesuffix(".yaml"), path)
        with path.open("rb") as file:
            content = file.read(limits.FILE_BYTES + 1)
    except FileNotFoundError:
        known = [*bundled(), *(p.name for p in path.parent.glob(f"{escape(path.stem)}*.y*ml"))]
        message = f"is neither a file nor a bundled scenario; {suggest(path.name, known)}"
        raise _refuse(Place(str(source)), message) from None
    except OSError as error:
        raise _refuse(Place(str(source)), f"cannot be read: {error.strerror}") from None
    return _parse(content, str(source), path, set)


def as_scenario(source: Scenario | str | os.PathLike[str]) -> Scenario:
    return source if isinstance(source, Scenario) else load(source)


def from_text(text: str, set: Mapping[str, object] | None = None) -> Scenario:
    """Read a scenario from YAML in a string."""
    return _parse(text, "<text>", Path("scenario"), set)


def _parse(
    content: bytes | str, source: str, path: Path, changes: Mapping[str, object] | None
) -> Scenario:
    if not isinstance(content, bytes | str):
        raise _refuse(Place(type(content).__name__), "is not YAML text")
    if len(content) > limits.FILE_BYTES:
        raise _refuse(Place(source), f"is larger than the limit of {limits.FILE_BYTES >> 20} MiB")
    document = read(content, source)
    if not isinstance(document.data, dict):
        found = "is empty" if document.data is None else f"holds only {shown(document.data)}"
        needs = "a scenario needs `machine`, `load` and `handler` (`iocpsim new` writes one)"
        raise _refuse(document.source, f"{found}; {needs}")
    text = decoded(content) if isinstance(content, bytes) else content
    folder = path.absolute().parent
    logs = Logs(folder / str(document.data.get(LOG_FOLDER) or ""))
    document = replace(document, text=text, folder=folder, logs=logs)
    return Scenario(document, path.stem, changes)


def _refuse(place: Place, message: str) -> ScenarioError:
    return ScenarioError([Problem(place, (), message)])
