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
