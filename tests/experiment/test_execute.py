"""The cache, interruptions and clusters."""

import gc
import os
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest
from helpers import complaints, exp, scenario, simulate
lazy from distributed import LocalCluster

import iocpsim
from iocpsim.cli import main
from iocpsim.errors import WorkerLost
from iocpsim.experiment.execute import cache, workers

SWEEP = scenario(
    f"[cpu: {exp('100us')}]",
    run__requests=500,
    run__replications=2,
    extra="sweep: {pool.threads: [12, 24]}",
)


@pytest.fixture
def simulated(monkeypatch):
    """The replications that really ran."""
    calls, replicate = [], workers.replicate
    monkeypatch.setattr(workers, "replicate", lambda *task: calls.append(task) or replicate(*task))
    return calls


def run(sweep=SWEEP, **options):
    return iocpsim.run(sweep, jobs=1, **options, advice=False).replications


def test_the_cache_is_keyed_on_scenario_seed_and_code(simulated, monkeypatch):
    first = run()
    assert run(SWEEP.set({"name": "another"})).equals(first)
    assert len(simulated) == 4
    run(SWEEP.set({"run.replications": 3}))
    assert len(simulated) == 6
    run(SWEEP.set({"run.seed": 2}))
    run(SWEEP.set({"handler.0.cpu.exponential": "101us"}))
    monkeypatch.setattr(cache, "code_fingerprint", lambda: "edited")
    run()
    assert len(simulated) == 18


def test_the_fingerprint_covers_code_at_any_depth(tmp_path):
    def fingerprint(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return cache.code_fingerprint.__wrapped__(tmp_path)

    first = fingerprint("server/policies/new.py", "one")
    assert fingerprint("present/words/verdict.py", "words") == first
    assert fingerprint("server/policies/new.py", "two") != first


def test_the_cache_can_be_bypassed_bounded_and_cleared(simulated, private_cache):
    run(cache=False)
    assert not list(private_cache.iterdir())
    run()
    run(cache=False)
    assert len(simulated) == 12
    store = cache.Cache()
    newest = store.entries()[:2]
    store.prune(sum(size for _, size, _ in newest))
    assert store.entries() == newest
    (private_cache / "mine.outcome").touch()
    assert main(["cache", "--clear"]) == 0
    assert [path.name for path in private_cache.iterdir()] == ["mine.outcome"]


def test_a_damaged_entry_is_recomputed(simulated, private_cache):
    first = run()
    emptied, cut, flipped, _ = private_cache.iterdir()
    emptied.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:-9])
    flipped.write_bytes(
        bytes(byte ^ (index == 99) for index, byte in enumerate(flipped.read_bytes()))
    )
    assert run().equals(first)
    assert len(simulated) == 7


def test_an_unusable_cache_folder_costs_no_result(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("IOCPSIM_CACHE", str(tmp_path / "file" / "cache"))
    assert run().equals(run(cache=False))


LONG = SWEEP.set({"run.requests": 15_000, "run.replications": 8})


def start(folder, out):
    (folder / "long.yaml").write_text(LONG.to_yaml(), encoding="utf-8")
    command = [sys.executable, "-m", "iocpsim", "run", "long.yaml", "--jobs", "2", "--out", out]
    command.append("--no-advice")
    return psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to just one process")
@pytest.mark.skipif(psutil.cpu_count() < 2, reason="one core has no workers")
@pytest.mark.parametrize(("how", "status"), [("ctrl-c", 130), ("killed worker", 1)])
def test_a_stopped_sweep_resumes_and_leaves_no_process(
    how, status, tmp_path, private_cache, simulated
):
    process = start(tmp_path, "out")
    while len(list(private_cache.glob("*.outcome"))) < 2:
        assert process.poll() is None
        time.sleep(0.01)
    children = process.children(recursive=True)
    loky = [child for child in children if "popen_loky" in " ".join(child.cmdline())]
    for each in (process, *loky) if how == "ctrl-c" else loky[:1]:
        each.send_signal(signal.SIGINT if how == "ctrl-c" else signal.SIGKILL)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == status
    assert b"resumes" in errors
    assert b"Traceback" not in errors
    _, alive = psutil.wait_procs(children, timeout=2)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
    kept = len(list(private_cache.glob("*.outcome")))
    resumed = run(LONG)
    assert len(simulated) == 16 - kept <= 14
    assert resumed.equals(run(LONG, cache=False))


def test_two_runs_at_once_share_the_cache(tmp_path):
    processes = [start(tmp_path, out) for out in "ab"]
    assert [complaints(process.communicate(timeout=120)[1]) for process in processes] == [[], []]
    one, other = ((tmp_path / out / "replications.csv").read_bytes() for out in "ab")
    assert one == other


def test_a_cluster_of_one_thread_gives_identical_results_and_its_failures_are_errors(
    simulated, private_cache, monkeypatch
):
    def die_at_24_threads():
        def doomed(model, number, replicate=workers.replicate):
            return os._exit(1) if (model.front.threads, number) == (24, 0) else replicate(model, 0)

        workers.replicate = doomed

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(
        n_workers=1, threads_per_worker=1, scheduler_kwargs={"allowed_failures": 0}, **options
    ) as cluster:
        address = cluster.scheduler_address
        remote = iocpsim.run(SWEEP, cluster=address, cache=False, advice=False)
        assert not simulated
        assert remote.replications.equals(run(cache=False))
        with cluster.get_client() as client:
            client.run(die_at_24_threads)
        with pytest.raises(WorkerLost, match=r"gave up on a replication.*KilledWorker"):
            iocpsim.run(SWEEP, cluster=address, advice=False)
        assert len(list(private_cache.iterdir())) >= 2
        cluster.wait_for_workers(1, timeout=60)  # the one that died may still be restarting
        monkeypatch.setattr(workers, "_PATIENCE_SECONDS", 0.5)
        monkeypatch.setattr(workers, "_RESTART_SECONDS", 0.1)
        with pytest.raises(WorkerLost, match="no workers left"):
            iocpsim.run(
                LONG, cluster=address, advice=False, on_progress=lambda *_: cluster.scale(0)
            )


def test_an_unreachable_cluster_is_a_clear_error(tmp_path, capsys):
    with socket.socket() as unused:  # bound, so that nothing else can be listening there
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert main(["run", "fast-path", "--out", str(tmp_path), "--cluster", address]) == 2
    assert f"no Dask scheduler answers at {address}" in capsys.readouterr().err


def test_a_large_server_is_freed_before_the_next_replication():
    gc.collect()
    before = sys.getallocatedblocks()
    simulate("[cpu: 1ms]", "{phases: [burst: 10]}", threads=50_000, run__replications=3)
    assert sys.getallocatedblocks() - before < 5 * 50_000  # a thread takes over ten
