"""Whether a scenario's own measurements leave its model in doubt."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from iocpsim.experiment.execute.runner import Runner
from iocpsim.experiment.findings.of_fits import Distrust, Match
from iocpsim.experiment.findings.parts import Finding
from iocpsim.experiment.measured import Check, checks
from iocpsim.scenario import Scenario, ScenarioError, dotted_key

from . import fit


def warnings(scenario: Scenario, vary: str | None, runner: Runner) -> list[Finding]:
    """For a search, which needs no value for the key that it varies."""
    doubts: list[Finding] = []
    for found in findings(scenario, checks(scenario, runner), runner, vary and dotted_key(vary)):
        if isinstance(found, Distrust) or (
            doubts and isinstance(found, Match) and found.is_far_off
        ):
            doubts.append(found)
    return doubts


def findings(
    scenario: Scenario, tests: list[Check], runner: Runner, varied: str | None = None
) -> Iterator[Finding]:
    """A change to the server may mend the model, or may ask about another server."""
    match = fit.match(tests, "measured")
    if match.is_far_off and scenario.changed_server:
        with suppress(ScenarioError):  # the file alone need not be a whole scenario
            original = fit.match(checks(scenario.as_measured, runner), "measured")
            changed = replace(match, changed=tuple(scenario.changed_server))
            match = original if original.is_far_off else changed
    contradicted = match.is_far_off and not match.changed
    unsettled = tuple(key for key in scenario.unsettled if key != varied)
    if contradicted or unsettled:
        yield Distrust(contradicted, unsettled)
    if tests:
        yield match
        yield from fit.about_the_tests(tests)
