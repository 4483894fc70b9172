"""Each claim of the lesson, against its data and against theory; and its page, in a browser."""

import re
from functools import cache

import pytest
from playwright.sync_api import expect

from iocpsim.experiment.execute.runner import running
from iocpsim.experiment.exploring import stops
from iocpsim.kernel import ms
from iocpsim.present.explorer.exhibit import Exhibit
from iocpsim.present.explorer.page import the_lesson
from iocpsim.scenario.read.loader import lesson
from iocpsim.theory import finite_source_use

THROUGHPUT, CPU, MEAN = "throughput_per_s", "cpu_busy", "latency_mean_s"
EACH, POOL = "a thread for each request", "a pool of 16 on a port"


@pytest.fixture(autouse=True)
def shared(manuals_cache):
    """So that each process of the tests does not simulate it all again."""


@cache
def exhibit(name):
    [scenario] = [each for each in lesson() if each.stem == name]
    with running(1, True, None, None) as runner:
        return Exhibit(scenario, *stops([scenario], runner))


@cache
def page_text():
    return the_lesson({each.stem: exhibit(each.stem) for each in lesson()}).html


def figure(name, column, *labels):
    return exhibit(name).at(*labels)[column].mean


def events(name, label, kind):
    """The time in ms, the thread and any request of each record of that kind."""
    [stop] = [each for each in exhibit(name).stops if each.point is exhibit(name).at(label)]
    records = [record for step in stop.excerpt.steps[1:] for record in step if record.kind == kind]
    names = {thread.number: thread.name for thread in stop.excerpt.lanes.threads}
    tasks = (x.detail[0] if isinstance(x.detail, tuple) else x.detail for x in records)
    return [
        (record.time / ms, names.get(record.thread), getattr(task, "number", task))
        for record, task in zip(records, tasks, strict=True)
    ]


def test_a_thread_for_each_request_loses_throughput_to_the_cache_and_a_pool_does_not():
    assert figure("threads", CPU, EACH, 16) > 0.99
    few, many = (figure("threads", THROUGHPUT, EACH, n) for n in (16, 1024))
    assert many < 0.8 * few < few < figure("threads", THROUGHPUT, POOL, 1024)
    overhead = figure("threads", "switch_overhead", EACH, 1024)
    assert figure("threads", "cache_overhead", EACH, 1024) > overhead / 2
    assert figure("threads", "queue_mean", POOL, 1024) > 1000


def test_the_oldest_packet_goes_first_with_no_switch():
    assert events("queue", 2, "take")[2:] == [(7, "T2", 3), (9, "T1", 4), (13, "T2", 5)]
    assert len(events("queue", 2, "run")) == 2
    assert events("queue", 1, "take")[-1] == (26, "T1", 5)


def test_the_last_thread_to_park_is_woken_first():
    lifo = [thread for _, thread, _ in events("stack", "the last to park (Windows)", "take")]
    assert lifo == ["T4", "T4", "T4", "T3", "T3", "T3"]
    fifo = [thread for _, thread, _ in events("stack", "the first to park", "take")]
    assert fifo == ["T1", "T2", "T3", "T4", "T1", "T2"]


def test_the_gate_wakes_two_and_more_would_only_take_turns():
    assert len(events("gate", 2, "release")) == 2
    ends = [events("gate", value, "finish")[-1][0] for value in (1, 2, 4)]
    assert ends == [405, 205, 205]
    assert [figure("gate", MEAN, value) for value in (2, 4)] == pytest.approx([0.150, 0.195])
    assert events("gate", 4, "rotate")


def test_a_blocked_thread_is_replaced_if_there_is_a_spare():
    assert events("blocking", 3, "block")[0][:2] == (4, "T3")
    assert events("blocking", 3, "take")[2] == (4, "T1", 3)
    assert events("blocking", 2, "take")[2][0] == 12  # though a CPU is idle from 4 ms


def test_a_thread_that_wakes_passes_the_limit():
    assert events("overshoot", "3ms", "take")[2] == (4, "T1", 3)
    assert events("overshoot", "3ms", "wake")[0][:2] == (7, "T3")
    assert figure("overshoot", "active_max", "3ms") == 3
    assert events("overshoot", "3ms", "park")[0][:2] == (10, "T3")
    assert events("overshoot", "3ms", "take")[3][0] == 12  # request 4 has waited since 8 ms
    assert figure("overshoot", "active_max", "12ms") == 2
    assert events("overshoot", "12ms", "finish")[-2][0] < events("overshoot", "12ms", "wake")[0][0]


def test_twice_the_cpus_nearly_fills_them_and_spare_threads_stay_parked():
    for threads in (4, 8, 12):
        exact = finite_source_use(4, threads, 1)
        assert figure("twice", CPU, threads) == pytest.approx(exact, rel=0.01)
    assert figure("twice", THROUGHPUT, 64) == pytest.approx(4000, rel=0.01)
    assert figure("twice", "threads_used", 64) < 32


def test_the_table_of_where_the_rule_fails_agrees_with_theory():
    rows = re.findall(
        r"<tr><td>(.*?)</td><td>(.*?)%</td><td>(.*?)</td>\s*<td>(.*?)</td>", page_text()
    )
    assert len(rows) == 6
    for ratio, use, formula, fewest in ([*map(float, row)] for row in rows):
        assert use / 100 == pytest.approx(finite_source_use(4, 8, ratio), abs=0.012)
        assert (use >= 95) == (ratio <= 0.5)
        tried = map(int, exhibit("fails").scenario.axes[1].labels)
        assert fewest == next(n for n in tried if finite_source_use(4, n, ratio) >= 0.95)
        assert formula == 4 * (1 + ratio) < fewest <= 1.5 * formula


def test_awaiting_needs_one_thread_for_each_cpu():
    assert figure("awaiting", CPU, "awaits it", 4) > 0.99
    assert figure("awaiting", THROUGHPUT, "awaits it", 4) == pytest.approx(4000, rel=0.02)
    assert figure("awaiting", THROUGHPUT, "blocks on it", 4) == pytest.approx(400, rel=0.02)


RIGHT = {
    "threads": "It falls",
    "queue": "Request 3, the oldest",
    "stack": "T4, which parked last",
    "gate": "Two",
    "blocking": "The port wakes T1 for it",
    "overshoot": "It runs, so three are active",
    "twice": "Half of the time",
    "fails": "About 20%",
    "awaiting": "4, one for each CPU",
}


def test_each_section_asks_before_it_shows_and_can_then_be_poked(visit):
    assert len(page_text().encode()) < 5_000_000
    page = visit(page_text())
    expect(page.locator("#queue .queue .packet")).to_have_text(["3", "4", "5"])
    expect(page.locator("#overshoot .wait .name")).to_have_text("T3")
    for name, right in RIGHT.items():
        section = page.locator(f"#{name}")
        expect(section.locator(".told")).to_be_hidden()
        expect(section.locator(".figures")).to_be_hidden()
        section.get_by_role("button", name=right, exact=True).press("Enter")
        expect(section.locator(".ruling")).to_have_text("Right.")
        figures = section.locator(".figures").inner_text()
        control = section.locator(".key input:is([type=range], :checked)").last
        control.press(
            {"threads": "Home", "fails": "Home", "awaiting": "Home", "blocking": "Home"}.get(
                name, "ArrowRight" if name == "stack" else "End"
            )
        )
        assert section.locator(".figures").inner_text() != figures
        section.locator(".controls .step").press("Enter")
        expect(section.locator(".position")).to_contain_text("step 1 of")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.reload()
    expect(page.locator(".unanswered")).to_have_count(0)
    expect(page.locator("#gate .key b")).to_have_text("4")


def test_a_wrong_answer_is_told_so_and_the_picture_then_plays(visit):
    page = visit(page_text())
    page.emulate_media(reduced_motion="no-preference")
    page.reload()
    page.locator("#stack .choices button").first.click()
    expect(page.locator("#stack .ruling")).to_have_text("Not quite.")
    page.locator("#stack .board").scroll_into_view_if_needed()
    expect(page.locator("#stack .cpus .name")).to_have_text("T4")
    page.click("#gate .skip")
    expect(page.locator("#gate .told")).to_contain_text("from 150\N{NBSP}ms to 195\N{NBSP}ms")
