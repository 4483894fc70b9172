"""The calls that simulate. Each joins an experiment to its presentation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from iocpsim.errors import InputError
from iocpsim.experiment import fitting, window
from iocpsim.experiment.conclusions import fit as matching
from iocpsim.experiment.conclusions import logged, searches, trust
from iocpsim.experiment.conclusions.run import conclusions
from iocpsim.experiment.execute.runner import OnProgress, running
from iocpsim.experiment.findings.parts import Finding
from iocpsim.experiment.measured import checks
from iocpsim.experiment.points import PointResult as PointResult
from iocpsim.experiment.search import questions
from iocpsim.experiment.simulate import simulate
from iocpsim.kernel import Trace
from iocpsim.present.replay.recording import Recording
from iocpsim.present.results import Fit, Result, Sizing
from iocpsim.present.words import wording
from iocpsim.scenario import Scenario, as_scenario, format_time, parse_option_time
from iocpsim.server import Deadlock


def run(
    scenario: Scenario | str,
    *,
    advice: bool = True,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
    on_progress: OnProgress | None = None,
) -> Result:
    """Simulate every point, on all cores unless `jobs` or a Dask `cluster` address is given.

    With `advice`, it then tries changes to the point that is the server as it is today.
    """
    scenario = as_scenario(scenario)
    with running(jobs, cache, cluster, on_progress) as runner:
        points = simulate(scenario.points, runner)
        tests = checks(scenario, runner)
        return Result(scenario, points, tests, conclusions(scenario, points, tests, runner, advice))


def size(
    scenario: Scenario | str,
    p99: str | None = None,
    *,
    vary: str | None = None,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
    on_progress: OnProgress | None = None,
) -> Sizing:
    """Find the smallest pool that is enough, for each variant and each point of any other sweep.

    Enough is to meet the scenario's goals, and `p99`, such as "40ms". With none, it is to keep up
    with a rate, to reach 95% of the best throughput or, if timed, to near the best latency.
    `vary` names another key: the answer is then the highest load, or the least of anything else.
    """
    scenario = as_scenario(scenario)
    if p99 is not None:
        if not parse_option_time("p99", p99):
            raise InputError("p99: 0 is no time at all; expected a latency, such as 40ms")
        scenario = scenario.set({"goals.p99": p99})
    whole, scenario = scenario, questions.narrowed(scenario, vary)
    with running(jobs, cache, cluster, on_progress) as runner:
        answers = [
            searches.answer(each, runner) for each in questions.answered(scenario, vary, runner)
        ]
        warnings = trust.warnings(whole, vary, runner)
        answers = [replace(x, trusted=not warnings) for x in answers]
        return Sizing(scenario, answers, [*warnings, *logged.warnings(whole, runner)])


def fit(
    scenario: Scenario | str,
    vary: Sequence[str],
    *,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
    on_progress: OnProgress | None = None,
) -> Fit:
    """Find the values of the keys in `vary` with which the model best matches `measured`."""
    scenario = as_scenario(scenario)
    with running(jobs, cache, cluster, on_progress) as runner:
        found = fitting.solve(scenario, vary if isinstance(vary, list | tuple) else [vary], runner)
        values = zip(found.knobs, found.values, strict=True)
        changes = {knob.key: knob.written(value) for knob, value in values}
        scenario = scenario.fitted(changes, matching.in_doubt(found))
        tests = checks(scenario, runner)
        return Fit(scenario, list(matching.findings(found, tests)), tests)


def trace(
    source: Scenario | str | Trace,
    *,
    start: str | None = None,
    length: str | None = None,
    slowest: bool = False,
    against: Mapping[str, object] | None = None,
    title: str = "",
    advice: bool = True,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
    on_progress: OnProgress | None = None,
) -> Recording:
    """Record the first point of a scenario, or view the `Trace` of a kernel program.

    The window is put round a deadlock, or else the slowest request that it has room for; with
    `slowest`, round the very slowest. `start` and `length`, such as "5ms", choose another.
    `against` has dotted keys and their values for a second run, on the same clock.
    """
    if isinstance(source, Trace):
        return Recording(window.Window(source), title or "A kernel program")
    scenarios = [first := as_scenario(source), *([first.instead(against)] if against else [])]
    models = [each.points[0].model for each in scenarios]
    if against and models[0] == models[1]:
        raise InputError("against: that is what the first run has already; give another value")
    is_given = start is not None or length is not None
    if slowest and is_given:
        raise InputError("slowest chooses the window; leave out start and length")
    try:
        if is_given:
            windows = window.as_given(models, start, length)
        elif slowest:
            windows = window.round_the_slowest(models, 0, whole=False)
        else:
            with running(jobs, cache, cluster, on_progress) as runner:
                [point] = simulate(first.points[:1], runner)
            windows = window.round_the_slowest(models, window.worst_replication(point), whole=True)
    except Deadlock as deadlock:
        when, waits = format_time(deadlock.time / 1e9), wording.deadlock(deadlock.waits)
        which = f"start: {'one of the runs' if against else 'the server'}"
        which = which if is_given else "against: the second run"
        raise InputError(f"{which} deadlocks before then, at {when}: {waits}") from None

    def findings(scenario: Scenario) -> Sequence[Finding]:
        point = scenario.set(scenario.pins(scenario.points[0]))
        full = partial(run, jobs=jobs, cache=cache, cluster=cluster, on_progress=on_progress)
        return full(point, advice=advice and scenario is first).findings

    recording, *others = (
        Recording(each, title or scenario.name, scenario, partial(findings, scenario))
        for each, scenario in zip(windows, scenarios, strict=True)
    )
    if against:
        recording.set_against(others[0], list(against))
    return recording
