"""Where a request's time went, and who held what it waited for. Times are worked by hand."""

import json

import pytest
from helpers import exp, scenario
from matplotlib.figure import Figure

import iocpsim
from iocpsim.kernel import ms
from iocpsim.present.words.journey import Explainer
from iocpsim.server import Server


def parts(recording, label):
    [journey] = [j for job, j in recording.survey.journeys.of.items() if job.label == label]
    return {part.title: part for part in Explainer(recording.survey).parts(journey)}


def times(recording, label):
    return {title: part.time / ms for title, part in parts(recording, label).items()}


def test_the_gate_and_those_who_filled_it():
    recording = iocpsim.trace("overshoot")
    assert times(recording, "3") == {"queued for a thread": 12, "computing": 1}
    queued = parts(recording, "3")["queued for a thread"]
    assert "the gate was shut at 1 active" in queued.why
    assert queued.who == "Held longest by request 2 on T2 (10 ms) and request 1 on T3 (4 ms)."


def test_a_lock_and_what_its_holder_was_doing():
    handler = "[{hold: lock, steps: [cpu: 1ms, block: 3ms]}]"
    recording = iocpsim.trace(scenario(handler, "{arrivals: [0, 0]}", extra="resources: {lock: 1}"))
    assert times(recording, "2") == {"waiting for lock": 4, "computing": 1, "blocked on I/O": 3}
    assert (
        "75% of their time blocked on I/O and 25% computing"
        in parts(recording, "2")["waiting for lock"].why
    )


def test_a_wait_for_branches_is_told_by_the_last_to_end():
    handler = "[cpu: 1ms, parallel: [[async: 2ms], [block: 5ms, cpu: 1ms]]]"
    recording = iocpsim.trace(scenario(handler, "{arrivals: [0]}"))
    assert times(recording, "1") == {"blocked on I/O": 5, "computing": 2}


def test_threads_that_work_for_clients_who_have_gone():
    load = "{arrivals: [0, 1ms], timeout: 6ms, retries: 0}"
    recording = iocpsim.trace(scenario("[block: 11ms]", load, threads=1))
    assert "50% was for clients that had gone" in parts(recording, "2")["queued for a thread"].why


def test_a_late_window_opens_with_the_io_and_slots_in_use():
    handler = "[{hold: db, waiting: async, steps: [async: 10ms]}]"
    late = iocpsim.trace(
        scenario(handler, "{arrivals: [0, 0, 0]}", extra="resources: {db: 2}"), start="4ms"
    )
    assert late.lanes.resources["db"][4 * ms] == 2
    assert times(late, "3") == {"before this window": 4, "waiting for db": 6, "in async I/O": 10}


@pytest.mark.parametrize(
    "name", ["fan-out", "two-pools", "child-tasks", "lock-convoy", "long-requests"]
)
def test_the_parts_add_up_to_the_latency(name):
    journeys = iocpsim.trace(name, start="30ms").survey.journeys
    assert len(journeys.of) > 20
    for journey in journeys.of.values():
        assert sum(part.time for part in journeys.parts(journey)) == journey.latency


def test_slowest_finds_the_longest_latency_of_the_first_replication(tmp_path):
    busy = scenario(f"[cpu: {exp('1ms')}]", "{rate: 1700/s, for: 5s}", cpus=2)
    server = Server(busy.points[0].model)
    server.run(60 * 10**9)
    recording = iocpsim.trace(busy, slowest=True)
    longest = max(server.ledger.latencies[""])
    assert f"took {longest / ms:.3g} ms" in recording.verdict[0]
    assert recording.lanes.end - recording.lanes.start < 1.2 * longest
    iocpsim.save(recording, tmp_path)
    events = json.loads((tmp_path / "trace.json").read_bytes())["traceEvents"]
    assert max(e["args"]["latency_ns"] for e in events if e.get("cat") == "request") == longest


def test_a_deadlock_is_marked_in_every_view(tmp_path):
    recording = iocpsim.trace(
        scenario("[sync_over_async: 1ms]", "{clients: 2}", threads=2), slowest=True
    )
    assert recording.verdict[0].startswith("This run deadlocks")
    assert "Deadlock" in list(recording.narration())[-1]
    assert iocpsim.plot.timeline(recording, Figure())[0].get_title("right").startswith("Deadlock")
    iocpsim.save(recording, tmp_path)
    assert b'"name": "deadlock"' in (tmp_path / "trace.json").read_bytes()


def test_against_can_choose_another_variant_and_refuses_no_change():
    one = iocpsim.load("two-pools", {"variant": "one pool"})
    both = iocpsim.trace(one, against={"variant": "two pools"})
    assert [len(side.lanes.ports) for side in (both, both.against)] == [1, 2]
    assert both.lanes.end == both.against.lanes.end
    with pytest.raises(iocpsim.InputError, match="has already"):
        iocpsim.trace("overshoot", against={"pool.threads": 3})
    with pytest.raises(iocpsim.InputError, match="leave out start"):
        iocpsim.trace("overshoot", slowest=True, start="1ms")


def test_a_late_window_knows_nested_holds_and_the_numbers_of_branches():
    nested = "[{hold: b, steps: [{hold: a, waiting: async, steps: [block: 10ms]}]}]"
    locks = scenario(nested, "{arrivals: [0, 0]}", extra="resources: {a: 1, b: 2}")
    assert times(iocpsim.trace(locks, start="1ms"), "2")["waiting for a"] == 9
    fan = scenario("[parallel: [[block: 1ms], [block: 9ms]]]", "{arrivals: [0]}")
    assert "finishes branch 1.2" in " ".join(iocpsim.trace(fan, start="2ms").narration())


def test_a_window_can_start_while_a_backlog_drains():
    burst = scenario("[block: 100ms]", "{phases: [burst: 50]}", threads=2)
    assert iocpsim.trace(burst, start="1s").lanes.queue[0][10**9] > 20


def test_slowest_says_when_the_server_is_overloaded():
    swamped = scenario("[cpu: 1ms]", "{rate: 2000/s}", cpus=1)
    assert iocpsim.trace(swamped, slowest=True).verdict[0].startswith("The server is overloaded")


def test_each_side_is_titled_with_the_value_that_it_has():
    dotnet = scenario("[cpu: 1ms]", "{arrivals: [0]}", pool__policy="dotnet")
    both = iocpsim.trace(dotnet, against={"pool.grow_delay": "1s", "handler.0.cpu": "2ms"})
    assert both.setting == "pool.grow_delay 500ms, handler.0.cpu 1ms"
    assert both.against.setting == "pool.grow_delay 1s, handler.0.cpu 2ms"


def test_against_a_run_that_is_over_by_then():
    burst = scenario("[block: 10ms]", "{phases: [burst: 10500]}", threads=1)
    both = iocpsim.trace(burst, slowest=True, against={"pool.threads": 1050})
    assert both.against.verdict == ["This run is over by then. Its slowest request took 100 ms."]


def test_a_request_that_outlasts_its_window_is_known_from_its_arrival():
    handler = "[block: 1ms, async: 2ms, block: 1ms]"
    burst = scenario(handler, "{phases: [burst: 10500]}", threads=1)
    recording = iocpsim.trace(burst, slowest=True)
    assert recording.lanes.start > 10_900 * ms
    [(_, path)] = recording._window.attempts
    assert [(leg.doing.state, leg.end / ms) for leg in path] == [
        *(("queue", 10_499), ("blocked", 10_500), ("io", 10_502)),
        *(("queue", 20_999), ("blocked", 21_000)),
    ]


def test_the_usual_window_is_where_a_long_backlog_begins():
    phases = "{rate: 500/s, for: 2s}, {rate: 3000/s, for: 5s}"
    recording = iocpsim.trace(scenario("[block: 1ms]", f"{{phases: [{phases}]}}", threads=1))
    assert 2 < recording.lanes.start / 1e9 < 4  # the backlog takes until 17 s to clear
    assert recording.verdict[0].startswith("The slowest that this window has room for")


def test_the_usual_window_is_of_a_replication_that_deadlocks():
    chancy = scenario(
        f"[sync_over_async: {exp('1ms')}]", "{rate: 50/s, for: 300ms}", threads=2, run__seed=4
    )
    statuses = list(iocpsim.run(chancy, advice=False, jobs=1).replications.status)
    assert statuses[0] == "ok"
    assert "deadlocked" in statuses
    assert iocpsim.trace(chancy).lanes.deadlock
