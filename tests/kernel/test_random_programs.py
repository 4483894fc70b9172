"""Random kernel programs, full of zero times and ties, keep every invariant."""

from contextlib import suppress

import pytest
from bench import Bench, p
from hypothesis import given, settings
from hypothesis import strategies as st

from iocpsim import invariants
from iocpsim.kernel import (
    KernelError,
    Machine,
    Port,
    PortClosed,
    Trace,
    boosted,
    compute,
    sleep,
    wait,
)

times = st.sampled_from([0, 0, 1, 2, 3, 7, 20])
ports = st.integers(0, 1)
operations = st.one_of(
    st.tuples(st.sampled_from(["compute", "wait", "sleep", "event", "boosted"]), times),
    st.tuples(st.just("get"), ports, st.none() | times, st.none() | st.integers(1, 3)),
    st.tuples(st.just("get"), st.just(0), st.none(), st.none()),
    st.tuples(st.just("post"), ports),
    st.tuples(st.sampled_from(["suspend", "resume"]), st.integers(0, 5)),
)


def program(machine, threads, script, computed):
    for operation in script * 3:
        with suppress(PortClosed):
            match operation:
                case "compute", time:
                    yield compute(time)
                    computed.append(time)
                case "wait", time:
                    yield wait(time)
                case "sleep", time:
                    yield sleep(time)
                case "event", time:
                    yield machine.env.timeout(time)
                case "boosted", time:
                    yield boosted(wait(time), 2)
                case "get", port, timeout, batch:
                    yield machine.ports[port].get(timeout, batch)
                case "post", port:
                    machine.ports[port].post(object())
                case action, index:
                    with suppress(KernelError):  # itself, exited, or not suspended
                        getattr(threads[index % len(threads)], action)()


def feed(machine, arrivals, closes):
    for gap, port in arrivals:
        yield machine.env.timeout(gap)
        machine.ports[port].post(object())
    if closes:
        machine.ports[0].close()


@settings(max_examples=400)
@given(
    options=st.fixed_dictionaries(
        {
            "cpus": st.integers(1, 3),
            "quantum": st.sampled_from([1, 3, 1000]),
            "context_switch": st.integers(0, 2),
            "cache_refill": st.sampled_from([0, 3]),
            "timer_tick": st.sampled_from([0, 4]),
            "wake_boost": st.integers(0, 1),
        }
    ),
    limits=st.tuples(st.integers(0, 3), st.integers(0, 3)),
    order=st.sampled_from(["lifo", "fifo"]),
    scripts=st.lists(
        st.tuples(st.sampled_from([8, 8, 8, 7, 9]), st.lists(operations, max_size=6)),
        min_size=1,
        max_size=6,
    ),
    arrivals=st.lists(st.tuples(times, ports), max_size=20),
    closes=st.booleans(),
    traced_from=st.sampled_from([0, 0, 5]),
)
def test_invariants(options, limits, order, scripts, arrivals, closes, traced_from):
    machine = Machine(**options)
    for limit in limits:
        Port(machine, limit, order)
    threads, computed = [], []
    for priority, script in scripts:
        threads.append(
            machine.spawn(program(machine, threads, script, computed), priority=priority)
        )
    machine.env.process(feed(machine, arrivals, closes))
    machine.run(traced_from)
    trace = Trace(machine)
    machine.run()
    invariants.check(trace)
    if all(thread.state != "suspended" for thread in threads):
        usage = machine.usage()
        assert usage.busy_ns - usage.switch_ns - usage.refill_ns == sum(computed)


@pytest.mark.parametrize(
    ("kind", "change", "rule"),
    [
        ("release", {"thread": 1}, "released lifo"),
        ("take", {"detail": "another"}, "oldest first"),
        ("count", {"detail": 7}, "recount"),
        ("wake", {"kind": "note"}, "only a ready thread"),
        ("run", {"kind": "note"}, "no CPU idles"),
        ("run", {"detail": (1, 5, 0)}, "CPU time adds up"),
        ("port", {"detail": ("port", 2, "lifo")}, "never coexist"),
    ],
)
def test_the_checker_catches_a_forged_record(kind, change, rule):
    bench = Bench(cpus=2, limit=1, parked="ABC")
    bench.post(p(1, 2, 3, 2), p(2, 10), p(3, 1))
    bench.run()
    records = bench.trace.records
    found = [index for index, record in enumerate(records) if record.kind == kind]
    index = found[-1 if kind in ("count", "run") else 0]
    records[index] = records[index]._replace(**change)
    with pytest.raises(invariants.Violation, match=rule):
        invariants.check(bench.trace)


def test_the_checker_catches_a_wrong_counter():
    bench = Bench(cpus=1, parked="A")
    bench.post(p(1, 1), p(2, 1))
    bench.port._queue_ns += 1
    with pytest.raises(invariants.Violation, match="Little's law"):
        bench.run()
