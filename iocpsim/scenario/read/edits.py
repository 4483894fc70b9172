"""Changes to a scenario's steps and load, as the dotted keys that a user would set."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from iocpsim.scenario.model.model import Model
from iocpsim.scenario.model.steps import Step, Steps, Timed
from iocpsim.scenario.problems import KeyPath, dotted
from iocpsim.scenario.spec.steps import Step as Spec
from iocpsim.scenario.units import parse_time, write_time

from .document import key_path
from .draft import PARAM, params_used, with_value
from .values import value_in

type Edits = dict[KeyPath, object]
SCALE = "load.scale"


class Site(NamedTuple):
    """A step, and where the scenario has it."""

    kind: str
    number: str  # such as "2", or "2.1" for the first step inside the second
    step: Step
    path: KeyPath
    written: dict[str, Any]  # with any $param left in it
    around: tuple[Site, ...]  # the steps that it is inside

    @property
    def form(self) -> str:
        """The key of a timed step."""
        return next(k for k, value in self.written.items() if value is not None and k in Spec.FORMS)


def sites(model: Model) -> list[Site]:
    data = model.written.data

    def within(
        kind: str, steps: Steps, path: KeyPath, *around: Site, prefix: str
    ) -> Iterator[Site]:
        for index, step in enumerate(steps):
            at, number = (*path, index), f"{prefix}{index + 1}"
            yield (site := Site(kind, number, step, at, _at(data, at), around))
            for branch, inner in enumerate(step.inner):
                inside: KeyPath = ("parallel", branch) if step.waits_for_a_task else ("steps",)
                nested = f"{number}.{branch + 1}." if len(step.inner) > 1 else f"{number}."
                yield from within(kind, inner, (*at, *inside), *around, site, prefix=nested)

    listed = isinstance(_at(data, ("handler",)), list)
    of_requests = [
        *within(name, kind.steps, ("handler",) if listed else ("handler", name, "steps"), prefix="")
        for name, kind in model.kinds.items()
    ]
    return of_requests + [
        *within(name, job.steps, ("background", name, "steps"), prefix="")
        for name, job in model.background.items()
    ]


def faster(model: Model, site: Site, factor: float) -> Edits:
    """A time that phases change is changed in each of them, or it would lose their slowdown."""
    data, path = model.written.data, (*site.path, site.form)
    phases = value_in(data, ("load", "phases")) or []
    used = params_used(site.written[site.form])
    paths: list[KeyPath] = [
        ("load", "phases", index, "params", name)
        for index, phase in enumerate(phases)
        for name in sorted(used & {*(phase.get("params") or ())})
    ]
    paths += [("params", name) for name in sorted(used)] if paths else [path]
    return {each: scaled(value_in(data, each), 1 / factor) for each in paths}


def awaited(site: Site) -> Edits:
    """The wait keeps no thread, and nor does any wait for it."""
    own: Edits = {site.path: {"async" if k == site.form else k: x for k, x in site.written.items()}}
    inner = [] if isinstance(site.step, Timed) else [site]
    waiting = [each for each in (*site.around, *inner) if each.step.keeps_thread]
    return {(*each.path, "waiting"): "async" for each in waiting} | ({} if inner else own)


def heavier(model: Model, factor: float) -> dict[str, object]:
    """The same load, with that many times the requests or the clients."""
    return {SCALE: f"{factor * model.written.checked.load.scale:.6f}"}


def scaled(time: Any, factor: float) -> Any:
    if isinstance(time, dict):
        return {key: x if key == "weights" else scaled(x, factor) for key, x in time.items()}
    if isinstance(time, list):
        return [scaled(item, factor) for item in time]
    return time and write_time(parse_time(time) * factor)


def assignments(model: Model, edits: Mapping[KeyPath, object]) -> dict[str, object]:
    """As `--set` takes them. It cannot reach inside a $param, so such a value is given whole."""
    before = after = model.written.data
    for path, value in edits.items():
        after = with_value(after, path, value, before.get("params"))

    def reachable(path: KeyPath) -> KeyPath:
        heads = (path[:length] for length in range(1, len(path)))
        return next((head for head in heads if params_used(_own(before, head, str))), path)

    return {dotted(path): _own(after, path, object) for path in map(reachable, edits)}


def keyed(changes: Mapping[str, object]) -> Edits:
    return {key_path(key): value for key, value in changes.items()}


def _own(data: Any, path: KeyPath, wanted: type) -> object:
    """What stands at that very path, if it is of that type."""
    for part in path:
        if isinstance(data, list):
            data = data[int(part)]
        else:
            data = data.get(part) if isinstance(data, dict) else None
    return data if isinstance(data, wanted) else None


def _at(data: dict[str, Any], path: KeyPath) -> Any:
    """Through any $param on the way, but not those inside."""
    value: Any = data
    for part in path:
        value = value[part]
        if isinstance(value, str) and (match := PARAM.fullmatch(value)):
            value = data["params"][match[1]]
    return value
