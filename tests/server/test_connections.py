"""Strands, copies of a pool and the port's lock, against queueing theory and hand calculation."""

import pytest
from helpers import exp, row, scenario, simulate, story
from pytest import approx

import iocpsim
from iocpsim import invariants
from iocpsim.experiment.dangers import foreseen
from iocpsim.experiment.findings.of_advice import Advice
from iocpsim.present.words.journey import Explainer

WORK = f"cpu: {exp('1ms')}"
STRAND = {"resources__strand": {"slots": 1, "per": "connection"}}
IN_A_STRAND = f"[{{hold: strand, waiting: async, steps: [{WORK}]}}]"
PRECISE = {"run__requests": 20_000, "run__replications": 4}


def test_each_strand_is_a_queue_of_its_own():
    got = row(IN_A_STRAND, "{rate: 2000/s, connections: 4}", threads=8, **STRAND, **PRECISE)
    assert (got.latency_mean_s, got["strand.use"]) == approx((2e-3, 0.5), rel=0.03)


@pytest.mark.parametrize("load", ["{clients: 4}", "{rate: 2000/s}"])
def test_a_strand_holds_nobody_up_if_no_two_requests_share_a_connection(load):
    assert row(IN_A_STRAND, load, **STRAND, run__requests=500)["strand.wait_mean_s"] == 0


def test_too_few_connections_are_an_overload():
    got = row(IN_A_STRAND, "{rate: 2100/s, connections: 2}", **STRAND, run__replications=2)
    assert (got.status, got.limited_by) == ("overloaded", "the resource strand")


def test_many_busy_strands_are_no_overload():
    load = "{rate: 180000/s, connections: 200}"
    handler = IN_A_STRAND.replace("cpu", "async")
    got = row(handler, load, **STRAND, run__replications=1, run__budget=50_000)
    assert got.status == "ok"


def test_a_request_waits_for_its_own_connection_alone():
    server = scenario(IN_A_STRAND, "{rate: 3000/s, connections: 4}", **STRAND)
    recording = iocpsim.trace(server, start="20ms", length="50ms")
    invariants.check(recording.trace)
    survey = recording.survey
    journey = survey.slowest("")
    assert "waiting for strand" in Explainer(survey).headline(journey)
    holders = survey.journeys.holders(survey.journeys.parts(journey)[0]).by_holder
    assert {job.connection for job, _ in holders} == {journey.job.connection}


@pytest.mark.parametrize(("load", "danger"), [("connections: 9", "deadlock"), ("timeout: 1s", "")])
def test_a_strand_can_deadlock_with_a_lock_only_if_it_is_shared(load, danger):
    def nested(outer, inner):
        return f"{{hold: {outer}, steps: [{{hold: {inner}, steps: [cpu: 1us]}}]}}"

    handler = f"[{nested('strand', 'lock')}, {nested('lock', 'strand')}]"
    server = scenario(handler, f"{{rate: 9/s, {load}}}", resources__lock=1, **STRAND)
    assert foreseen(server.points[0].model) == danger


@pytest.mark.parametrize(("threads", "copies", "mean"), [(1, 8, 2e-3), (8, 1, 1.015e-3)])
def test_a_port_for_each_core_against_one_for_all(threads, copies, mean):
    got = row(f"[{WORK}]", "{rate: 4000/s}", threads=threads, pool__copies=copies, **PRECISE)
    assert got.latency_mean_s == approx(mean, rel=0.03)


@pytest.mark.parametrize(
    ("load", "rate"), [("{clients: 3}", 3), ("{clients: 9}", 4), ("saturated", 4)]
)
def test_clients_are_dealt_to_the_copies_in_turn(load, rate):
    got = row("[cpu: 1ms]", load, threads=1, pool__copies=4, run__requests=400)
    assert got.throughput_per_s == approx(1000 * rate, rel=0.01)


def test_the_busiest_copy_sets_the_capacity():
    # One of the two copies has two of the three connections.
    load, options = "{rate: 1600/s, connections: 3}", {"pool__copies": 2, "run__replications": 1}
    got = row("[cpu: 1ms]", load, threads=1, cpus=2, **options)
    assert (got.status, got.limited_by) == ("overloaded", "the pool")


def test_a_retry_and_a_branch_keep_their_connection():
    handler = "[{parallel: [[{hold: strand, steps: [block: 5ms]}]], copies: 2}]"
    when = story(handler, "{arrivals: [0], timeout: 2ms, retries: 1}", **STRAND)
    assert when("free") == approx([5, 10, 15, 20])


def test_copies_share_one_set_of_columns():
    def columns(copies):
        return list(row("[cpu: 1ms]", "{arrivals: [0]}", pool__copies=copies).index)

    assert columns(64) == columns(1)


def test_size_gives_the_threads_of_each_copy():
    server = scenario("[block: 10ms]", "{clients: 40}", pool__copies=4)
    assert iocpsim.size(server, jobs=1).threads == 10


@pytest.mark.parametrize("policy", ["fixed", "dotnet", "per_request"])
def test_a_port_does_no_more_than_its_lock_allows(policy):
    pool = {"policy": policy, "threads": 16, "max_threads": 16}
    options = {"port__lock_time": "200ns", "run__requests": 2000, "run__budget": 10_000}
    got = row("[cpu: 0]", cpus=16, pool=pool, **options, run__replications=1)
    assert (got.throughput_per_s, got.limited_by) == (approx(2.5e6, rel=0.03), "the port's lock")


def test_more_threads_are_not_advised_for_a_port_that_its_lock_limits():
    """As for Asio's tiny tasks in the README of HSLL175848494/ThreadPool."""
    options = {"port__lock_time": "185ns", "goals__throughput": "4M/s", "advice": True}
    result = simulate("[cpu: 1us]", "{clients: 64}", threads=8, **options)
    kinds = [change.actions[0].kind for change in result.found(Advice).changes]
    assert result.summary.throughput_per_s[0] == approx(1 / 370e-9, rel=0.03)
    assert "copies" in kinds
    assert "threads" not in kinds
