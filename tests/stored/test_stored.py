"""What users stored with each release still opens, runs and can be written over.

Each folder holds the output of `run`, `size` and `trace` in one format version, less most pictures.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import iocpsim
from iocpsim.cli import main

VERSIONS = sorted(Path(__file__).parent.glob("v*"))
RESOLVED = {"run": "resolved.yaml", "size": "size-resolved.yaml", "trace": "trace-resolved.yaml"}


@pytest.fixture(params=VERSIONS, ids=lambda path: path.name)
def output(request, tmp_path):
    return Path(shutil.copytree(request.param / "output", tmp_path / "output"))


@pytest.mark.parametrize("command", RESOLVED)
def test_each_command_runs_its_stored_scenario_into_its_stored_folder(output, command):
    scenario = shutil.copy(output / RESOLVED[command], output.parent)
    before = {path.name for path in output.iterdir()}
    jobs = ["--jobs", "1"] * (command != "trace")
    assert main([command, scenario, "--out", str(output), *jobs]) == 0
    assert before < {path.name for path in output.iterdir()}
    assert iocpsim.load(output / RESOLVED[command]).points == iocpsim.load(scenario).points


def test_the_stored_ledger_still_guards_an_edited_file(output):
    with (output / "summary.csv").open("ab") as file:
        file.write(b"my note")
    assert main(["run", str(output / "resolved.yaml"), "--out", str(output)]) == 2


def test_a_fixed_pool_gives_the_stored_figures_in_the_stored_columns(output):
    stored = pd.read_csv(output / "replications.csv").query("variant == 'fixed'")
    scenario = iocpsim.load(output / "resolved.yaml", {"variant": "fixed"})
    today = iocpsim.run(scenario, jobs=1).replications
    for column in stored.dropna(axis="columns").select_dtypes("number"):
        assert list(today[column]) == pytest.approx(list(stored[column])), column
