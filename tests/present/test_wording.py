"""The words for findings, checked once. Other tests assert on the findings themselves."""

import shlex
from dataclasses import replace

import pytest
from helpers import simulate

import iocpsim
from iocpsim.experiment.findings import parts
from iocpsim.experiment.findings.of_advice import (
    Action,
    Advice,
    Change,
    Headroom,
    Spent,
    StepName,
    TimeSpent,
)
from iocpsim.experiment.findings.of_points import DeadlockRisk, Standing, TooClose
from iocpsim.experiment.findings.parts import Goal, GoalResult, Interval, Level, Load, Row
from iocpsim.present.words import actions
from iocpsim.present.words.verdict import TEMPLATES, verdict
from iocpsim.scenario.read.overrides import parse_assignments

P99, MEAN = "latency_p99_s", "latency_mean_s"
ROW = Row(
    (), "ok", Load(rate=600), frozendict({MEAN: 0.007, P99: 0.05}), "the CPUs", 4, 2, "missed"
)
MISSED = Standing(ROW, (GoalResult(Goal(P99, 0.03), "missed", Interval(0.05, 0.047, 0.053)),), ())
FASTER = Action("step", "step", 1, 2, steps=(StepName("miss", "2", "async", 0.016),))
MINIMUM = Action("threads", "threads", 4, 48, ("",), "dotnet")


def change(action, after, meets, keys):
    interval = Interval(after, after - 0.002, after + 0.002)
    return Change((action,), frozendict(keys), interval, meets, frozendict(), False, False, meets)


ADVICE = Advice(
    P99,
    0.05,
    frozendict({P99: 0.05}),
    is_sound=False,
    changes=(
        change(FASTER, 0.027, True, {"handler.miss.steps.1.async": {"exponential": "8ms"}}),
        change(MINIMUM, 0.047, False, {"pool.threads": 48}),
    ),
    no_help=((Action("cpus", "cpus", 2, 4),),),
)


def test_a_missed_goal():
    spent = TimeSpent(0.01, "", (Spent("io", "", 0.9),), None, None, False, 0.6, ("miss", 0.96))
    assert verdict([TooClose(((),), 20), MISSED, spent, ADVICE]) == [
        "The goal is missed: p99 is 50 ms, and should be at most 30 ms. "
        "The server keeps up with 600/s. Mean latency is 7 ms.",
        "The slowest 1% of requests spend 90% of their time awaiting I/O. "
        'Of them, 96% are "miss" requests.',
        'Make step 2 of "miss" (async, 16 ms) twice as fast. That cuts p99 from 50 ms to 27 ms, '
        "which meets the goal. "
        "Changing only settings, such as the pool's size, was not enough.",
        "These changes help. We simulated each one. "
        "Brackets give a result's likely range, with 95% confidence.",
        "Change                                                       p99\n"
        "No change                                                    50 ms\n"
        '1. Make step 2 of "miss" (async, 16 ms) twice as fast        27 ms (25 to 29 ms)   '
        "meets the goal\n"
        "2. Raise the minimum size of the pool from 4 to 48 threads   47 ms (45 to 49 ms)",
        "For a full report on one of them, add its options to iocpsim run. "
        "The options count steps from 0, so they write step 2 as 1.",
        '1. --set "handler.miss.steps.1.async={exponential: 8ms}"\n'
        "2. --set pool.threads=48\n"
        "   In your code: ThreadPool.SetMinThreads(48, 48)",
        "We also tried more CPUs, with no clear gain.",
        "To settle it, add --set run.replications=20.",
    ]


def test_a_sound_server_with_a_risk():
    room = Headroom(1.35, Load(rate=810), (Goal(P99, 0.06),), True, True)
    sound = replace(ADVICE, is_sound=True, changes=(), no_help=(), headroom=room)
    risk = DeadlockRisk((Level("pool.threads", "49"),), "", 49, clients=(48, 49))
    assert verdict([risk, sound]) == [
        "Nothing needs to change. "
        "The server can take about 35% more load (810/s), and still meet the goal.",
        "With 49 threads, the pool copes with this load's 48 clients, "
        "but 49 clients would deadlock it. "
        "Its threads wait for work that needs a thread of the same pool.",
    ]


def test_every_finding_has_a_template():
    def leaves(of):
        return [*leaves(each) for each in of.__subclasses__()] or [of]

    assert set(leaves(parts.Finding)) == TEMPLATES.keys()


def test_what_is_printed_to_type_means_what_was_simulated():
    keys = {"variant": "as it is", "handler.1": {"async": "$sql"}, "load.retry_budget": "10%"}
    typed = actions.options(keys)
    assert "'handler.1={async: $sql}'" in typed  # in double quotes, a shell would expand it
    assert parse_assignments(shlex.split(typed)[1::2]) == keys


def test_a_mistyped_key_in_python_is_not_blamed_on_an_option():
    with pytest.raises(iocpsim.InputError, match=r"^set: pool.thread: is an unknown key"):
        iocpsim.load("overshoot", {"pool.thread": 4})


def test_a_report_has_at_most_four_charts_unless_all_are_asked_for(tmp_path):
    sweep = "sweep: {pool.threads: [2, 2x], port.concurrency: [0, 2]}\ngoals: {mean: 6ms}"
    result = simulate("[block: 5ms]", "{clients: 40}", extra=sweep, advice=True, run__requests=500)
    charts = {path.stem for path in iocpsim.save(result, tmp_path) if path.suffix == ".png"}
    assert charts == {"advice", "goals", "throughput", "overhead"}
    assert result._repr_html_().count("<img") == 4
    with pytest.raises(iocpsim.InputError, match="neither main nor all"):
        iocpsim.save(result, tmp_path, charts="every")
