"""Files as people save and type them, and what is said about bad ones."""

import codecs
import re

import jsonschema
import pytest
from helpers import scenario
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

import iocpsim
from iocpsim.scenario import ScenarioError, json_schema, trial

CLEAN = """\
name: 完成端口
machine:
  cpus: 8
port:
  wake_order: lifo
pool:
  threads: 2x
load: {rate: 2000/s}
handler:
  - cpu: 500us
  - block: {exponential: 500us}
  - cpu: 500us
"""


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        path = tmp_path / "my.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return iocpsim.load(path, **options)

    return load


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n"),
        *(CLEAN.replace("500us", t) for t in ("500 µs", "500μs", "5e-4s", ".5 MS", "500\xa0us")),
        *(CLEAN.replace("2000/s", r) for r in ("2k/s", "2 K / s", "120k/min", "2/ms")),
        *(CLEAN.replace("2x", n) for n in ("2X", "2×", "16", "'16'", "016")),
        CLEAN.replace("lifo", "LIFO"),
        CLEAN.replace("machine", "Machine").replace("cpus", "CPUs").replace("- cpu", "- CPU"),
        CLEAN.replace("- cpu: 500us", "- &work {cpu: 500us}", 1).replace("- cpu: 500us", "- *work"),
        CLEAN.replace("  cpus: 8", "  <<: {cpus: 2, quantum: server}\n  cpus: 8"),
        CLEAN.replace("500us", "$Half") + "params: {Half: 0.5ms}\nrun:\nsweep:\nresources:\n",
    ],
    ids=lambda _: "",
)
def test_the_same_as_a_clean_file(load, content):
    got = load(content)
    assert got.name == "完成端口"
    assert got.points[0].model == load(CLEAN).points[0].model


def test_what_the_clean_file_means(load):
    model = load(CLEAN).points[0].model
    assert (model.front.threads, model.front.port.concurrency, model.load.rate) == (16, 8, 2000)
    assert model.kinds[""].steps[1].time.mean == 500_000
    assert (model.machine.quantum, model.machine.context_switch) == (187_500_000, 3000)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("threads", "thraeds", ":7: pool.thraeds: is an unknown key; did you mean `threads`?"),
        ("pool:\n  threads", "threads", ":6: threads: is an unknown key; it belongs under `pool`"),
        ("threads", "min_threads", "`threads` is the minimum"),
        ("cpu: 500us", "cpu:500us", "needs a space after its colon"),
        ("2x", "[4, 8]", "list them under `sweep`"),
        ("- block", "- blok", ":11: handler.1.blok: is an unknown key; did you mean `block`?"),
        ("exponential", "exponental", "did you mean `exponential`?"),
        (
            "  cpus: 8",
            "  cpus: 8\n  CPUS: 4",
            ":4: machine.cpus: is a duplicate of the key on line 3",
        ),
        ("  cpus", "\tcpus", ":3: has a tab"),
        ("  cpus: 8", "  quantum: client", ":2: machine.cpus: is required"),
        ("cpus: 8", "cpus: true", ":3: machine.cpus: true is not a whole number"),
        ("cpus: 8", "cpus: 2.5", "'2.5' is not a whole number"),
        ("cpus: 8", "cpus: 1.000", "'1.000' is ambiguous"),
        ("cpus: 8", "cpus: 5000", "5000 is outside the limits of 1 to 4,096"),
        ("2x", "1000000", ":7: pool.threads: 1000000 is outside the limits of 1 to 100,000"),
        ("lifo", "lilo", ":5: port.wake_order: 'lilo' is not known; did you mean `lifo`?"),
        ("cpu: 500us", "cpu: 500", ":10: handler.0.cpu: 500 has no unit; write 500us"),
        ("cpu: 500us", "cpu: 1,500us", ":10: handler.0.cpu: '1,500us' is ambiguous"),
        ("l: 500us", "l: 1,500us", ":11: handler.1.block: '1,500us' is ambiguous"),
        ("2000/s", "2,000/s", ":8: load: '2,000/s' is ambiguous"),
        ("cpu: 500us", "cpu: -5ms", "'-5ms' is negative"),
        ("cpu: 500us", "cpu: .nan", "'.nan' is not a time"),
        ("cpu: 500us", "cpu: 5 parsecs", "unknown unit; use ns, us, ms, s or min"),
        ("cpu: 500us", "cpu: {uniform: [1ms, 2ms, 3ms]}", "has 3 entries; the limit is 2"),
        ("cpu: 500us", "cpu: 1e99s", "outside the limits"),
        ("cpu: 500us", "cpu:", ":10: handler.0: needs exactly one of `cpu`"),
        ("cpu: 500us", "cpu: $wiat", ":10: handler.0.cpu: '$wiat' is not under `params`"),
        ("cpu: 500us", "cpu: {uniform: [2ms, 1ms]}", "handler.0.cpu.uniform: is the wrong way"),
        (
            "cpu: 500us",
            "cpu: {lognormal: {p50: 2ms, p99: 1ms}}",
            "lognormal.p99: must be at least p50",
        ),
        ("- cpu: 500us", "- {hold: db, steps: [cpu: 1ms]}", "'db' is not under `resources`"),
        ("2000/s", "2000", ":8: load.rate: 2000 has no unit"),
        ("2000/s", "2000/s, clients: 3", "found `rate` and `clients`"),
        ("2000/s", "2000/s, think: 1s", "`think` does not go with `rate`"),
        ("2000/s", "2M/s, for: 60s", "sends about 120,000,000 requests; the limit is"),
        ("{rate: 2000/s}", "saturatd", "did you mean `saturated`?"),
        ("name: 完成端口", "name: a: b", ":1: has a misplaced colon"),
        ("name: 完成端口", "sweep: {pool.threads: 4}", ":1: sweep.pool.threads: 4 is not a list"),
        ("name: 完成端口", "sweep: {pool.thread: [4]}", ":1: pool.thread: is an unknown key"),
        ("name: 完成端口", "sweep: {handler.7.cpu: [1ms]}", "expected 0 to 2"),
        ("name: 完成端口", "sweep: {params.x: [1]}", "is never used as $x"),
    ],
)
def test_a_mistake_is_named(load, old, new, message):
    with pytest.raises(ScenarioError) as error:
        load(CLEAN.replace(old, new, 1))
    assert message in str(error.value)
    assert "my.yaml:" in str(error.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("# nothing\n", "is empty"),
        ("- 1", "a scenario needs `machine`"),
        ("cpu: 5µs".encode("cp1252"), "save the file as UTF-8"),
        ("a: " + "[" * 5000, "nested deeper than the limit"),
        ("a: &a [*a]", "nested deeper than the limit"),
        ("a: &a {<<: [*a, *a]}", "cannot merge"),
        ("#" * 2**20 + "\n", "larger than the limit of 1 MiB"),
        (
            "a0: &a0 1\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
            "aliases included",
        ),
        (
            CLEAN
            + "sweep:\n"
            + "".join(
                f"  {k}: {list(range(1, 31))}\n"
                for k in ("machine.cpus", "pool.threads", "run.seed")
            ),
            "has 27,000 points; the limit is 10,000",
        ),
    ],
    ids=lambda _: "",
)
def test_a_file_is_refused(load, content, message):
    with pytest.raises(ScenarioError, match=message):
        load(content)


@pytest.mark.parametrize(
    ("handler", "load"),
    [
        ("[cpu: 0]", "saturated"),
        ("[async: 1ms, cpu: 1ms]", "saturated"),
        ("[block: 0]", "{clients: 2}"),
    ],
)
def test_a_closed_loop_that_takes_no_time_is_refused(handler, load):
    with pytest.raises(ScenarioError, match="closed loop"):
        scenario(handler, load)


def test_a_saturated_load_that_would_pile_up_at_a_resource_is_refused():
    with pytest.raises(ScenarioError, match="without bound"):
        scenario("[cpu: 1us, {hold: db, waiting: async, steps: [async: 1ms]}]", resources__db=1)


def test_all_errors_come_at_once_with_the_line_of_the_sweep_value(load):
    text = CLEAN.replace("lifo", "7").replace("l: 500us", "l: $wait")
    with pytest.raises(ScenarioError) as error:
        load(text + "sweep:\n  params.wait:\n    - 1ms\n    - 7\n  pool.threads: [4, 0]\n")
    found = [(problem.place.line, problem.key[-1]) for problem in error.value.problems]
    assert found == [(5, "wake_order"), (16, "exponential"), (17, "threads")]


def test_sweeps_vary_the_last_key_fastest_and_resolve_their_values():
    sweep = "sweep: {machine.cpus: [2, 4], port.concurrency: [0, unlimited],"
    sweep += " pool.threads: [1.5x], handler.0.cpu: [2ms]}"
    values = [tuple(point.values.values()) for point in scenario("[cpu: 1ms]", extra=sweep).points]
    assert values == [
        (2, 2, 3, 0.002),
        (2, "unlimited", 3, 0.002),
        (4, 4, 6, 0.002),
        (4, "unlimited", 6, 0.002),
    ]


def test_variants_merge_sections_and_set_wins_over_them():
    variants = "variants: {plain: , .NET 8: {pool: {policy: dotnet}, machine.cpus: 2}}"
    both = scenario("[cpu: 1ms]", threads="3x", extra=variants)
    assert [(p.model.front.threads, p.model.front.policy.name) for p in both.points] == [
        (24, "fixed"),
        (6, "dotnet"),
    ]
    [point] = both.set({"variant": ".NET 8", "machine.cpus": 5}).points
    assert (point.model.front.threads, point.model.front.policy.name) == (15, "dotnet")


def test_set_reaches_into_the_handlers_of_variants():
    changed = iocpsim.load("blocking-vs-async", {"handler.0.cpu": "7us", "pool.threads": 3})
    assert [p.model.kinds[""].steps[0].time.time for p in changed.points] == [7000, 7000]


def test_the_schema_rejects_what_the_loader_does():
    for old, new in [("threads", "thraeds"), ("load: {rate: 2000/s}", ""), ("- block", "- blok")]:
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(YAML(typ="safe").load(CLEAN.replace(old, new)), json_schema())


KEYS = """name params params.a machine machine.cpus machine.quantum port port.concurrency pool
pool.policy pool.max_threads resources resources.a load load.rate load.phases load.arrivals
load.think handler handler.0 handler.0.cpu handler.0.steps handler.a run run.seed sweep sweep.load
variants variants.a variant pools pools.a admission load.retries load.timeout handler.0.parallel"""
INNER_KEYS = "cpu steps hold rate for at burst a uniform policy pool handler params post clients"
junk = st.recursive(
    st.sampled_from(
        [None, True, 0, 1, -1, 10**30, "", "1ms", "2x", "$a", "5/s", "dotnet", "saturated", "é"]
    ),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(INNER_KEYS.split()), inner, max_size=2)
    ),
    max_leaves=4,
)


@settings(max_examples=500)
@given(st.dictionaries(st.sampled_from(KEYS.split()), junk, min_size=1, max_size=3))
def test_junk_is_accepted_whole_or_refused_with_a_message(changes):
    try:
        accepted = iocpsim.from_text(CLEAN, changes)
    except ScenarioError as error:
        assert all(problem.message for problem in error.problems)
    else:
        assert iocpsim.from_text(accepted.to_yaml()).points == accepted.points


def test_a_trial_is_checked_like_any_point():
    extra = "params: {traffic: {clients: 4, think: 1ms}, work: 1ms}"
    [point] = scenario("[cpu: $work]", "$traffic", extra=extra).points
    changed = trial(point.model, {"machine.cpus": 32, "load.clients": 9, "params.work": "2ms"})
    assert (changed.front.threads, changed.front.port.concurrency) == (64, 32)
    assert (changed.load.clients, changed.load.think.time) == (9, 1_000_000)
    assert changed.kinds[""].steps[0].time.time == 2_000_000
    with pytest.raises(ScenarioError, match="outside the limits"):
        trial(changed, {"pool.threads": 0})


def test_a_misspelt_key_is_reported_on_its_own_line_not_its_params(load):
    with pytest.raises(ScenarioError, match=r":7: pool\.thraeds"):
        load(CLEAN.replace("threads: 2x", "thraeds: $n") + "params: {n: 4}\n")


PHASES = "{phases: [{rate: 1/s, for: 1s, params: {%s}}]}"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("- cpu: 500us", "- post: logic", "'logic' is not under `pools`"),
        ("name: 完成端口", "pools: {io: {}}", "pool: does not go with `pools`"),
        ("2000/s", "2000/s, retries: 2", ":8: load.retries: needs `timeout`"),
        ("2000/s", "2000/s, timeout: 1s, backoff: 1s", "load.backoff: needs `retries`"),
        (
            "cpu: 500us",
            "{parallel: [[cpu: 1ms]], copies: 1001}",
            "outside the limits of 1 to 1,000",
        ),
        (
            "cpu: 500us",
            "{parallel: [[{parallel: [[cpu: 1ms]], copies: 40}]], copies: 40}",
            "1,640 branches",
        ),
        ("2000/s", "2000/s, timeout: 1s, retries: 1, retry_budget: 10", "write a share as 10%"),
        (
            "port:\n  wake_order: lifo\npool:\n  threads: 2x",
            "pools: {io: , wrok: }",
            "gets no work",
        ),
        ("cpu: 500us", "parallel: [cpu: 1ms]", "is not a list"),
        ("cpu: 500us", "{cpu: 1ms, copies: 2}", "`copies` does not go with `cpu`"),
        (
            "{rate: 2000/s}",
            "{phases: [{rate: 1/s, for: 1s}, {ramp_to: 9, for: 1s}]}",
            "mixes rates and clients",
        ),
        ("{rate: 2000/s}", PHASES % "sql: 1ms", "params.sql: is never used as $sql"),
        (
            "2x\nload: {rate: 2000/s}",
            "$n\nparams: {n: 2}\nload: " + PHASES % "n: 3",
            "can change only the times",
        ),
        (
            "{rate: 2000/s}\nhandler:",
            PHASES % "t: 7" + "\nparams: {t: 1ms}\nhandler:\n  - cpu: $t",
            ":8: handler.0.cpu: 7 has no unit",
        ),
        ("{rate: 2000/s}", "{clients: 9}\nadmission: {max_queue: 1}", "needs `think`"),
        ("{rate: 2000/s}", "saturated\nadmission: {max_queue: 1}", "no arrivals to turn away"),
    ],
)
def test_a_mistake_in_an_incident_is_named(load, old, new, message):
    with pytest.raises(ScenarioError) as error:
        load(CLEAN.replace(old, new, 1))
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cpu: 500us", "{chance: 15, steps: [cpu: 1ms]}", "write a share as 15%"),
        ("cpu: 500us", "{chance: 15%}", "`chance` needs `steps`"),
        ("cpu: 500us", "{block: 1ms, timer: true}", "it goes with `async` or `sync_over_async`"),
        ("cpu: 500us", "{async: 1ms, timeout: 0}", "timeout: 0 is no time at all"),
        ("cpus: 8", "cpus: 8\n  pauses: {every: 1s, for: 2s}", "must be shorter than `every`"),
        ("cpus: 8", "cpus: 8\n  pauses: {every: 2ns, for: 1ns}", "times for each request"),
        ("cpus: 8", "cpus: 8\n  quota: 150%", "give a number of CPUs, such as 1.5"),
        ("threads: 2x", "threads: 1000\n  copies: 200", "makes 200,000 threads in all"),
        ("handler:", "resources: {a: {slots: 1, per: conection}}\nhandler:", "mean `connection`?"),
        (
            "handler:",
            "background: {every: 1s, steps: [cpu: 1s]}\nhandler:",
            "needs a name for each",
        ),
    ],
)
def test_a_mistake_in_a_chance_a_timeout_or_an_interruption(old, new, message):
    with pytest.raises(ScenarioError, match=rf":\d+: .*{re.escape(message)}"):
        iocpsim.from_text(CLEAN.replace(old, new, 1))
