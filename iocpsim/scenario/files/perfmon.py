"""CPU use from a perfmon log."""

import re
from statistics import fmean

from iocpsim.scenario.problems import shown

from .guess import what_it_is
from .table import Table

_USUAL = (
    r"\processor(_total)\% processor time",
    r"\processor information(_total)\% processor time",
    r"\processor(_total)\% idle time",
    r"\processor information(_total)\% idle time",
)
#: The word in English, German, French, Spanish, Italian and Portuguese.
_IDLE = re.compile(r"(\(idle\)\\|idle time|leerlauf|inactiv|inattiv|ocios)[^\\]*$")
_OF_A_DISK = re.compile(r"(disk|datenträger|dis(que|co) \w+)\(")
_OF_PROCESSORS = re.compile(r"\((\d+,)?(_total|\d+)\)\\[^\\]*$")


def cpu_use(text: str, cpus: int, column: object = None) -> float:
    """The mean, as a share of all the CPUs. `column` is part of a counter's name, or its number."""
    table = Table(text, lambda row: row[0].startswith("(pdh-") and len(row) > 1)
    if not table.header:
        wanted = "a table that starts with (PDH-CSV; `relog -f csv` makes one from a .blg"
        raise ValueError(what_it_is(text, wanted))
    index = _index(table.header, column)
    name = table.header[index].casefold()
    lines, [times, cells] = table.columns(0, index)
    # typeperf ends with two lines of words, where a sample starts with its date.
    cells = [cell if time[:1].isdecimal() else "" for time, cell in zip(times, cells, strict=True)]
    if not (percents := table.numbers(lines, cells)):
        raise ValueError(f"has only blanks under {table.header[index]}")
    if "%" not in name or "\\process(_total)" in name or _OF_A_DISK.search(name):
        raise ValueError(
            f"has no CPU use under {table.header[index]}; use Processor(_Total), or one process"
        )
    share = fmean(percents) / 100 / (1 if _OF_PROCESSORS.search(name) else cpus)  # or it is a sum
    return max(0, 1 - share) if _IDLE.search(name) else share


def _index(header: list[str], column: object) -> int:
    if isinstance(column, int):
        if not 1 < column <= len(header):
            raise ValueError(f"has its counters in columns 2 to {len(header)}, not {column}")
        return column - 1
    names = [name.casefold() for name in header]
    for part in _USUAL if column is None else [str(column).casefold()]:
        found = [index for index, name in enumerate(names) if index and part in name]
        found = [index for index in found if names[index].endswith("% processor time")] or found
        if len(found) == 1:
            return found[0]
        if found:
            break
    likely = found or [i for i, name in enumerate(names) if "%" in name and "_total" in name]
    choices = "".join(f"\n  {index + 1}: {header[index]}" for index in likely[:8])
    wanted = r"Processor(_Total)\% Processor Time" if column is None else shown(column)
    how_many = "several counters" if found else "no counter"
    raise ValueError(
        f"has {how_many} like {wanted}; give `column`, as part of a name or a number{choices}"
    )
