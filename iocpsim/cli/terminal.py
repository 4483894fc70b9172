"""What the commands print."""

from __future__ import annotations

import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from iocpsim.present.words.text import printable

if TYPE_CHECKING:
    from iocpsim.present.results import Result

_MOST_ROWS = 200


def say(text: str) -> None:
    print(printable(text))


def show_sentences(sentences: list[str]) -> None:
    print()
    width = shutil.get_terminal_size().columns - 1 if sys.stdout.isatty() else sys.maxsize
    for sentence in sentences:
        say(textwrap.fill(sentence, width, subsequent_indent="  "))


def show_files(paths: list[Path]) -> None:
    print()
    say(f"Open {paths[0]}")
    say(f"Also in {paths[0].parent}: {', '.join(path.name for path in paths[1:])}")


def show_table(result: Result) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from iocpsim.present.words.table import summary_table

    headings, rows = summary_table(result)
    columns = [Column(Text(printable(h)), justify="right", overflow="fold") for h in headings]
    columns[-1].justify = "left"
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows[:_MOST_ROWS]:
        table.add_row(*(Text(printable(cell)) for cell in row))
    print()
    Console(width=None if sys.stdout.isatty() else 400).print(table)
    if len(rows) > _MOST_ROWS:
        say(f"and {len(rows) - _MOST_ROWS:,} more rows, in summary.csv")


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("Replications", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    piped = not console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=piped) as bar:
        task = bar.add_task("")
        yield lambda done, total: bar.update(task, completed=done, total=total)
