"""One sentence on what a point is like. Each number in it is one of summary.csv."""

from iocpsim.experiment.findings.of_points import State
from iocpsim.experiment.findings.parts import Row
from iocpsim.measure import metrics
from iocpsim.measure.outcome import OVERLOADED
from iocpsim.scenario.model import capacities

from . import wording
from .points import recovery
from .wording import capitalized, counted

_WORTH_SAYING = 0.05  # of the CPUs' time, on switches


def sentence(state: State) -> str:
    found, row = state.standing, state.standing.row
    if found.stuck:
        return f"The server deadlocks: {wording.deadlock(found.stuck.waits, by_name=False)}."
    if found.storm:
        return (
            "Clients time out and try again, and their retries keep the server from catching up, "
            f"while {_cpus(row)}."
        )
    if row.recovery and (row.recovery.stays_down or any(row.recovery.times)):
        return f"The server falls behind and {recovery(row.recovery)}, and on average {_cpus(row)}."
    use = _what_is_full(state) if state.full else _what_is_fullest(row)
    return (
        f"The server cannot keep up: {use}." if row.status == OVERLOADED else f"{capitalized(use)}."
    )


def _share(row: Row, column: metrics.Metric) -> str:
    return wording.quantity(column, row.figures.get(column, 0))


def _cpus(row: Row) -> str:
    return f"the CPUs are {_share(row, metrics.CPU)} busy"


def _what_is_fullest(row: Row) -> str:
    if row.fullest in (capacities.CPUS, ""):
        return f"nothing is full on average, and {_cpus(row)}"
    return f"nothing is full on average: {row.fullest} comes nearest, and {_cpus(row)}"


def _what_is_full(state: State) -> str:
    row = state.standing.row
    if state.full == capacities.CPUS:
        if row.figures.get(metrics.OVERHEAD, 0) < _WORTH_SAYING:
            return f"{_cpus(row)}, nearly all of it with the requests' own steps"
        return (
            f"{_cpus(row)}, but {_share(row, metrics.OVERHEAD)} of their time goes on switching "
            "threads and refilling caches"
        )
    if state.full == capacities.GATE and row.concurrency:
        return (
            f"the port lets only {counted(row.concurrency, 'thread')} be active at once and is "
            f"nearly always at that limit, so {_cpus(row)}"
        )
    if state.full == capacities.POOL and state.has_one_fixed_pool:
        active = row.figures[metrics.ACTIVE]
        taken = f"the pool's {counted(row.threads, 'thread')} {'is' if row.threads == 1 else 'are'}"
        if active >= 0.9 * row.threads:
            return f"{taken} nearly always active, and {_cpus(row)}"
        return (
            f"{taken} nearly always taken, but a blocked thread uses no CPU, so only "
            f"{wording.number(active)} can run on average and {_cpus(row)}"
        )
    return f"{state.full} is nearly always at its limit, while {_cpus(row)}"
