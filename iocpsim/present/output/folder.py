"""An output folder, in which only files that iocpsim wrote are ever replaced or removed."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

from iocpsim.errors import InputError
from iocpsim.files import write_atomically


class Folder:
    """`names` are all the files that `command` may write. Making one checks that it can.

    A ledger in the folder holds the digest of each file written, so an edited one is known too.
    """

    def __init__(self, path: str | os.PathLike[str], command: str, names: Iterable[str]) -> None:
        self.path = Path(path)
        self._ledger = self.path / f".iocpsim-{command}.json"
        self._names = list(names)
        with self._reporting_errors():
            self.path.mkdir(parents=True, exist_ok=True)
            # Not tempfile, which on Windows retries a denied write for hours.
            write_atomically(probe := self.path / f".{uuid4().hex}.tmp", b"")
            probe.unlink()
            self._own_files()

    def write(self, texts: dict[str, str | bytes]) -> None:
        """Write these files, and remove an earlier run's others."""
        files = {
            n: c.encode(errors="replace") if isinstance(c, str) else c for n, c in texts.items()
        }
        with self._reporting_errors():
            old = self._own_files()
            new = {name: sha256(content).hexdigest() for name, content in files.items()}
            # Both are listed first, so that files are still known as ours after a crash.
            self._record([*old.items(), *new.items()])
            for name in old.keys() - new.keys():
                (self.path / name).unlink()
            for name, content in files.items():
                write_atomically(self.path / name, content)
            self._record(list(new.items()))

    def _own_files(self) -> dict[str, str]:
        written: list[list[str]] = []
        with suppress(FileNotFoundError, ValueError, TypeError):
            written = list(json.loads(self._ledger.read_bytes()))
        found = {}
        for name in self._names:
            # Opened for writing too: on Windows that fails while a spreadsheet has the file.
            with suppress(FileNotFoundError), (self.path / name).open("r+b") as file:
                found[name] = sha256(file.read()).hexdigest()
        if foreign := [name for name, digest in found.items() if [name, digest] not in written]:
            raise InputError(
                f"{self.path} holds {', '.join(foreign)}, which iocpsim did not write or which "
                "changed since; move that away, or choose another folder with --out"
            )
        return found

    def _record(self, digests: list[tuple[str, str]]) -> None:
        write_atomically(self._ledger, json.dumps(digests).encode())

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            name = error.filename2 or error.filename
            which = f" ({name})" if name and not str(name).endswith(".tmp") else ""
            raise InputError(
                f"cannot write to {self.path}: {error.strerror}{which}; choose another "
                "folder with --out or, if a program has that file open, close it"
            ) from None
