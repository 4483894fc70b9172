"""The commands. Their imports are lazy, so that `--help` and `check` start quickly."""

import errno
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

import iocpsim
from iocpsim.errors import InputError
lazy from iocpsim.experiment import effort
lazy from iocpsim.experiment.execute.cache import MOST_BYTES, Cache
lazy from iocpsim.present.output.files import folder_for
lazy from iocpsim.present.words.actions import quoted
lazy from iocpsim.present.words.logs import about_the_draft, about_the_log
lazy from iocpsim.present.words.wording import as_read, counted, time
lazy from iocpsim.scenario import Scenario, bundled, json_schema, starter
lazy from iocpsim.scenario.catalogue import BY_QUESTION, title_of
lazy from iocpsim.scenario.from_log.text import drafted
lazy from iocpsim.scenario.problems import shown, suggest
lazy from iocpsim.scenario.read.overrides import parse_assignments

from .terminal import progress_bar, say, show_files, show_sentences, show_table

app = App(
    name="iocpsim",
    help="Simulate and visualize Windows I/O completion port scheduling.",
    version=iocpsim.__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
    help_format="plaintext",
)

Source = Annotated[str, Parameter(help="A YAML file, or the name of a bundled scenario.")]
Out = Annotated[
    Path | None, Parameter(help="The output folder. By default it is one under results.")
]
P99 = Annotated[str | None, Parameter(name="--p99", help="The same as --goal p99=TIME.")]
Goal = Annotated[
    list[str] | None, Parameter(help="A goal, such as p99=50ms or cpu=70%. You can repeat it.")
]
NoAdvice = Annotated[bool, Parameter(help="Do not try changes to the server.", show_default=False)]
NewFile = Annotated[Path, Parameter(help="The file to write.")]
From = Annotated[str | None, Parameter(name="--from", help="A bundled scenario to copy.")]
Set = Annotated[
    list[str] | None,
    Parameter(help="Change a key, as in pool.threads=4x. You can repeat it."),
]


@Parameter(name="*")
@dataclass(frozen=True)
class Execution:
    jobs: Annotated[int | None, Parameter(help="How many cores to use. By default, all.")] = None
    no_cache: Annotated[bool, Parameter(help="Do not use the cache.", show_default=False)] = False
    cluster: Annotated[str | None, Parameter(help="A Dask scheduler, as tcp://HOST:8786.")] = None

    @contextmanager
    def options(self) -> Iterator[dict[str, Any]]:
        """For a call that simulates, while a progress bar shows."""
        with progress_bar() as on_progress:
            options = {"jobs": self.jobs, "cache": not self.no_cache, "cluster": self.cluster}
            yield options | {"on_progress": on_progress}


_USUAL = Execution()
_NO_ROOM = (
    "The smallest pool leaves no room for more load, so iocpsim run may advise a larger one. "
    "To size it with room to spare, add an option such as --set load.scale=1.3."
)


@app.command(sort_key=1)
def run(
    scenario: Source,
    /,
    *,
    goal: Goal = None,
    strict: Annotated[
        bool,
        Parameter(
            help="Exit with 3 unless the server keeps up, is safe and meets its goals.",
            show_default=False,
        ),
    ] = False,
    no_advice: NoAdvice = False,
    charts: Annotated[
        Literal["main", "all"], Parameter(help="Write the main charts, or all of them.")
    ] = "main",
    out: Out = None,
    set: Set = None,
    how: Execution = _USUAL,
) -> int:
    """Simulate a server, and find what to change. It writes a report, charts and CSV files."""
    loaded = _load(scenario, set, goal)
    folder = _prepare("run", out or Path("results", loaded.stem))
    with how.options() as options:
        result = iocpsim.run(loaded, advice=not no_advice, **options)
    paths = iocpsim.save(result, folder, charts)
    say(loaded.name)
    show_sentences(result.verdict)
    show_table(result)
    show_files(paths)
    return 3 if strict and not result.passes else 0


@app.command(sort_key=2)
def size(
    scenario: Source,
    /,
    *,
    vary: Annotated[
        str | None, Parameter(help="Search this key in place of the pool, such as load.rate.")
    ] = None,
    goal: Goal = None,
    p99: P99 = None,
    out: Out = None,
    set: Set = None,
    how: Execution = _USUAL,
) -> None:
    """Find the smallest pool that is enough or, with --vary, how far any other key can go."""
    loaded = _load(scenario, set, goal)
    folder = _prepare("size", out or Path("results", f"{loaded.stem}-size"))
    with how.options() as options:
        sizing = iocpsim.size(loaded, p99, vary=vary, **options)
    paths = iocpsim.save(sizing, folder)
    say(loaded.name)
    spare = [_NO_ROOM] if sizing.threads and not loaded.points[0].model.load.saturated else []
    show_sentences(
        [*sizing.verdict, *spare, f"{sizing.requests_simulated:,} requests were simulated."]
    )
    show_files(paths)


@app.command(sort_key=3)
def fit(
    scenario: Source,
    /,
    *,
    vary: Annotated[
        list[str], Parameter(help="A key to fit, such as params.query. You can repeat it.")
    ],
    out: Out = None,
    set: Set = None,
    how: Execution = _USUAL,
) -> None:
    """Find the values with which the model best matches your load tests."""
    loaded = _load(scenario, set)
    folder = _prepare("fit", out or Path("results", f"{loaded.stem}-fit"))
    with how.options() as options:
        found = iocpsim.fit(loaded, vary, **options)
    paths = iocpsim.save(found, folder)
    say(loaded.name)
    show_sentences(found.verdict)
    show_files(paths)


@app.command(sort_key=4)
def trace(
    scenario: Source,
    /,
    *,
    out: Out = None,
    set: Set = None,
    start: Annotated[str | None, Parameter(help="When the window starts, such as 100ms.")] = None,
    length: Annotated[
        str | None, Parameter(help="How long the window lasts, such as 20ms.")
    ] = None,
    slowest: Annotated[
        bool,
        Parameter(help="Show the very slowest request, however long its wait.", show_default=False),
    ] = False,
    against: Annotated[
        list[str] | None,
        Parameter(help="Show a second run with this KEY=VALUE. You can repeat it."),
    ] = None,
    text: Annotated[bool, Parameter(help="Print each step too.", show_default=False)] = False,
    no_advice: NoAdvice = False,
    how: Execution = _USUAL,
) -> None:
    """Replay a server's worst moment step by step, and say what to change."""
    loaded, changes = _load(scenario, set), parse_assignments(against or [])
    folder = _prepare("trace", out or Path("results", f"{loaded.stem}-trace"))
    record = partial(iocpsim.trace, start=start, length=length, slowest=slowest, against=changes)
    with how.options() as options:  # saving is what simulates the whole runs
        paths = iocpsim.save(recording := record(loaded, advice=not no_advice, **options), folder)
    say(recording.title)
    show_sentences(recording.answer)
    for side in filter(None, (recording, recording.against)):
        show_sentences([f"With {side.setting}:"] if side.setting else [])
        for line in side.narration() if text else ():
            say(line)
        show_sentences(side.verdict)
    for key, labels, _ in [loaded.axes[i] for k, i in loaded.swept.items() if k not in changes][:1]:
        choice = "--set " + quoted(f"{key}={labels[-1]}")
        say(f"\nThis is the first of {len(loaded.points)} points; {choice} picks another.")
    show_files(paths)


@app.command(sort_key=5)
def explore(
    scenario: Annotated[
        str | None, Parameter(help="A YAML file or a bundled scenario; with none, the lesson.")
    ] = None,
    /,
    *,
    out: Out = None,
    set: Set = None,
    how: Execution = _USUAL,
) -> None:
    """Write one page with a slider for each swept key, or the lesson on how a port works."""
    if set and scenario is None:
        raise InputError("--set needs a scenario; the lesson's are fixed")
    loaded = None if scenario is None else _load(scenario, set)
    name = f"{loaded.stem}-explore" if loaded else "lesson"
    folder = _prepare("explore", out or Path("results", name))
    with how.options() as options:
        explorer = iocpsim.explore(loaded, **options)
    say(explorer.title)
    show_files(iocpsim.save(explorer, folder))


@app.command(sort_key=6)
def check(scenario: Source, /, *, set: Set = None) -> None:
    """Check a scenario for mistakes, and say how long it will take and which files it read."""
    points = (loaded := _load(scenario, set)).points
    replications = sum(point.model.run.replications for point in points)
    count, cores = counted(len(points), "point"), os.cpu_count() or 1
    say(f"{scenario} is valid: {count} will run, with {replications:,} replications in all.")
    rough = float(f"{effort.seconds(loaded, cores):.1g}")
    say(f"On {counted(cores, 'core')} that takes very roughly {time(rough)}.")
    if log := points[0].model.load.log:
        say(about_the_log(log))
    for row in loaded.measured:
        say(f"Measured {as_read(row)}")


@Parameter(name="*")
@dataclass(frozen=True)
class TableColumns:
    time: Annotated[str | None, Parameter(help="A table's column of arrival times.")] = None
    path: Annotated[str | None, Parameter(help="A table's column of paths.")] = None
    elapsed: Annotated[str | None, Parameter(help="A table's column of latencies.")] = None
    unit: Annotated[str | None, Parameter(help="The unit of those latencies, such as ms.")] = None


_USUAL_COLUMNS = TableColumns()


@app.command(sort_key=7)
def new(
    file: NewFile = Path("scenario.yaml"),
    /,
    *,
    from_: From = None,
    from_log: Annotated[
        list[str] | None,
        Parameter(help="Access logs whose busiest ten minutes to replay.", consume_multiple=True),
    ] = None,
    columns: TableColumns = _USUAL_COLUMNS,
) -> None:
    """Write a scenario to edit: a starter, a copy of a bundled one, or one that replays a log."""
    options = {key: value for key, value in vars(columns).items() if value}
    if from_log and from_:
        raise InputError("--from-log does not go with --from; give one of them")
    if options and not from_log:
        raise InputError(f"--{next(iter(options))} needs --from-log")
    if from_ is None and str(file) in bundled():
        from_ = str(file)
    if from_ is not None and from_ not in bundled():
        raise InputError(f"{from_} is not a bundled scenario; {suggest(from_, bundled())}")
    source = bundled()[from_] if from_ else starter()
    file = file if file.suffix or not file.name else file.with_suffix(".yaml")
    try:
        if file.exists():
            raise FileExistsError(errno.EEXIST, "File exists", file)
        if from_log:
            _new_from_log(file, from_log, options)
            return
        for data in sorted(source.with_suffix("").glob("*")):  # the files that it names
            (copy := file.parent / source.stem / data.name).parent.mkdir(exist_ok=True)
            if not (copy.exists() and copy.read_bytes() == data.read_bytes()):
                _copy(data, copy)
                say(f"Wrote {copy}")
        _copy(source, file)
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
    say(f"Wrote {file}. Edit it, then use `iocpsim run` or `iocpsim size` on it.")


@app.command(name="list", sort_key=8)
def list_bundled() -> None:
    """Name the bundled scenarios, by the question that they answer."""
    for number, (question, names) in enumerate(BY_QUESTION.items()):
        say("\n" * bool(number) + question)
        for name in names:
            say(f"  {name:<20}{title_of(name)}")


@app.command(sort_key=9)
def schema() -> None:
    """Print a JSON Schema of scenario files, for editors."""
    say(json.dumps(json_schema(), indent=2))


@app.command(sort_key=10)
def cache(
    *, clear: Annotated[bool, Parameter(help="Delete every entry.", show_default=False)] = False
) -> None:
    """Show where finished runs are cached, or clear the cache."""
    store = Cache()
    if clear:
        store.prune(0)
    sizes = [size for _, size, _ in store.entries()]
    used = f"{sum(sizes) / 2**20:.1f} of {MOST_BYTES >> 20} MiB"
    say(f"{store.folder}: {len(sizes):,} entries, {used}")


def _new_from_log(file: Path, logs: list[str], options: dict[str, str]) -> None:
    found = drafted(logs, file.parent, options)
    with file.open("x", encoding="utf-8") as stream:
        stream.write(found.text)
    show_sentences(about_the_draft(found, str(file)))


def _copy(source: Path, to: Path) -> None:
    with to.open("xb") as stream:
        stream.write(source.read_bytes())


def _load(source: str, assignments: list[str] | None, goals: list[str] | None = None) -> Scenario:
    changes = parse_assignments(assignments or [])
    for goal in goals or ():
        name, _, value = map(str.strip, goal.partition("="))
        if not (name and value) or name[-1] in "<>":
            raise InputError(f"--goal: {shown(goal)} is not NAME=VALUE, such as p99=50ms")
        changes[f"goals.{name}"] = value
    return iocpsim.load(source, changes)


def _prepare(command: str, folder: Path) -> Path:
    """Find out now, not after the simulation, whether the results can be written."""
    return folder_for(command, folder).path
