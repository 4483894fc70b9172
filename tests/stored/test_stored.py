"""What users stored with each release still opens, runs and can be written over.

Each folder is of one format version. It holds the output of that release's commands, less most
pictures; its bundled scenarios; and the examples of its manual, a file for each page.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import examples, hurry

import iocpsim
from iocpsim.cli import main

HERE = Path(__file__).parent
VERSIONS = sorted(HERE.glob("v*"))
RESOLVED = {"run": "resolved.yaml", "size": "size-resolved.yaml", "trace": "trace-resolved.yaml"}


@pytest.fixture(params=VERSIONS, ids=lambda path: path.name)
def output(request, tmp_path):
    return Path(shutil.copytree(request.param / "output", tmp_path / "output"))


@pytest.mark.parametrize("command", RESOLVED)
def test_each_command_runs_its_stored_scenario_into_its_stored_folder(output, command, monkeypatch):
    hurry(monkeypatch, 1250)
    scenario = shutil.copy(output / RESOLVED[command], output.parent)
    before = {path.name for path in output.iterdir()}
    jobs = ["--jobs", "1"] * (command != "trace")
    assert main([command, scenario, "--out", str(output), *jobs]) == 0
    after = {path.name for path in output.iterdir()}
    # A run replaces its earlier files, and draws only the charts that answer its question.
    assert after - before
    assert before - after <= {"resources.png"}
    assert iocpsim.load(output / RESOLVED[command]).points == iocpsim.load(scenario).points


def test_the_stored_ledger_still_guards_an_edited_file(output):
    with (output / "summary.csv").open("ab") as file:
        file.write(b"my note")
    assert main(["run", str(output / "resolved.yaml"), "--out", str(output)]) == 2


def test_a_fixed_pool_gives_the_stored_figures_in_the_stored_columns(output):
    stored = pd.read_csv(output / "replications.csv").query("variant == 'fixed'")
    scenario = iocpsim.load(output / "resolved.yaml", {"variant": "fixed"})
    today = iocpsim.run(scenario, jobs=1, advice=False).replications
    assert set(stored.dropna(axis="columns")) <= set(today)
    # The same requests take the same times. Means are now adjusted, and have plain twins.
    for column in (
        "requests",
        "duration_s",
        "latency_p50_s",
        "latency_p99_s",
        "read.latency_mean_s",
    ):
        assert list(today[column]) == pytest.approx(list(stored[column])), column
    for column in ("throughput_per_s", "latency_mean_s"):
        plain = stored.get(f"plain_{column}", stored[column])
        assert list(today[f"plain_{column}"]) == pytest.approx(list(plain)), column


def named(path):
    return f"{path.parents[1].name}-{path.stem}"


@pytest.mark.parametrize("path", sorted(HERE.glob("v*/scenarios/*.yaml")), ids=named)
def test_a_stored_scenario_opens_whole_and_its_first_point_runs(path, manuals_cache):
    scenario = iocpsim.load(path)
    assert iocpsim.from_text(scenario.to_yaml()).points == scenario.points
    first = {axis.key: scenario.first_value(axis.key) for axis in scenario.axes}
    brief = scenario.points[0].model.measuring(200) | {"run.replications": 1, "measured": []}
    [row] = iocpsim.run(scenario.set(first | brief), jobs=1, advice=False).summary.itertuples()
    assert row.throughput_per_s > 0 or row.status == "deadlocked"


def has_changed(page):
    """While today's page has the same examples, the manual's own test runs them."""
    manual = [HERE.parents[1] / "README.md", *(HERE.parents[1] / "docs").rglob("*.md")]
    today = ([block for block in examples(each) if block[0] != "text"] for each in manual)
    return examples(page) not in today


@pytest.mark.parametrize("page", sorted(filter(has_changed, HERE.glob("v*/manual/*"))), ids=named)
def test_the_programs_of_an_earlier_manual(page, follow):
    follow(page)


def test_a_fitted_file_keeps_its_values_and_can_be_fitted_again_into_its_folder(tmp_path):
    folder = Path(shutil.copytree(HERE / "v2" / "fit", tmp_path / "fit"))
    stored = json.loads((folder / "fit.json").read_bytes())["values"]
    fitted = iocpsim.load(folder / "fitted.yaml")
    assert len(fitted.measured) == 8
    again = iocpsim.fit(fitted, ["params.query"], jobs=1)
    assert again.values["params.query"] == pytest.approx(stored["params.query"], rel=0.016)
    assert folder / "fitted.yaml" in iocpsim.save(again, folder)
