"""The commented scenario that `iocpsim new --from-log` writes."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from iocpsim.errors import InputError
from iocpsim.scenario.files.logs import files_named, read
from iocpsim.scenario.files.logs.entries import SECOND, Columns
from iocpsim.scenario.files.logs.window import clock
from iocpsim.scenario.spec.log import unit_of_time
from iocpsim.scenario.units import write_time

from .kinds import Kind, kinds
from .survey import Survey, survey

_WARM_UP = 60  # seconds
_CPU_GUESS = 0.1  # of a kind's mean time
_TEXT = """\
# A log cannot know the server that wrote it. Correct each line that is marked EDIT.
# Then `iocpsim run` on this file says how well the simulation agrees with the log.
name: The busiest {length} of the log
question: What would have helped?

machine:
  cpus: 4                # EDIT: the server's logical processors

pool:
  policy: framework      # EDIT: framework (.NET Framework), dotnet (.NET 10), or fixed
  threads: 1x            # EDIT: the pool's minimum, or a fixed pool's size; 1x is one for each CPU

load:
  log:
{log}
  # scale: 1.5           # for half as much traffic again
{warmup}
# goals: {{p99: 2s}}       # what the server should have achieved; the advice then aims at that

# A log does not say how much of a request's time is CPU, so we guessed a tenth of its latency.
# The rest of that latency is a wait. If the CPUs were far from full, you can leave these guesses.
params:
{params}

# The times are from the log's quiet seconds, since busy ones include queueing.
# A log does not say whether a wait keeps its thread. If the code awaits it, write async for block.
handler:
{handler}
"""


class Drafted(NamedTuple):
    text: str
    survey: Survey
    kinds: list[Kind]


def drafted(logs: Sequence[str], folder: Path, options: Mapping[str, str]) -> Drafted:
    """For a scenario that will be in `folder`. `options` are other keys of `load.log`."""
    try:
        unit = unit_of_time(options["unit"]) if "unit" in options else None
        time, path, elapsed = map(options.get, ("time", "path", "elapsed"))
        found = survey(read(files_named(Path(), logs), Columns(time, path, elapsed, unit, True)))
    except ValueError as error:
        message = re.sub(r"(give|with|needs) `(time|path|elapsed|unit)`", r"\1 --\2", str(error))
        raise InputError(f"--from-log: {message}") from None
    each, busiest = kinds(found.sample), found.busiest
    start = max(found.first, busiest.start - _WARM_UP)
    names = [_seen_from(folder, log) for log in logs]
    window = {"from": start, "to": busiest.stop}
    log = {"file": names if names[1:] else names[0], **options}
    log |= {key: f"{clock(second * SECOND):%F %T}" for key, second in window.items()}
    text = _TEXT.format(
        length="ten minutes" if len(busiest) == 600 else "stretch",
        log="\n".join(f"    {key}: {json.dumps(x, ensure_ascii=False)}" for key, x in log.items()),
        warmup=_warm_up(busiest.start - start),
        params="\n".join(_cpu(kind) for kind in each if not kind.is_a_long_poll),
        handler="\n".join(line for kind in each for line in _kind(kind)),
    )
    return Drafted(text, found, each)


def _seen_from(folder: Path, log: str) -> str:
    path, folder = Path(log.replace("\\", "/")), folder.resolve()
    if not path.is_absolute() and path.resolve().anchor == folder.anchor:
        return Path(os.path.relpath(path.resolve(), folder)).as_posix()
    return path.absolute().as_posix()


def _warm_up(seconds: int) -> str:
    why = "# the pool starts cold, so the first requests are in no figure"
    return f"\nrun:\n{f'  warmup: {seconds}s':<25}{why}\n" if seconds else ""


def _cpu(kind: Kind) -> str:
    mean = sum(time * share for time, share in kind.times.items())
    guess = min(_CPU_GUESS * mean, min(kind.times)) if kind.times else 1e6
    return f"{f'  {kind.name}_cpu: {write_time(guess, 2)} ':<25}# EDIT"


def _kind(kind: Kind) -> list[str]:
    lines = [f"{f'  {kind.name}: ':<25}# {kind.share:.1%} of the log's requests"]
    if kind.match:
        lines.append(f"    match: {json.dumps(kind.match if kind.match[1:] else kind.match[0])}")
    if kind.is_a_long_poll:
        left_out = "    weight: 0            # left out: these are long polls or WebSockets"
        return [*lines, left_out, "    steps: [async: 1ms]"]
    lines += ["    steps:", f"      - cpu: ${kind.name}_cpu"]
    if not kind.times:
        return [*lines, "      - block: 10ms      # EDIT: a guess, since the log has no durations"]
    return [
        *lines,
        "      - block:           # EDIT: block or async",
        f"          samples: [{', '.join(write_time(time, 3) for time in kind.times)}]",
        f"          weights: [{', '.join(f'{100 * x:.3g}' for x in kind.times.values())}]",
        f"          minus: ${kind.name}_cpu",
    ]
