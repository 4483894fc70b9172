"""What the points of a sweep show, side by side."""

from iocpsim.experiment.findings.of_advice import Action
from iocpsim.experiment.findings.of_sweeps import (
    Choice,
    Cliff,
    Comparison,
    GoalCount,
    PoolSize,
    PoolSizes,
    RuleOfThumb,
    Sized,
)
from iocpsim.experiment.findings.parts import Level, Row
from iocpsim.measure import metrics
from iocpsim.measure.outcome import DEADLOCKED, OK, OVERLOADED
from iocpsim.scenario import CONCURRENCY, UNLIMITED, VARIANT

from . import wording
from .actions import in_code
from .blocks import Code, Said, Section, Table
from .points import figure, recovery
from .wording import capitalized, in_case, listed, number, percent

_FAILING = {DEADLOCKED: "deadlocks", OVERLOADED: "cannot keep up"}


def rule_in_brief(found: RuleOfThumb) -> str:
    rule = "Twice the CPU count is"
    if found.holds_up_to is not None:
        return f"{rule} enough threads while handlers wait up to {_as_long(found.holds_up_to)}"
    if found.fails_from is not None:
        return f"{rule} too few threads once handlers wait {_as_long(found.fails_from)}"
    return f"{rule} not surely enough threads for these handlers"


def _as_long(ratio: float) -> str:
    times = number(ratio)
    return "as long as they compute" if times == "1" else f"{times} times as long as they compute"


def rule_of_thumb(found: RuleOfThumb) -> Said:
    said = f"{rule_in_brief(found)}."
    if found.fails_from is not None:
        if found.holds_up_to is not None:
            said += f" It is too few once they wait {_as_long(found.fails_from)}."
        said += " A waiting thread uses no CPU, so longer waits need more threads to fill the CPUs."
    yield Section.ANSWER, said
    rows = [
        [
            number(size.wait_ratio or 0),
            f"{size.double.share or 0:.0%}" if size.double else "",
            _needed(size),
            f"{size.exact:,}" if size.exact else "",
        ]
        for size in found.sweeps
    ]
    headings = [
        "Wait ÷ CPU time",
        "Throughput with 2 threads per CPU",
        "Threads needed",
        "By formula",
    ]
    yield Section.ANSWER, Table(headings, rows)
    yield (
        Section.EVIDENCE,
        (
            "Throughput is a share of what the server could do with any number of threads. "
            '"Threads needed" is the smallest pool that we tried that reaches 95%. "By formula" '
            "is the exact size, from queueing theory."
        ),
    )


def pool_sizes(found: PoolSizes) -> Said:
    if len(found.sweeps) == 1:
        [size] = found.sweeps
        yield Section.ANSWER, " ".join([in_case(size.case, _conclusion(size)), *_reasons(size)])
        return
    rows = [
        [
            wording.case(size.case),
            _needed(size),
            _fares(size.enough or size.ample or size.tried[-1]),
            _fares(size.double) if size.double else "",
            f"{size.tried[-1].threads:,}: {_fares(size.tried[-1])}",
        ]
        for size in found.sweeps
    ]
    yield (
        Section.ANSWER,
        "Of the pools that we tried, this is the smallest that is enough in each case.",
    )
    headings = [
        "Case",
        "Threads needed",
        "Result",
        "With twice the CPU count",
        "With the most threads",
    ]
    yield Section.ANSWER, Table(headings, rows)
    if found.cases > len(rows):
        yield Section.EVIDENCE, f"The table has {len(rows)} of the {found.cases:,} cases."


def _needed(size: PoolSize) -> str:
    if size.enough:
        return f"{size.enough.threads:,}"
    return f"none tried, but {size.ample.threads:,} do" if size.ample else "none is enough"


def _pool(size: PoolSize, sized: Sized) -> str:
    return wording.pool_size(f"{sized.threads:,}", size.is_a_minimum, size.pool)


def _fares(sized: Sized) -> str:
    """Such as "mean latency 3 ms"."""
    row = sized.row
    if row.status in _FAILING and metrics.MEAN not in row.figures:
        return row.status
    if row.load.saturated or row.load.clients:
        share = f" ({sized.share:.0%} of the best)" if sized.share else ""
        return figure(row, metrics.THROUGHPUT) + share
    said = [f"mean latency {figure(row, metrics.MEAN) or 'not known'}"]
    if failed := row.figures.get(metrics.FAILED):
        said.append(f"{percent(failed)} failed")
    return ", ".join(said)


def _conclusion(size: PoolSize) -> str:
    if size.endless:
        return "no pool is enough. Nothing else limits this load, so each thread adds throughput."
    if not size.enough:
        largest = size.tried[-1]
        surely = "surely " if any(each.is_enough is None for each in size.tried) else ""
        return (
            f"none of the pools that we tried is {surely}enough. "
            f"The result with {_pool(size, largest)} is: {_fares(largest)}."
        )
    pool = _pool(size, size.enough)
    if size.can_deadlock:
        return f"of the pools that we tried, the smallest that copes has {pool}."
    return f"the smallest pool tried that is enough has {pool}: {_fares(size.enough)}."


def _reasons(size: PoolSize) -> list[str]:
    said, largest = [], size.tried[-1]
    for status, fails in _FAILING.items():
        sizes = [f"{each.threads:,}" for each in size.tried if each.row.status == status]
        if sizes and size.enough:
            pools = wording.pool_size(listed(sizes, "or"), size.is_a_minimum)
            said.append(f"The server {fails} with {pools}.")
    if size.exact:
        said.append(f"By theory, {size.exact:,} would do.")
    if (double := size.double) and double != size.enough and double.row.status == OK:
        said.append(f"Twice the CPU count, {_pool(size, double)}, gives {_fares(double)}.")
    if size.enough and largest.is_enough is False:
        said.append(f"Too many do harm: {_pool(size, largest)} give {_fares(largest)}.")
    if size.ample:
        said.append(f"A larger pool, with {_pool(size, size.ample)}, gives {_fares(size.ample)}.")
    return said


def choice(found: Choice) -> Said:
    row, limit = found.row, found.row.concurrency or UNLIMITED
    value = wording.level(Level(CONCURRENCY, wording.concurrency(limit)))
    text = f"choose {wording.threads(row.threads)} and {value}"
    text += ", which is the CPU count" if limit == found.cpus else ""
    text += f", as with {wording.case(row.case)}." if row.case else "."
    column = metrics.MEAN if row.load.rate else metrics.THROUGHPUT
    yield (
        Section.ANSWER,
        (
            f"{in_case(found.within, text)} Then {wording.label(column)} is "
            f"{figure(row, column)}, and context "
            "switches take "
            f"{figure(row, metrics.OVERHEAD)} of the CPU time. {wording.CONCURRENCY_IS}"
        ),
    )
    if limit != UNLIMITED:
        yield Section.ANSWER, Code(in_code(Action("concurrency", "concurrency", after=limit)))


def cliff(found: Cliff) -> Said:
    places: dict[tuple[int, int], list[str]] = {}
    for case, below, above, _ in found.falls:
        places.setdefault((below, above), []).append(wording.case(case))
    said = ["Too many threads do harm here."]
    for (below, above), cases in places.items():
        text = f"throughput drops as the pool grows from {below:,} to {wording.threads(above)}."
        said.append(f"With {listed(cases, 'or')}, {text}" if any(cases) else capitalized(text))
    said.append(
        f"Beyond {wording.threads(found.room)}, their data begins to fall out of the shared cache. "
        f"Switching between them then takes up to {percent(max(f[3] for f in found.falls))} of "
        "the CPU time."
    )
    if found.spared:
        case, largest, used = found.spared
        text = (
            f"there is no such drop up to {wording.threads(largest)}, since the port only ever "
            f"wakes {used:,.0f} of them."
        )
        said.append(in_case(case, text))
    yield Section.ANSWER, " ".join(said)


def comparison(found: Comparison) -> Said:
    rows = dict(found.rows)
    said = [*_troubles(rows), *_best(found)]
    if slower := [x for x in found.worse if not _trouble(rows[x])]:
        said.append(f"the server does worse with {wording.levels(slower)}.")
    first, *rest = said or [f"this is how the results change with the {_key(found.key)}."]
    yield Section.ANSWER, " ".join([in_case(found.within, first), *map(capitalized, rest)])
    columns = found.columns or (metrics.THROUGHPUT, metrics.MEAN)
    settings = {
        "Threads": [f"{row.threads:,}" if row.threads else "" for row in rows.values()],
        "Concurrency": [wording.concurrency(r.concurrency or UNLIMITED) for r in rows.values()],
    }
    # So that like is seen to be compared with like.
    differing = {k: x for k, x in settings.items() if len(set(x)) > 1 and found.key == VARIANT}
    table = [
        [
            level.label,
            *(values[index] for values in differing.values()),
            *(figure(row, column) for column in columns),
            _trouble(row) or (recovery(row.recovery) if row.recovery else ""),
        ]
        for index, (level, row) in enumerate(rows.items())
    ]
    headings = [capitalized(_key(found.key)), *differing, *map(wording.heading, columns), ""]
    yield Section.EVIDENCE, in_case(found.within, "the results are as follows.")
    yield Section.EVIDENCE, Table(headings, table)


def _key(key: str) -> str:
    return "concurrency value" if key == CONCURRENCY else wording.short(key) or key


def _best(found: Comparison) -> list[str]:
    if not found.best:
        return []
    best = wording.level(found.best[0])
    if not found.worse:
        same = f"the {_key(found.key)} makes no clear difference to the clients."
        return [same, f"{best} will do."] if found.key == CONCURRENCY else [same]
    if found.key == CONCURRENCY:
        return [f"the best choice is {best}."]
    if found.key != VARIANT:
        return [f"the server does best with {wording.levels(found.best)}."]
    equal = ", which do equally well" if found.best[1:] else ""
    return [f"the best variant is {wording.levels(found.best)}{equal}."]


def _trouble(row: Row) -> str:
    if row.recovery and row.recovery.stays_down:
        return recovery(row.recovery)
    return _FAILING.get(row.status, "")


def _troubles(rows: dict[Level, Row]) -> list[str]:
    said, groups = [], dict[str, list[Level]]()
    for level, row in rows.items():
        groups.setdefault(_trouble(row), []).append(level)
    groups.pop("", None)
    for trouble, levels in groups.items():
        said.append(f"the server {trouble} with {wording.levels(levels)}.")
        if (row := rows[levels[0]]).status == OVERLOADED and not (row.load.timed or levels[1:]):
            busy = figure(row, metrics.CPU)
            limit = (
                f" and a concurrency value of {row.concurrency:,}"
                if "concurrency" in row.fullest
                else ""
            )
            said.append(
                f"there it has {wording.threads(row.threads)}{limit}, and the CPUs are {busy} busy."
            )
    return said


def goal_count(found: GoalCount) -> Said:
    total = len(found.met) + found.missed + found.undecided
    if not found.met:
        text = "The goals are not surely met at any point of the sweep."
    elif len(found.met) == total:
        text = "The goals are met at every point of the sweep."
    else:
        text = f"The goals are met with {wording.cases(found.met)}."
    yield Section.ANSWER, text
