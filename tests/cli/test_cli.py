"""The commands, and the safety of the folder that they write."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import HOSTILE, complaints

import iocpsim
from iocpsim.cli import main, terminal
from iocpsim.experiment.execute import workers

SMALL = """\
machine: {cpus: 2}
load: saturated
handler: [cpu: {exponential: 100us}, block: 100us]
run: {requests: 1000, replications: 2}
sweep:
  port.concurrency: [1, unlimited]
  pool.threads: [1x, 2x]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("small.yaml").write_text(SMALL, encoding="utf-8")


def run_small(*options):
    return main(["run", "small.yaml", "--jobs", "1", "--out", "out", *options])


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_run_writes_what_python_returns_and_can_be_repeated_from_its_output(capsys):
    assert run_small("--set", "run.seed=7") == 0
    printed = capsys.readouterr().out
    assert all(
        text in printed for text in ("its limit", "concurrency", "report.html", "heatmap.png")
    )
    summary = pd.read_csv("out/summary.csv")
    assert list(summary.columns[:5]) == [
        "port.concurrency",
        "pool.threads",
        "status",
        "throughput_per_s",
        "throughput_per_s_ci95",
    ]
    assert list(summary["pool.threads"]) == [2, 4, 2, 4]
    assert summary.equals(
        iocpsim.run(iocpsim.load("small.yaml", {"run.seed": 7}), jobs=1, advice=False).summary
    )
    assert len(pd.read_csv("out/replications.csv")) == 8
    resolved = Path("out/resolved.yaml").read_text(encoding="utf-8")
    assert all(text in resolved for text in ("seed: 7", iocpsim.__version__, "context_switch: 3us"))
    assert main(["run", "out/resolved.yaml", "--out", "again", "--no-cache", "--jobs", "1"]) == 0
    assert contents("again") == contents("out")


def test_an_older_runs_charts_go_and_the_users_files_stay():
    run_small()
    Path("out/notes.png").write_bytes(b"mine")
    assert run_small("--set", "port.concurrency=0") == 0
    assert "heatmap.png" not in contents("out")
    assert contents("out")["notes.png"] == b"mine"


@pytest.fixture
def no_simulating(monkeypatch):
    return lambda: monkeypatch.setattr(workers, "replicate", lambda *_: pytest.fail("it simulated"))


@pytest.mark.parametrize("edited", [False, True])
def test_a_file_that_is_not_ours_is_never_replaced(edited, capsys, no_simulating):
    run_small() if edited else Path("out").mkdir()
    Path("out/summary.csv").write_bytes(b"mine")
    before = contents("out")
    no_simulating()
    assert run_small("--no-cache") == 2
    assert "summary.csv" in capsys.readouterr().err
    assert contents("out") == before


def test_an_unwritable_folder_is_reported_before_simulating(capsys, no_simulating):
    Path("out").write_bytes(b"a file")
    no_simulating()
    assert run_small() == 2
    assert "cannot write to out" in capsys.readouterr().err


def test_a_failed_write_leaves_whole_files_that_the_next_run_replaces(monkeypatch):
    run_small()
    before, replace = contents("out"), Path.replace

    def full_disk(source, target):
        if target.name == "replications.csv":
            raise OSError(28, "No space left on device")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", full_disk)
        assert run_small("--set", "run.seed=2") == 2
    assert contents("out").keys() == before.keys()
    assert contents("out")["replications.csv"] == before["replications.csv"]
    assert run_small() == 0
    assert contents("out") == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run rule-of-thum", "did you mean `rule-of-thumb`?"),
        ("run .", "cannot be read"),
        ("run small.yaml --set pool.thread=3", "--set: pool.thread: is an unknown key"),
        ("run small.yaml --set pool.threads", "is not KEY=VALUE"),
        ("run small.yaml --set machine.quantum=1,5ms", "ambiguous"),
        ("run small.yaml --jobs 0", "jobs must be"),
        ("run small.yaml --jobs many", "many"),
        ("run", "SCENARIO"),
        ("walk", "walk"),
        ("size small.yaml --p99 40", "p99: '40' has no unit"),
        ("trace small.yaml --length 10min", "more than the limit"),
        ("trace small.yaml --start 600min", "past the limit"),
        ("trace runtimes --set variant=asio", "did you mean `Asio`?"),
        ("new small.yaml", "cannot write small.yaml"),
        ("new x.yaml --from fastpath", "did you mean `fast-path`?"),
    ],
)
def test_bad_input_exits_with_2(arguments, message, capsys):
    assert main(arguments.split()) == 2
    assert message in capsys.readouterr().err
    assert Path("small.yaml").read_text(encoding="utf-8") == SMALL


@pytest.mark.parametrize(
    "change",
    ["load={rate: 1M/s}", "handler=[cpu: 1ms, sync_over_async: 1ms]", "load={arrivals: [0]}"],
)
def test_any_result_exits_with_0(change):
    assert run_small("--set", "run.requests=auto", "--set", change) == 0


def test_new_check_list_and_schema(capsys):
    assert main(["new"]) == main(["check", "scenario.yaml"]) == 0
    assert "4 points will run" in capsys.readouterr().out
    assert main(["new", "mine", "--from", "fast-path"]) == main(["list"]) == 0
    assert iocpsim.load("mine.yaml").name == "The fast path"
    assert "lock-convoy" in capsys.readouterr().out
    assert main(["schema"]) == 0
    assert "handler" in json.loads(capsys.readouterr().out)["properties"]


def test_text_in_a_csv_is_never_a_formula():
    run_small("--set", "sweep={}", "--set", "variants={'=1+1': {}, 完成: {}}")
    assert list(pd.read_csv("out/summary.csv").variant) == ["'=1+1", "完成"]


def test_a_name_cannot_drive_the_terminal(capsys):
    main(["trace", "overshoot", "--set", "name=\x1b[2J[b]"])
    assert capsys.readouterr().out.startswith("\\x1b[2J[b]")


@pytest.mark.parametrize("command", ["run", "trace", "size"])
def test_a_cp1252_pipe_and_a_chinese_path_with_spaces(command):
    home = Path("我的 服务")
    home.mkdir()
    path = home / "场景 1.yaml"
    path.write_text(f"name: '{HOSTILE}'\n{SMALL}", encoding="utf-16")
    done = subprocess.run(
        [sys.executable, "-m", "iocpsim", command, path, "--out", home / "结果 1"],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert (done.returncode, complaints(done.stderr)) == (0, [])
    assert done.stdout.decode("cp1252").startswith("<script>x()</script> $a_$ [b] \\u5b8c")
    assert list((home / "结果 1").glob("*.png"))


def test_check_imports_nothing_heavy():
    code = "import sys, iocpsim.cli as cli; cli.main(['check', 'small.yaml']); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stdout.split()
    assert "pydantic" in loaded
    assert not {"numpy", "matplotlib", "pandas", "scipy", "joblib"} & set(loaded)


def test_a_suggested_option_can_be_pasted(capsys):
    main(["trace", "thread-per-request"])
    assert '--set "variant=thread per request"' in capsys.readouterr().out


def test_a_piped_run_shows_signs_of_life(capsys, monkeypatch):
    monkeypatch.setattr(terminal, "_QUIET_SECONDS", 0.001)
    run_small()
    assert "Still running: " in capsys.readouterr().err


def test_an_invalid_argument_elsewhere_is_not_taken_for_a_closed_pipe(monkeypatch):
    def fail(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(workers, "replicate", fail)
    with pytest.raises(OSError, match="Invalid argument"):
        run_small()


def test_a_failed_write_names_no_file_that_it_does_not_know(capsys, monkeypatch):
    def fail(*_):
        raise OSError(errno.EFBIG, "File too large")

    monkeypatch.setattr("iocpsim.present.output.folder.staged", fail)
    assert run_small() == 2
    assert "File too large; choose" in capsys.readouterr().err


def test_new_copies_the_files_that_a_scenario_names_and_replaces_none(capsys):
    assert main(["new", "one.yaml", "--from", "web-server"]) == 0
    assert main(["new", "two.yaml", "--from", "web-server"]) == 0
    assert main(["check", "two.yaml"]) == 0
    assert "Measured at 4 clients: throughput 182/s" in capsys.readouterr().out
    Path("web-server/c4.txt").write_text("mine", encoding="utf-8")
    assert main(["new", "three.yaml", "--from", "web-server"]) == 2
    assert Path("web-server/c4.txt").read_text(encoding="utf-8") == "mine"


def test_the_function_trace_is_not_replaced_by_the_layer_of_that_name():
    code = "import iocpsim.trace.scene, iocpsim; print(iocpsim.trace('overshoot').title)"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"Overshoot"
