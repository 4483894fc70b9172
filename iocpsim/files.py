"""Writing a file so that no reader, and no crash, ever sees half of it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


@contextmanager
def staged(folder: Path, pieces: Iterable[bytes]) -> Iterator[Path]:
    """A temporary file of those pieces, which is deleted unless it has been moved."""
    temporary = folder / f".{uuid4().hex}.tmp"
    try:
        with temporary.open("wb") as file:
            file.writelines(pieces)
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with staged(path.parent, [content]) as temporary:
        temporary.replace(path)
