"""What the commands print."""

import errno
import shutil
import sys
import textwrap
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

lazy from rich.console import Console
lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
lazy from rich.table import Column, Table
lazy from rich.text import Text

from iocpsim.present.words.blocks import Code
from iocpsim.present.words.text import printable
lazy from iocpsim.present.results import Result
lazy from iocpsim.present.words.table import summary_table

_MOST_ROWS = 30  # more would push the verdict off the screen
_QUIET_SECONDS = 20


def say(text: str) -> None:
    try:
        print(printable(text), flush=True)
    except OSError as error:
        if error.errno == errno.EINVAL:  # how Windows says that a pipe's reader has gone
            raise BrokenPipeError from None
        raise


def show_sentences(sentences: list[str]) -> None:
    width = min(shutil.get_terminal_size().columns - 1, 100) if sys.stdout.isatty() else sys.maxsize
    for text in sentences:
        say("")
        say(textwrap.indent(text, "  ") if isinstance(text, Code) else textwrap.fill(text, width))


def show_files(paths: list[Path]) -> None:
    say("")
    say(f"Open {paths[0]}")
    if paths[1:]:
        say(f"Also in {paths[0].parent}: {', '.join(path.name for path in paths[1:])}")


def show_table(result: Result) -> None:
    if len(result.points) > _MOST_ROWS:
        say(f"\nThe report and summary.csv have the figures of all {len(result.points):,} points.")
        return
    headings, rows = summary_table(result.scenario, result.points, result.rows)
    columns = [Column(Text(printable(h)), justify="right", overflow="fold") for h in headings]
    columns[-1].justify = "left"
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    say("")
    console = Console(width=None if sys.stdout.isatty() else 400, color_system=None)
    with console.capture() as drawn:
        console.print(table)
    say(drawn.get().rstrip("\n"))


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    columns = ("Runs", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    piped = not console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=piped) as bar:
        task, finished = bar.add_task(""), threading.Event()

        def report() -> None:
            """A pipe cannot redraw a bar, so it gets a line now and then."""
            while not finished.wait(_QUIET_SECONDS):
                [now] = bar.tasks
                done = f"{now.completed:,.0f} of {now.total:,.0f} runs"
                print(
                    f"Still running: {done} after {now.elapsed:.0f} s", file=sys.stderr, flush=True
                )

        if piped:
            threading.Thread(target=report, daemon=True).start()
        try:
            yield lambda done, total: bar.update(task, completed=done, total=total)
        finally:
            finished.set()
