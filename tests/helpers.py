"""Short ways to run a scenario in a test, and values that several tests use."""

import re

import iocpsim
from iocpsim import invariants
from iocpsim.kernel import ms
from iocpsim.scenario import Model
from iocpsim.scenario.spec.sections import RunSpec

HOSTILE = "<script>x()</script> $a_$ [b] 完成端口"
RATIOS = (0.25, 0.5, 1, 2, 4, 9)
#: By CPU count: the CPU use of a pool of twice that, and the smallest pool that reaches 95%.
RULE_OF_THUMB = {
    2: ([0.993, 0.961, 0.850, 0.632, 0.395, 0.200], [3, 4, 6, 8, 13, 24]),
    8: ([1.000, 0.997, 0.921, 0.662, 0.400, 0.200], [11, 13, 18, 26, 43, 82]),
    64: ([1.000, 1.000, 0.971, 0.667, 0.400, 0.200], [77, 93, 124, 186, 309, 615]),
}


def hurry(patch, requests=2500):
    """For programs that must work, but whose figures no test reads: every run is shorter."""
    measuring, compiled = Model.measuring, RunSpec.compiled
    patch.setattr(Model, "measuring", lambda model, n: measuring(model, min(n, requests)))
    patch.setattr(
        RunSpec, "compiled", lambda run: compiled(run)._replace(budget=run.budget or 8 * requests)
    )
    patch.setattr("iocpsim.experiment.search.judge._REQUESTS_AT_A_VALUE", 8 * requests)
    patch.setattr("iocpsim.experiment.advice.bench.BUDGET", 160 * requests)


def scenario(handler, load="saturated", cpus=8, threads="2x", extra="", **changes):
    """With free switches unless changed. In a keyword, __ stands for a dot."""
    text = (
        f"machine: {{cpus: {cpus}, context_switch: 0}}\npool: {{threads: {threads}}}\n"
        f"load: {load}\nhandler: {handler}\n{extra}"
    )
    return iocpsim.from_text(text, {key.replace("__", "."): v for key, v in changes.items()})


def simulate(*args, advice=False, **kwargs):
    return iocpsim.run(scenario(*args, **kwargs), advice=advice, jobs=1, cache=False)


def row(*args, **kwargs):
    """The one row of summary.csv."""
    return simulate(*args, **kwargs).summary.iloc[0]


def story(*args, length="1s", **changes):
    """For each kind of record in a checked trace, when it occurs, in ms."""
    recording = iocpsim.trace(scenario(*args, **changes), length=length)
    invariants.check(recording.trace)
    assert all(line.endswith(".") for line in recording.narration())
    return lambda kind: [each.time / ms for each in recording.trace.records if each.kind == kind]


def exp(time):
    return f"{{exponential: {time}}}"


def complaints(stderr):
    """What a command wrote there, besides its progress."""
    return [line for line in stderr.splitlines() if not line.startswith(b"Still running")]


def said(result):
    return " ".join(result.verdict)


def examples(page):
    """The language and text of each block of code."""
    text = page.read_text(encoding="utf-8")
    text = re.sub(r"<!-- (\$ .*) -->", r"```console\n\1\n```", text)  # what the prose says to run
    return re.findall(r"^```(yaml|python|console|text)\n(.*?)^```", text, re.S | re.M)
