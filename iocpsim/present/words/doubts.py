"""How far to trust a run."""

from iocpsim.experiment.findings.of_points import (
    LatencyWithoutQueue,
    NothingFinished,
    NoWorkingSet,
    OneReplication,
    StillGrowing,
    TooClose,
    Unseen,
)

from . import wording
from .blocks import Said, Section
from .wording import in_case, percent


def too_close(doubt: TooClose) -> Said:
    where = f"The goals are too close to call with {wording.cases(doubt.cases)}. "
    how = f"To settle it, add --set run.replications={doubt.replications}."
    yield Section.DOUBTS, where + how if doubt.cases[0] else how


def one_replication(_: OneReplication) -> Said:
    yield (
        Section.DOUBTS,
        (
            "With one replication there are no intervals, so a difference cannot be told "
            "from chance."
        ),
    )


def unseen(doubt: Unseen) -> Said:
    what = f'"{doubt.kind}"' if doubt.kind else "a pause" if doubt.interrupts else "a step"
    often = f" {doubt.together} times in a row" if doubt.together > 1 else ""
    said = [
        in_case(doubt.case, "the runs were too short to know some of the latencies."),
        f"Once in about {float(f'{doubt.one_in:.2g}'):,.0f} requests, {what} takes "
        f"{wording.time(doubt.time)}{often}.",
        f"The runs had {doubt.requests:,.0f} requests in all.",
    ]
    if doubt.holds_up >= 0.001:
        said.append(f"Such stalls would hold up roughly {percent(doubt.holds_up)} of all requests.")
    if doubt.replications:
        said.append(f"To simulate enough of them, add --set run.replications={doubt.replications}.")
    yield Section.RISKS, " ".join(said)


def still_growing(doubt: StillGrowing) -> Said:
    size = wording.threads(round(doubt.threads))
    text = (
        f"the pool was still growing when the runs ended, at {size}. "
        "The figures describe it on the way, and may change. To see where it settles, raise "
        "run.budget or lower the pool's max_threads."
    )
    yield Section.RISKS, in_case(doubt.case, text)


def nothing_finished(_: NothingFinished) -> Said:
    yield (
        Section.DOUBTS,
        "No request finished in some runs, so they are too short to mean anything.",
    )


def latency_without_queue(_: LatencyWithoutQueue) -> Said:
    yield (
        Section.DOUBTS,
        (
            "The load is saturated, so its queue never empties. Latency here leaves out the "
            "time in "
            "that queue, and is not what a client would see."
        ),
    )


def no_working_set(_: NoWorkingSet) -> Said:
    yield (
        Section.DOUBTS,
        (
            "So many threads can outgrow the processor's shared cache, which this scenario "
            "leaves out. "
            "To count that cost, set machine.working_set."
        ),
    )
