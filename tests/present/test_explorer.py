"""The explorer of a scenario, in a real browser, at three widths."""

import csv
import re
from functools import cache

import pytest
from helpers import HOSTILE, exp, scenario
from playwright.sync_api import expect

import iocpsim
from iocpsim.cli import main

SWEPT = """
params: {wait: 1ms}
run: {requests: 1000, replications: 2}
variants: {blocks: {}, waits for itself: {handler: [cpu: 1ms, sync_over_async: $wait]}}
sweep:
  params.wait: [1ms, 4ms]
  pool.threads: [2, 4, 64]
"""
SERVER = scenario(f"[cpu: {exp('1ms')}, block: $wait]", "{rate: 1200/s}", 2, extra=SWEPT)
ABOUT_400 = re.compile(r"^(39|40)\d/s")
COLUMNS = {
    "Throughput": "throughput_per_s",
    "CPU use": "cpu_busy",
    "Switch overhead": "switch_overhead",
    "Switches per request": "switches_per_request",
    "Mean latency": "latency_mean_s",
    "p99": "latency_p99_s",
    "Threads used": "threads_used",
}
EVERY_POINT = """() => exhibit.data.points.map((_, chosen) => {
    exhibit.change({chosen});
    const all = (selector) => [...document.querySelectorAll(selector)];
    const [first, ...ticks] = all("figure:first-child .grid");
    const [dot] = all("figure:first-child .now circle.at");
    const [low, high] = [first, ticks.at(-1)].map((line) => line.y1.baseVal.value);
    return {
        figures: all(".figures tr").map((r) => [...r.cells].map((x) => x.firstChild.textContent)),
        sentence: document.querySelector(".explanation").textContent,
        height: dot && (low - dot.cy.baseVal.value) / (low - high),
        top: ticks.at(-1).nextSibling.textContent,
    };
})"""


@cache
def explorer():
    return iocpsim.explore(SERVER, jobs=1, cache=False)


@cache
def summary():
    return iocpsim.run(SERVER, advice=False, jobs=1, cache=False).summary


def says(text, value):
    """Whether the text is that value, to as many digits as it has."""
    digits, unit = re.fullmatch(r"([\d,.]+) ?(.*)", text).groups()
    scale = {"%": 100, "ms": 1e3, "µs": 1e6}.get(unit, 1)
    last = 10 ** -len(digits.partition(".")[2])
    return abs(float(digits.replace(",", "")) - value * scale) <= 0.5001 * last


def test_every_figure_equals_the_summarys(visit):
    shown = visit(explorer()).evaluate(EVERY_POINT)
    assert {"ok", "overloaded", "deadlocked"} <= set(summary().status)
    for point, (_, row) in zip(shown, summary().iterrows(), strict=True):
        figures = dict(point["figures"])
        assert figures.pop("Status", "ok") == row.status
        assert figures.keys() == COLUMNS.keys()
        for heading, text in figures.items():
            value = row[COLUMNS[heading]]
            assert value != value if text == "\N{EN DASH}" else says(text, value), heading
        assert ("deadlocks" in point["sentence"]) == (row.status == "deadlocked")
        assert ("cannot keep up" in point["sentence"]) == (row.status == "overloaded")
        assert all(says(x, row.cpu_busy) for x in re.findall(r"(\S+) busy", point["sentence"]))
        assert all(
            says(x, row.active_mean) for x in re.findall(r"(\S+) can run", point["sentence"])
        )
        if row.status == "ok":
            top = float(point["top"].replace(",", ""))
            assert point["height"] * top == pytest.approx(row.throughput_per_s, rel=1e-3)


def test_each_control_works_by_keyboard_and_the_address_keeps_them(visit):
    page = visit(explorer())
    throughput, sentence = page.locator(".figures .now b").first, page.locator(".explanation")
    page.keyboard.press("Tab")
    expect(page.get_by_label("blocks", exact=True)).to_be_focused()
    for key in ("Tab", "ArrowRight", "Tab", "Home"):  # to a wait of 4 ms, and 2 threads
        page.keyboard.press(key)
    expect(throughput).to_have_text(ABOUT_400)  # 2 threads, at 5 ms each
    expect(sentence).to_contain_text("cannot keep up: the pool's 2 threads are nearly always taken")
    expect(page.locator(".sentence")).to_contain_text("the port has 2 threads")
    page.locator(".pin").press("Enter")
    page.get_by_label("Threads in the pool").first.press("End")
    page.locator(".along").press("ArrowUp")
    for _ in range(2):
        expect(page.locator(".figures td.then b").first).to_have_text(ABOUT_400)
        expect(page.locator(".figures td.now b").first).to_have_text(re.compile(r"1,[12]\d\d/s"))
        expect(page.locator(".sentence")).to_contain_text("the port has 64 threads")
        expect(page.locator("figure:first-child rect")).to_have_count(2)
        expect(page.locator("figure:first-child g.then")).to_have_count(1)
        page.reload()
    page.locator(".pin").press("Space")
    expect(page.locator(".then")).to_have_count(0)
    page.get_by_label("blocks", exact=True).press("ArrowDown")
    assert "variant=waits+for+itself" in page.url
    page.locator(".scrub").press("ArrowRight")
    expect(page.locator(".position")).to_contain_text("step 1 of")


def test_a_click_on_a_curve_chooses_that_point_and_its_replay_ends_in_its_deadlock(visit):
    page = visit(explorer(), address="#variant=waits+for+itself&params.wait=nonsense")
    page.locator("figure:first-child rect").first.click()
    expect(page.locator(".explanation")).to_contain_text("The server deadlocks: 2 threads wait")
    page.locator(".scrub").press("End")
    expect(page.locator(".rule")).to_have_text("Deadlock")


def test_the_page_holds_the_summary(visit, tmp_path):
    page = visit(explorer())
    with page.expect_download() as saved:
        page.click("#summary")
    rows = csv.DictReader(saved.value.path().read_text(encoding="utf-8").splitlines())
    assert [float(row["throughput_per_s"]) for row in rows] == list(summary().throughput_per_s)


def test_names_stay_text_and_many_of_them_make_a_list(visit):
    names = ", ".join(f"'{HOSTILE} {n}': {{pool.threads: {n}}}" for n in range(1, 8))
    named = scenario(
        "[cpu: 1ms]", "{arrivals: [0]}", extra=f"name: '{HOSTILE}'\nvariants: {{{names}}}"
    )
    frame = visit(iocpsim.explore(named, jobs=1), inline=True).frame_locator("iframe")
    expect(frame.locator("h1")).to_have_text(HOSTILE)
    frame.locator(".key select").select_option(f"{HOSTILE} 3")
    expect(frame.locator(".sentence")).to_contain_text("the port has 3 threads")


@pytest.mark.parametrize(
    ("changes", "keys"),
    [
        ({}, {"pool.threads": "2 4 5 8 10 16 32 64", "port.concurrency": "2 4 8 unlimited"}),
        ({"pool.policy": "dotnet", "pool.max_threads": 9}, {"pool.threads": "2 4 5 8"}),
        ({"pool.policy": "per_request"}, {}),
    ],
)
def test_with_no_sweep_it_sweeps_what_the_pool_has(changes, keys):
    server = scenario("[cpu: 1ms]", "{arrivals: [0]}", 4, threads=5, **changes)
    found = re.findall(r'"key":"(.*?)".*?"labels":\[(.*?)\]', iocpsim.explore(server, jobs=1).html)
    assert {key: " ".join(re.findall(r"\w+", labels)) for key, labels in found} == keys


def test_the_command_writes_one_file_and_refuses_too_many_points(tmp_path, capsys):
    assert main(["explore", "overshoot", "--out", str(tmp_path), "--jobs", "1"]) == 0
    assert [path.name for path in tmp_path.glob("[!.]*")] == ["explore.html"]
    many = f"sweep.pool.threads={list(range(1, 502))}"
    assert main(["explore", "overshoot", "--set", many, "--out", str(tmp_path)]) == 2
    assert "the explorer's limit is 500" in capsys.readouterr().err
