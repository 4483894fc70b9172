"""Several pools, and parallel branches."""

import pytest
from helpers import exp, row, said
from pytest import approx

import iocpsim
from iocpsim import theory
from iocpsim.experiment.findings.of_sweeps import PoolSizes


def server(pools, handler, load="{arrivals: [0]}", extra=""):
    machine = "machine: {cpus: 8, context_switch: 0}"
    return iocpsim.from_text(
        f"{machine}\npools: {pools}\nload: {load}\nhandler: {handler}\n{extra}"
    )


def run(*args, **options):
    return iocpsim.run(server(*args, **options), jobs=1, advice=False)


TWO = "{io: {threads: 2}, Logic: {threads: 4}}"
TANDEM = f"[cpu: {exp('500us')}, post: Logic, cpu: {exp('1ms')}]"


def test_two_pools_in_tandem():
    got = run(TWO, TANDEM, "{rate: 2500/s}").summary.iloc[0]
    exact = theory.mmc_mean(2, 2500, 500e-6) + theory.mmc_mean(4, 2500, 1e-3)
    assert got.latency_mean_s == approx(exact, rel=0.02)
    assert (got["io.active_mean"], got["Logic.active_mean"]) == approx((1.25, 2.5), rel=0.02)
    assert got.queue_mean == approx(got["io.queue_mean"] + got["Logic.queue_mean"])


@pytest.mark.parametrize("waiting", ["async", "block"])
def test_fork_and_join(waiting):
    branches = f"[[async: {exp('4ms')}], [async: {exp('6ms')}]]"
    got = row(f"[{{parallel: {branches}, waiting: {waiting}}}]", "{rate: 100/s}")
    assert got.latency_mean_s == approx(7.6e-3, rel=0.02)


def test_copies_share_the_cpus():
    got = row("[{parallel: [[cpu: 1ms]], copies: 6}]", "{arrivals: [0]}", cpus=2)
    assert got.latency_mean_s == approx(3e-3)


@pytest.mark.parametrize("load", ["{clients: 50}", "{rate: 5000/s}"])
def test_the_limit_names_its_pool(load):
    result = run(
        TWO, TANDEM, load, extra="sweep: {pools.io.threads: [1, 4]}\nrun: {requests: 3000}"
    )
    assert list(result.summary.limited_by) == ["the pool io", "the pool Logic"]


def test_a_sweep_and_a_search_of_each_pool():
    load, sweep = "{rate: 3500/s}", "sweep: {pools.Logic.threads: [2, 8]}"
    result = run(TWO, TANDEM, load, extra=f"{sweep}\nrun: {{requests: 3000}}")
    [sweep] = result.found(PoolSizes).sweeps
    assert (sweep.pool, sweep.enough.threads) == ("Logic", 8)
    found = iocpsim.size(result.scenario, jobs=1).to_dict()["answers"]
    assert [(answer["pool"], answer["threads"]) for answer in found] == [("io", 2), ("Logic", 4)]


ONE_EACH = "{a: {threads: 1}, b: {threads: 1}}"


def test_a_holder_that_needs_a_thread_of_a_stuck_pool_is_a_deadlock():
    # The first takes the lock to b and back. Meanwhile the second blocks a's only thread on it.
    handler = "[{hold: lock, steps: [post: b, cpu: 2ms, post: a, cpu: 1ms]}]"
    result = run(ONE_EACH, handler, "{arrivals: [0, 1ms]}", "resources: {lock: 1}")
    assert result.summary.deadlock_at_s[0] == 2e-3
    assert "1 thread waits for lock" in said(result).lower()


def test_a_pool_that_waits_for_a_busy_one_is_no_deadlock():
    handler = "[{hold: lock, steps: [post: b, cpu: 2ms]}]"
    result = run(ONE_EACH, handler, "{arrivals: [0, 1ms]}", "resources: {lock: 1}")
    assert (result.summary.status[0], result.summary.latency_max_s[0]) == ("ok", 3e-3)


def test_a_branch_that_wants_its_parents_lock_is_a_deadlock():
    handler = "[{hold: lock, steps: [parallel: [[{hold: lock, steps: [cpu: 1ms]}]]]}]"
    got = row(handler, "{arrivals: [0]}", resources__lock=1)
    assert "Whoever holds lock waits for a task" in got.detail


def test_a_trace_shows_each_pool(tmp_path):
    recording = iocpsim.trace(server(TWO, "[cpu: 1ms, post: Logic, cpu: 1ms]"))
    assert "posts request 1 to Logic" in " ".join(recording.narration())
    assert len(iocpsim.save(recording, tmp_path)) == 4
