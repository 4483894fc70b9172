"""Access logs, read a block at a time. A ValueError starts with a file's name, and names the cause.

No message quotes a log's line, which may hold personal data.
"""

import glob
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from iocpsim.scenario import limits
from iocpsim.scenario.files.guess import kind_of, what_it_is

from . import iis, tables
from .entries import Columns, Entries
from .lines import blocks

_START = 1 << 16  # characters, by which a file's format is known
_WANTED = "a W3C access log or a table of arrival times"


def files_named(folder: Path, names: Sequence[str]) -> list[Path]:
    found: list[Path] = []
    for name in names:
        pattern = name.replace("\\", "/")
        literal = (folder / pattern).exists() or not re.search("[*?]", name)
        matches = [pattern] if literal else sorted(glob.glob(pattern, root_dir=folder))  # noqa: PTH207
        if not matches:
            raise ValueError(f"{name} matches no file in {folder.resolve()}")
        found += [(folder / each).resolve() for each in matches]
    if (size := sum(x.stat().st_size for x in found if x.is_file())) > limits.LOG_BYTES:
        raise ValueError(f"{names[0]} has {size >> 30} GiB; the limit is {limits.LOG_BYTES >> 30}")
    return list(dict.fromkeys(found))


def read(files: Sequence[Path], columns: Columns) -> Iterator[Entries]:
    requests = damaged = 0
    for path in files:
        try:
            for entries in _read(path, columns):
                requests, damaged = requests + len(entries.earliest), damaged + entries.damaged
                yield entries
        except OSError as error:
            raise ValueError(
                f"{path.name} cannot be read from {path.parent}: {error.strerror}"
            ) from None
        except ValueError as error:
            raise ValueError(f"{path.name} {error}") from None
    if damaged > requests:
        raise ValueError(
            f"{files[0].name} has {damaged:,} lines that cannot be read, and only {requests:,} "
            "that can. Each needs all its fields, a time to the second, and a readable duration"
        )
    if not requests:
        raise ValueError(f"{files[0].name} has no requests")


def _read(path: Path, columns: Columns) -> Iterator[Entries]:
    first = next(rest := blocks(path), "")
    start, whole = first[: first.rfind("\n", 0, _START) + 1], chain([first], rest)
    kind = kind_of(start)
    try:
        if iis.recognises(start) and kind in (None, "an IIS log"):
            yield from iis.entries(whole, columns)
        elif kind in (None, "JSON of another kind", "JMeter's CSV"):
            yield from tables.entries(start, whole, columns)
        elif kind == "an IIS log":
            raise ValueError("has no `#Fields` line, which says what its columns are")
        else:
            raise LookupError
    except LookupError as error:
        raise ValueError(str(error) or what_it_is(start, _WANTED)) from None
