"""Finished replications, kept in the user's cache folder so that a long sweep can resume."""

import json
import os
import re
import zlib
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from iocpsim.files import write_atomically
from iocpsim.measure import metrics
from iocpsim.measure.outcome import Outcome
from iocpsim.scenario import Model

MOST_BYTES = 200 << 20
_DISK_BLOCK = 4096
_ENTRY = re.compile(r"[0-9a-f]{40}\.outcome")


@cache
def code_fingerprint(package: Path = Path(__file__).parents[2]) -> str:
    """Changes with anything that could change a result."""
    digest = sha256(f"{version('numpy')} {version('simpy')}".encode())
    for layer in ("kernel", "scenario", "measure", "server", "experiment/replicate"):
        for path in sorted((package / layer).rglob("*.py")):
            digest.update(path.read_text(encoding="utf-8").encode())
    return digest.hexdigest()


class Cache:
    """One file an entry, written atomically, so that any number of runs can share the folder.

    A cache that cannot be read or written costs time, never a result.
    """

    def __init__(self) -> None:
        self.folder = Path(os.environ.get("IOCPSIM_CACHE") or user_cache_path("iocpsim", False))

    def _path(self, model: Model, replication: int) -> Path:
        # A replication does not depend on how many others there are, or on what is hoped of it.
        run = model.run._replace(replications=0, may_add_replications=False)
        settings = replace(model, goals=frozendict(), run=run)
        key = sha256(f"{code_fingerprint()} {replication} {settings!r}".encode("utf-8", "replace"))
        return self.folder / f"{key.hexdigest()[:40]}.outcome"

    def get(self, model: Model, replication: int) -> Outcome | None:
        path, outcome = self._path(model, replication), None
        with suppress(OSError, zlib.error, ValueError, TypeError):  # zlib's checksum finds damage
            outcome = Outcome(**json.loads(zlib.decompress(path.read_bytes())))
            outcome.columns = {metrics.named(name): x for name, x in outcome.columns.items()}
            os.utime(path)
        return outcome

    def put(self, model: Model, replication: int, outcome: Outcome) -> None:
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            content = zlib.compress(json.dumps(asdict(outcome)).encode())
            write_atomically(self._path(model, replication), content)

    def entries(self) -> list[tuple[float, int, Path]]:
        """When each was last used, its size on disk and its path; the most recent first."""
        found = []
        for path in self.folder.glob("*.outcome"):
            with suppress(OSError):  # another run may be pruning too
                if _ENTRY.fullmatch(path.name):
                    stat = path.stat()
                    found.append((stat.st_mtime, stat.st_size + -stat.st_size % _DISK_BLOCK, path))
        return sorted(found, reverse=True)

    def prune(self, most_bytes: int = MOST_BYTES) -> None:
        total = 0
        for _, size, path in self.entries():
            total += size or _DISK_BLOCK
            if total > most_bytes:
                with suppress(OSError):
                    path.unlink()
