"""The verdict on a load that ends with a phase to recover in: whether, when, and if not, why."""

from collections.abc import Iterator
from statistics import fmean

from iocpsim.experiment.findings import symptoms
from iocpsim.experiment.points import PointResult, spread
from iocpsim.measure import metrics
from iocpsim.scenario import Scenario
from iocpsim.scenario.model.demand import LOAD

from . import diagnosis, wording
from .wording import capitalized, in_case, listed, percent

_MOST_POINTS = 8


def stays_down(point: PointResult) -> bool:
    return 2 * len(symptoms.recoveries(point)) <= len(point.typical)


def recovery(point: PointResult) -> str:
    """Such as "recovers after 12 s"."""
    times, runs = symptoms.recoveries(point), len(point.typical)
    if stays_down(point):
        return "stays down" + f" in {runs - len(times)} of {runs} replications" * bool(times)
    when = f"after {wording.time(fmean(times))}" if any(times) else "at once"
    if max(times) > 3 * min(times) and max(times) - min(times) > point.model.load.end / 2e10:
        when = f"after {wording.time(min(times))} to {wording.time(max(times))}"
    return f"recovers {when}" + f" in {len(times)} of {runs} replications" * (len(times) < runs)


def losses(point: PointResult) -> str:
    failed = point[metrics.FAILED]
    if not failed.known:
        return diagnosis.figures(point)
    return f"{percent(failed.mean)} of requests fail" if failed.mean else "no request fails"


def what_keeps_it_down(point: PointResult) -> str:
    sent, retried, served, in_time = (
        symptoms.at_the_end(point, name)
        for name in (metrics.SENT, metrics.RETRY_RATE, metrics.THROUGHPUT, metrics.GOODPUT)
    )
    late = served - in_time
    ours, theirs, first = (
        wording.quantity(metrics.SENT, x) for x in (served, sent + retried, sent)
    )
    wasted = percent(late / served) if served else ""
    gone = f", {wasted} of it for clients that have gone" * bool(
        late > 0 and point.model.load.gives_up
    )
    if symptoms.outlasts_the_timeout(point):
        return "it answers too late"
    if symptoms.retries_keep_it_down(point):
        raised = f"they raise the load from {first} to {theirs}"
        return f"retries keep it down: {raised}, and it serves {ours}{gone}"
    if served > 1.02 * (sent + retried):
        return f"its backlog has yet to clear: at the end it serves {ours} as {theirs} arrive{gone}"
    first_only = f" ({first} without the retries)" * (retried > 0.05 * sent)
    return f"at the end it serves {ours} as {theirs} arrive{first_only}{gone}"


def alone(point: PointResult) -> Iterator[str]:
    """Nothing, if the last phase never troubles it."""
    if stays_down(point):
        yield f"In the last phase it {recovery(point)}. {capitalized(what_keeps_it_down(point))}."
    elif any(symptoms.recoveries(point)) or point.failed:
        yield f"In the last phase it {recovery(point)}."


def compared(scenario: Scenario, points: list[PointResult]) -> Iterator[str]:
    def loss(point: PointResult) -> float:
        return point[metrics.FAILED if point[metrics.FAILED].known else metrics.MEAN].mean

    shown = spread(points, _MOST_POINTS)
    name = {point: wording.case(scenario, point.point) for point in shown}
    down = list(filter(stays_down, shown))
    up = sorted((point for point in shown if point not in down), key=loss)
    clauses = [
        f"{verb} with {listed([name[point] for point in group])}"
        for verb, group in (("recovers", up), ("stays down", down))
        if group
    ]
    least = min(shown, key=loss)
    yet = f" Yet {name[least]} does least harm." * bool(up and least in down)
    yield f"The server {'; it '.join(clauses)}.{yet}"
    for point in sorted(shown, key=loss):
        if point in up:
            yield f"With {name[point]}, it {recovery(point)}, and {losses(point)}."
        else:
            yield f"With {name[point]}, {losses(point)}. {capitalized(what_keeps_it_down(point))}."
    worst = max(down or up, key=loss)
    if worst in down and symptoms.retries_keep_it_down(worst) and symptoms.trouble(worst) != LOAD:
        yield f"What the retries use up is {symptoms.trouble(worst)}."
        yield from [f"{capitalized(diagnosis.LET_IT_DRAIN)}."] * (not (up or worst.model.admission))
    elif symptoms.trouble(worst) != LOAD:
        remedy = f" {capitalized(diagnosis.remedy(worst))}." * (not (up and down))
        yield f"{in_case(name[worst], diagnosis.cause(worst))}.{remedy}"
    if len(shown) < len(points):
        yield f"Those are {len(shown)} of {len(points)} points; the table has them all."
