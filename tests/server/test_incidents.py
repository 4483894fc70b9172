"""Phases, retries and admission, against hand calculation."""

import math

import pytest
from helpers import exp, row, scenario, simulate
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import iocpsim
from iocpsim import invariants
from iocpsim.experiment.findings.of_points import Standing
from iocpsim.experiment.findings.of_sweeps import PoolSizes
from iocpsim.kernel import ms, us
from iocpsim.server import Deadlock, Server
from iocpsim.server.task import Request

ONE = {"cpus": 1, "threads": 1, "run__replications": 1}


def records(kind, *args, length="100s", **changes):
    recording = iocpsim.trace(scenario(*args, **changes), length=length)
    invariants.check(recording.trace)
    assert all(line.endswith(".") for line in recording.narration())
    return [record for record in recording.trace.records if record.kind == kind]


def times_of(kind, *args, **changes):
    return [record.time / ms for record in records(kind, *args, **changes)]


@pytest.mark.parametrize("step", ["cpu", "block", "async"])
def test_a_step_takes_the_params_of_the_phase_that_it_starts_in(step):
    slow = "{rate: 0, for: 20ms, params: {t: 20ms}}"
    load = f"{{phases: [burst: 1, {{rate: 0, for: 5ms}}, {slow}, {{rate: 0, for: 1s}}]}}"
    handler = f"[{step}: $t, {step}: $t, {step}: $t, {step}: $t]"
    assert times_of("finish", handler, load, params__t="3ms") == [3 + 3 + 20 + 3]


def test_even_spacing():
    load = "{phases: [{rate: 100/s, for: 30ms}, {rate: 1000/s, for: 2ms}], spacing: even}"
    assert times_of("post", "[cpu: 1us]", load) == [0, 10, 20, 30, 31]
    got = row("[cpu: 9ms]", "{rate: 100/s, spacing: even}", **ONE)
    assert (got.latency_max_s, got.queue_mean) == (9e-3, 0)


def test_clients_step_and_ramp():
    load = "{phases: [{clients: 10, for: 1s}, {ramp_to: 50, for: 2s}, {clients: 5, for: 1s}]}"
    course = simulate("[async: 10ms]", load, run__replications=1).points[0].course
    for second, clients in [(0, 10), (1, 20), (2, 40), (3, 5)]:
        during = course["time_s"].astype(int) == second
        assert course["sent_per_s"][during].mean() == approx(100 * clients, rel=0.03)


def test_a_client_backs_off_and_the_server_finishes_what_it_abandoned():
    story = "[async: 50ms]", "{arrivals: [0], timeout: 10ms, retries: 2, backoff: 5ms}"
    assert times_of("finish", *story) == approx([50, 65, 85], abs=1e-5)
    got = row(*story)
    assert (got.failed_share, got.attempts_per_request, got.wasted_share) == (1, 3, 1)


def test_an_answer_at_the_timeout_is_in_time():
    assert row("[async: 10ms]", "{arrivals: [0], timeout: 10ms, retries: 2}").failed_share == 0


def test_a_client_that_gives_up_goes_on_to_its_next_request():
    got = row("[async: 1s]", "{clients: 1, for: 95ms, timeout: 10ms, retries: 0}")
    assert got.timeouts == 10


def test_a_retry_budget():
    load = "{rate: 100/s, for: 10s, spacing: even, timeout: 1ms, retries: 3, retry_budget: 10%}"
    assert row("[async: 5ms]", load).attempts_per_request == approx(1.1)


def test_first_attempts_are_the_same_with_retries_and_without():
    def waits(retries):
        load = f"{{rate: 100/s, for: 1s, timeout: 5ms, retries: {retries}}}"
        started = records("io_start", f"[async: {exp('5ms')}]", load)
        return {record.detail[0].number: record.detail[1] for record in reversed(started)}

    assert waits(0) == waits(3)


@pytest.mark.parametrize(
    ("limit", "rejected"),
    [({"max_queue": 2}, [0, 0]), ({"max_in_flight": 4}, [0]), ({"max_wait": "15ms"}, [20, 20, 20])],
)
def test_each_admission_limit(limit, rejected):
    story = "[cpu: 10ms]", "{phases: [burst: 5]}"
    assert times_of("reject", *story, admission=limit, **ONE) == rejected
    assert row(*story, admission=limit, **ONE).failed_share == len(rejected) / 5


def test_mmck():
    result = simulate(
        f"[cpu: {exp('1ms')}]",
        "{rate: 4000/s}",
        threads=3,
        admission__max_in_flight=7,
        run__requests=20_000,
    )
    assert result.summary.status[0] == "ok"
    assert result.summary.rejected_share[0] == approx(0.2910, rel=0.02)
    assert "of requests fail" in result.verdict[0]


def outage(giving_up, **changes):
    """One thread can serve 100/s, and 60/s arrive. For 10 s it serves only 10/s."""
    phases = "[{rate: 60/s, for: 10s, params: {t: 100ms}}, {rate: 60/s, for: 30s}]"
    load = f"{{phases: {phases}, spacing: even, timeout: 1s, {giving_up}}}"
    return simulate("[block: $t]", load, params__t="10ms", **ONE, **changes)


def test_a_server_stays_down_with_retries_and_recovers_without():
    # Each attempt times out, so 180/s arrive.
    down = outage("retries: 2")
    assert (down.summary.status[0], math.isnan(down.summary.recovered_after_s[0])) == (
        "overloaded",
        True,
    )
    storm = down.found(Standing).storm
    assert (storm.first_attempts, storm.attempts) == approx((60, 180), rel=0.01)
    # The backlog is (60 - 10) x 10 = 500, and falls by 40 a second.
    assert outage("retries: 0").summary.recovered_after_s[0] == approx(12.5, rel=0.01)
    # Five queued take 50 ms, within one sample of a third of a second.
    assert outage("retries: 2", admission__max_queue=5).summary.recovered_after_s[0] < 0.34


def test_a_steady_storm_is_not_judged_by_a_probe_without_retries():
    # At 90% load the queue soon reaches the timeout, and then three times the load arrives.
    def steady(retries):
        load = f"{{rate: 900/s, timeout: 20ms, retries: {retries}}}"
        return simulate(f"[cpu: {exp('1ms')}]", load, cpus=1, run__budget=100_000)

    storm = steady(2)
    assert (storm.summary.status[0], storm.summary.goodput_per_s[0]) == ("overloaded", 0)
    assert storm.found(Standing).storm.wasted == 1
    assert steady(0).summary.status[0] == "ok"


def test_turning_requests_away_is_no_way_to_be_quick():
    # 10 erlangs on N threads, and a queue of one: Erlang B says that 1% takes about 17.
    shedding = scenario(f"[block: {exp('10ms')}]", "{rate: 1000/s}", admission__max_queue=1)
    assert iocpsim.size(shedding, "1s", jobs=1).threads in (17, 18)
    swept = iocpsim.run(shedding.set({"sweep.pool.threads": [4, 32]}), jobs=1, advice=False)
    assert swept.found(PoolSizes).sweeps[0].enough.threads == 32


times = st.sampled_from(["0", "1us", "5us", exp("3us")])
leaves = st.one_of(
    st.builds(
        "{{{}: {}}}".format, st.sampled_from(["cpu", "block", "async", "sync_over_async"]), times
    ),
    st.sampled_from(["{post: a}", "{post: b}"]),
)
waiting = st.sampled_from(["block", "async"])
handlers = st.recursive(
    st.lists(leaves, min_size=1, max_size=2).map(", ".join),
    lambda inner: st.one_of(
        st.builds("{}, {{hold: A, waiting: {}, steps: [{}]}}".format, leaves, waiting, inner),
        st.builds(
            "{{parallel: [[{}], [{}]], waiting: {}}}, {}".format, inner, leaves, waiting, leaves
        ),
    ),
    max_leaves=3,
)
pools = st.sampled_from(
    [
        "{threads: 1}",
        "{threads: 3, port: {concurrency: 1}}",
        "{threads: 1, max_threads: 4}",
        "{policy: per_request}",
        "{policy: dotnet, max_threads: 6, grow_delay: 5us}",
    ]
)


@settings(max_examples=250)
@given(
    handler=handlers,
    first=pools,
    second=pools,
    load=st.sampled_from(
        ["rate: 400k/s, for: 40us", "clients: 4, think: 1us, for: 40us", "phases: [burst: 9]"]
    ),
    retries=st.sampled_from(
        [
            "",
            "timeout: 6us, retries: 2",
            "timeout: 3us, retries: 1, backoff: 2us, retry_budget: 50%",
        ]
    ),
    admission=st.sampled_from(["", "max_queue: 1", "max_in_flight: 3", "max_wait: 2us"]),
)
def test_every_attempt_is_finished_rejected_or_in_flight(
    handler, first, second, load, retries, admission
):
    text = (
        "machine: {cpus: 2, context_switch: 1us, timer_tick: 0}\nresources: {A: 1}\n"
        f"pools: {{a: {first}, b: {second}}}\nload: {{{load}, {retries}}}\n"
        f"admission: {{{admission}}}\nhandler: [{handler}, post: b]"
    )
    random = iocpsim.from_text(text)
    recording = iocpsim.trace(random, length="30us")
    invariants.check(recording.trace)
    assert all(line.endswith(".") for line in recording.narration())

    server = Server(random.points[0].model, traced=True)
    try:
        server.run(20 * us)
        seen = [
            (r.kind, r.detail[0] if type(r.detail) is tuple else r.detail)
            for r in server.trace.records
        ]
        attempts = {task for _, task in seen if isinstance(task, Request)}
        ended = [task for kind, task in seen if kind in ("finish", "reject")]
        assert len(attempts) == server.attempts == len(set(ended)) + server.in_flight
        assert len(ended) == server.finished + server.ledger.rejected
        server.run(10**10, server.is_done)
    except Deadlock:
        return
    # So the watchdog has missed no deadlock, either.
    assert server.attempts == server.finished + server.ledger.rejected
    if server.retrier:
        assert server.retrier.answered + server.retrier.failed == server.clients.sent


def test_clients_that_give_up_can_overload_a_server_too():
    # 50 clients each send again every 20 ms, which is 2,500/s for a CPU that can do 1,000/s.
    got = row("[cpu: 1ms]", "{clients: 50, timeout: 20ms, retries: 0}", cpus=1)
    assert (got.status, got.goodput_per_s) == ("overloaded", 0)


def test_a_timeout_is_charted_when_its_client_gives_up():
    course = simulate("[block: 10s]", "{arrivals: [0], timeout: 1s, retries: 0}").over_time
    assert list(course.time_s[course.timeouts_per_s > 0]) == [approx(1, abs=0.1)]
