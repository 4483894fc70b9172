"""What a fit found, and how far a model is from the real server."""

from iocpsim.experiment.findings.of_fits import (
    Distrust,
    FailuresInTest,
    Fitted,
    Inflated,
    Match,
    Misfit,
    Value,
)

from . import wording
from .blocks import Said, Section, Table
from .searches import amount
from .wording import counted, listed, load_name, shown

_WHICH = {"measured": "", "fitted": " that it was fitted to", "held back": " that the fit left out"}
_MISFITS = {
    "collapses": (
        "The real server does less as its load grows. Look for a contended lock, or a cache."
    ),
    "slows": (
        "The real server slows down under load sooner than the model. Look for a limit that the "
        "model lacks, such as a connection pool, a lock or a smaller thread pool."
    ),
    "copes": "The real server stands load better than the model, whose fullest part is {fullest}.",
    "means": "Vary more keys, or add a step that the handler leaves out.",
    **{
        shape: "The means match and the percentiles do not. Try another shape for the steps' "
        f"times, such as a {shape} lognormal."
        for shape in ("narrower", "wider")
    },
}


def fitted(found: Fitted) -> Said:
    if found.fits:
        yield Section.ANSWER, "These values match the measurements best."
    else:
        yield Section.ANSWER, "No values fit, so the model must lack something. These come nearest."
    rows = [
        [each.key, _value(each), _interval(each) if found.fits else ""] for each in found.values
    ]
    yield Section.ANSWER, Table(["Key", "Value", "95% interval"], rows)
    more = "a load at which they act differently" if found.has_cpu_use else "CPU use as well"
    for one, other in found.confounded[:3]:
        yield (
            Section.ANSWER,
            (
                f"These measurements cannot tell {one} from {other}, because a change in one "
                "makes up "
                f"for a change in the other. Fix one of them, or measure {more}."
            ),
        )
    if loose := [k for k in found.unsettled if not any(k in pair for pair in found.confounded)]:
        yield (
            Section.ANSWER,
            f"These measurements say little about {listed(loose)}, so do not rely on it.",
        )


def _value(of: Value) -> str:
    return amount(of.unit, of.value) + (" on average" if of.is_a_mean else "")


def _interval(of: Value) -> str:
    ends = (amount(of.unit, x) for x in (of.value / of.factor, of.value * of.factor))
    return " to ".join(ends) if of.factor < 10 else "not known"


def misfit(found: Misfit) -> Said:
    yield Section.ANSWER, _MISFITS[found.how].format(fullest=found.fullest)


def match_in_brief(found: Match) -> str:
    verb = "does not match" if found.is_far_off else "matches"
    return (
        f"The model {verb} the real server in the "
        f"{counted(found.tests, 'load test')}{_WHICH[found.which]}"
    )


def match(found: Match) -> Said:
    alarms = found.is_far_off and found.which == "measured" and not found.changed
    section, said = Section.WARNING if alarms else Section.EVIDENCE, [f"{match_in_brief(found)}."]
    if found.is_far_off and found.changed:
        said.insert(
            0, f"With {listed(found.changed)} changed, this is not the server that was measured."
        )
    if found.fails_at:
        said.append(f"The model cannot serve {listed(list(map(load_name, found.fails_at[:4])))}.")
    rows = [
        [
            wording.heading(each.column),
            f"{each.error:+.1%}",
            load_name(each.load),
            *(shown(each.column, x) for x in (each.model, each.real)),
        ]
        for each in found.errors
    ]
    yield section, " ".join([*said, "These are its largest errors."] if rows else said)
    if rows:
        yield section, Table(["Figure", "Error", "At", "Model", "Real"], rows)


def failures_in_test(found: FailuresInTest) -> Said:
    yield (
        Section.DOUBTS,
        (
            f"In the load test at {load_name(found.load)}, {wording.percent(found.share)} of "
            "requests "
            "failed. The test's rate and latencies count them, but in the model no request "
            "can fail."
        ),
    )


def inflated(found: Inflated) -> Said:
    name, printed = wording.label(found.column), shown(found.column, found.printed)
    text = (
        f"wrk adds made-up samples after a slow request, which raised the {name} that it printed "
        f"at {load_name(found.load)} to {printed}. The model gets the same samples when it is "
        f"compared with wrk. Without them, its {name} is {shown(found.column, found.true)}."
    )
    yield Section.EVIDENCE, text


def distrust(found: Distrust) -> Said:
    said = ["Do not rely on these results."]
    if found.contradicted:
        said.append("The scenario's own measurements contradict its model.")
    if found.unsettled:
        said.append(f"The fit that wrote this file could not determine {listed(found.unsettled)}.")
    said.append("What follows is true of the model, and may be far from the real server.")
    if found.contradicted:
        said.append("No goal counts as met until the model matches: try iocpsim fit.")
    else:
        said.append(
            "No goal counts as met until you fit it to more load tests, or put in the real values "
            "and delete the line `unsettled`."
        )
    yield Section.WARNING, " ".join(said)
