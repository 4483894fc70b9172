"""An output folder, in which only files that iocpsim wrote are ever replaced or removed."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from hashlib import file_digest
from pathlib import Path

from iocpsim.errors import InputError
from iocpsim.files import staged, write_atomically

#: A large file comes in pieces, so that it is never all in memory.
type Content = str | bytes | Iterator[bytes]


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
            with staged(self.path, []):
                self._own_files()

    def write(self, contents: Mapping[str, Content]) -> None:
        """Write these files, and remove an earlier run's others."""
        with self._reporting_errors(), ExitStack() as stack:
            files = {
                name: stack.enter_context(staged(self.path, _pieces(content)))
                for name, content in contents.items()
            }
            old, new = self._own_files(), {name: _digest(file) for name, file in files.items()}
            # Both are listed first, so that files are still known as ours after a crash.
            self._record([*old.items(), *new.items()])
            for name in old.keys() - new.keys():
                (self.path / name).unlink()
            for name, file in files.items():
                file.replace(self.path / name)
            self._record(list(new.items()))

    def _own_files(self) -> dict[str, str]:
        written: list[list[str]] = []
        with suppress(FileNotFoundError, ValueError, TypeError):
            written = list(json.loads(self._ledger.read_bytes()))
        found = {}
        for name in self._names:
            with suppress(FileNotFoundError):
                found[name] = _digest(self.path / name)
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


def _pieces(content: Content) -> Iterable[bytes]:
    content = content.encode(errors="replace") if isinstance(content, str) else content
    return [content] if isinstance(content, bytes) else content


def _digest(path: Path) -> str:
    # Opened for writing too: on Windows that fails while a spreadsheet has the file.
    with path.open("r+b") as file:
        return file_digest(file, "sha256").hexdigest()
