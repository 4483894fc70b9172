"""What a log holds, and whether to believe its replay."""

from iocpsim.experiment.findings.of_fits import BesideTheLog, DamagedLines, Unmatched
from iocpsim.scenario.model.log import Log
lazy from iocpsim.scenario.from_log.text import Drafted

from .blocks import Said, Section
from .wording import counted, in_case, listed, number, percent, time

_NO_PATHS = "We found no paths, so all requests are of one kind. --path names their column."


def beside_the_log(found: BesideTheLog) -> Said:
    logged, simulated = map(time, found.mean)
    means = f"mean latency is {logged} in the log, and {simulated} in the simulation."
    if found.is_changed:
        why = "They need not agree, since this is not the server that wrote the log."
        yield Section.WARNING, f"{in_case(found.case, means)} {why}"
        return
    if found.agrees_on_average and found.agrees_over_time:
        lead = "the simulation agrees with the log"
    elif found.agrees_on_average:
        lead = "the simulation agrees with the log only on average"
    else:
        lead = "the simulation does not agree with the log"
    said = [in_case(found.case, f"{lead}: {means}")]
    if found.p99:
        said.append("p99 is {} in the log, and {} in the simulation.".format(*map(time, found.p99)))
    said.append(
        "Latency rises and falls with the traffic, and the simulation follows it to within a "
        f"factor of two for {percent(found.periods_near)} of the time."
    )
    if not found.agrees_on_average:
        said.append(
            "If this scenario is meant to be the server that wrote the log, do not rely on what "
            "follows yet. Check its CPUs, its pool, its CPU times and whether its waits block."
        )
    if not found.agrees_over_time:
        said.append(
            "Something other than traffic, such as a slow database, may have slowed the real "
            "server for a while."
        )
    yield Section.WARNING, " ".join(said)
    usual, peak = map(number, found.rates)
    yield (
        Section.WARNING,
        (
            f"The log has {usual} requests a second on average. "
            f"Its traffic peaks at {peak} a second, at about {found.busiest_at}."
        ),
    )


def damaged_lines(found: DamagedLines) -> Said:
    yield from ((Section.DOUBTS, text) for text in _left_out(found.count))


def unmatched(found: Unmatched) -> Said:
    kinds = listed([f'"{kind}"' for kind in found.kinds], "or")
    yield Section.WARNING, f"No request that is replayed fits the `match` of {kinds}."


def about_the_log(log: Log) -> str:
    _, latencies = log.latencies(0)
    when = f"{time(log.length / 1e9)} from {log.start:%F %T}"
    said = [f"It replays {counted(len(log), 'request')} of the log, in {when}."]
    said += (
        [f"With any warm-up, mean latency is {time(latencies.mean())}."] if len(latencies) else []
    )
    said += [text for _, text in unmatched(Unmatched(log.unmatched))] if log.unmatched else []
    return " ".join([*said, *_left_out(log.damaged)])


def about_the_draft(draft: Drafted, file: str) -> list[str]:
    survey, kinds = draft.survey, counted(len(draft.kinds), "kind")
    marked = [n for n, line in enumerate(draft.text.splitlines(), 1) if "# EDIT" in line]
    return [
        f"Wrote {file}. It replays {survey.in_the_busiest:,} of the log's "
        f"{counted(survey.requests, 'request')}, from its busiest {time(len(survey.busiest))}, "
        f"as {kinds} of request.",
        *_left_out(survey.damaged),
        *[_NO_PATHS] * ("path" not in survey.sample),
        "A log cannot know the server's CPUs or its pool, how much of a request's time is CPU, or "
        "whether a wait blocks a thread. The file has guesses for those, marked EDIT, on lines "
        f"{listed(list(map(str, marked)))}. Correct them, and then use `iocpsim run` on it.",
    ]


def _left_out(damaged: int) -> list[str]:
    lines = counted(damaged, "line")
    return [f"We left out {lines} of the log as damaged or cut off."] if damaged else []
