"""The logs that one scenario names. Each is read once, however many points and trials use it."""

from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

lazy import numpy as np

from iocpsim.scenario.model.log import DRAWN, Log
from iocpsim.scenario.problems import Refusal
from iocpsim.scenario.spec.log import LogSpec
from iocpsim.scenario.spec.steps import Kind
lazy from iocpsim.scenario.files.logs import files_named, read
lazy from iocpsim.scenario.files.logs.entries import Columns
lazy from iocpsim.scenario.files.logs.window import WindowError, clock, window

#: Where logs are, if not beside the scenario. It lets resolved.yaml find them.
LOG_FOLDER = "log_folder"
_FILE = ("load", "log", "file")


class Logs:
    def __init__(self, folder: Path = Path()) -> None:
        self.folder = folder
        self._read: dict[object, Log | Refusal] = {}

    def __reduce__(self) -> tuple[type[Logs], tuple[Path]]:
        return Logs, (self.folder,)  # a worker needs only the log that its model holds

    def log(self, spec: LogSpec, handler: Mapping[str, Kind], scale: float) -> Log:
        key = spec, tuple((name, kind.match, kind.weight) for name, kind in handler.items())
        if key not in self._read:
            try:
                self._read[key] = self._log(spec, handler)
            except Refusal as refusal:
                self._read[key] = refusal
        if isinstance(log := self._read[key], Refusal):
            raise log
        return replace(log, scale=scale)

    def _log(self, spec: LogSpec, handler: Mapping[str, Kind]) -> Log:
        kinds = list(handler.values())
        columns = Columns(spec.time, spec.path, spec.elapsed, spec.unit)
        try:
            entries = read(files_named(self.folder, spec.file), columns)
            found = window(entries, spec.since, spec.until, [x.match or () for x in kinds])
        except WindowError as error:
            raise Refusal(_FILE[:-1], f"{spec.file[0]} {error}") from None
        except ValueError as error:
            raise Refusal(_FILE, str(error)) from None
        weights = np.array([0 if kind.match else kind.weight for kind in kinds], float)
        if all(kind.match for kind in kinds) and (rest := np.sum(found.matched == DRAWN)):
            raise Refusal(
                ("handler",),
                f"matches no kind to {rest:,} of the log's {len(found.matched):,} requests; add a "
                "kind with no `match` to take them, or one with `weight: 0` to leave them out",
            )
        kept = np.array([*(bool(kind.weight) for kind in kinds), weights.any()])[found.matched]
        if not kept.any():
            raise Refusal(("handler",), "leaves out every request of the log")
        requests = found.earliest[kept], found.matched[kept], found.elapsed[kept]
        digest = sha256()
        for array in requests:
            digest.update(array.data)
        chances = weights if weights.any() else weights + 1
        return Log(
            digest.hexdigest(),
            found.length,
            found.resolution,
            1,
            tuple((chances / chances.sum()).tolist()),
            found.by_their_ends,
            *requests,
            clock(found.start),
            found.damaged,
            tuple(x for n, x in enumerate(handler) if kinds[n].match and n not in found.matched),
        )
