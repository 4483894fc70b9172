"""The replay and the report, in a real browser."""

import os
import shutil

import pytest
from helpers import HOSTILE, scenario, simulate
from playwright.sync_api import expect, sync_playwright

import iocpsim


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("IOCPSIM_BROWSER", ""), "chromium", "google-chrome", "chrome", "msedge")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium; set IOCPSIM_BROWSER")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens the page for a result, and afterwards checks that it was silent and offline."""
    page = browser.new_page()
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def visit(what, inline=False):
        path = iocpsim.save(what, tmp_path)[0]
        if inline:
            path = tmp_path / "cell.html"
            path.write_text(f'<meta charset="utf-8">{what._repr_html_()}', encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert errors == []
    assert len([url for url in requests if not url.startswith("data:")]) == 1


def board(page):
    return page.evaluate(
        """() => Object.fromEntries([".queue .packet", ".reading", ".parked .name", ".cpus .name",
            ".ready .name", ".blocked .name"].map(selector => [selector.split(" ")[0].slice(1),
            [...document.querySelectorAll(selector)].map(each => each.textContent).join(" ")]))"""
    )


def test_step_back_scrub_and_keys(visit):
    page = visit(iocpsim.trace(iocpsim.load("overshoot")))
    empty = dict.fromkeys(("queue", "cpus", "ready", "blocked"), "")
    assert board(page) == empty | {"reading": "0 / 1", "parked": "T3 T2 T1"}
    for _ in range(4):
        page.click("#next")
    assert board(page) == empty | {
        "queue": "3",
        "reading": "1 / 1",
        "parked": "T1",
        "cpus": "T2",
        "blocked": "T3",
    }
    page.click("#back")
    assert board(page) == empty | {
        "queue": "2 3",
        "reading": "1 / 1",
        "parked": "T2 T1",
        "cpus": "T3",
    }
    page.fill("#scrub", "5")
    assert board(page) == empty | {
        "queue": "3",
        "reading": "2 / 1",
        "parked": "T1",
        "cpus": "T2 T3",
    }
    expect(page.locator(".slot.over")).to_have_count(1)
    for key, rule in [
        ("ArrowRight", "Gate"),
        ("ArrowLeft", "Overshoot"),
        ("End", "Parking"),
        ("Home", "Start"),
    ]:
        page.keyboard.press(key)
        expect(page.locator("#rule")).to_have_text(rule)


def test_play_pause_and_speed(visit):
    page = visit(iocpsim.trace(iocpsim.load("overshoot")))
    page.click("#play")
    expect(page.locator("#play")).to_have_text("Pause")
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_text("Play")
    page.select_option("#speed", "16")
    page.click("#play")
    expect(page.locator("#position")).to_have_text("step 8 of 8", timeout=15_000)
    expect(page.locator("#play")).to_have_text("Play")


def test_the_last_step_of_each_instant_shows_what_the_kernel_then_held(visit):
    from iocpsim.server import Server

    handler = "[cpu: {exponential: 2ms}, block: {exponential: 2ms}, cpu: 1ms]"
    busy = scenario(handler, "{clients: 7}", cpus=2, threads=5, machine__quantum="1ms")
    recording = iocpsim.trace(busy, length="25ms")
    page, server = visit(recording), Server(busy.points[0].setup)
    lines = list(recording.narration())
    last_steps = {float(line.split()[0]): step for step, line in enumerate(lines)}
    assert len(last_steps) > 30
    for time, step in last_steps.items():
        server.run(round(time * 1e6) + 100)
        page.fill("#scrub", str(step))
        shown, threads = board(page), server.machine.threads.values()
        assert lines[step].endswith(page.inner_text("#sentence"))
        assert shown["reading"] == f"{server.stages[0].port.active} / 2"
        assert len(shown["queue"].split()) == len(server.stages[0].port.queue)
        assert shown["parked"].split() == [
            thread.name for thread in reversed(server.stages[0].port.parked)
        ]
        for place, state in [("cpus", "running"), ("ready", "ready"), ("blocked", "blocked")]:
            assert set(shown[place].split()) == {t.name for t in threads if t.state == state}


def test_names_stay_text_in_the_replay_even_inside_a_notebook(visit):
    handler = f"[{{hold: '{HOSTILE}', steps: [cpu: 1ms]}}]"
    named = scenario(handler, extra=f"name: '{HOSTILE}'\nresources: {{'{HOSTILE}': 1}}")
    frame = visit(iocpsim.trace(named), inline=True).frame_locator("iframe")
    expect(frame.locator("h1")).to_have_text(HOSTILE)
    frame.locator("#scrub").fill("30")
    expect(frame.locator(".resources")).to_contain_text(HOSTILE)


def test_the_report(visit):
    result = simulate("[cpu: 1ms]", name=HOSTILE, extra="sweep: {pool.threads: [2, 16]}")
    page = visit(result)
    assert page.inner_text("h1") == page.title() == HOSTILE
    assert page.locator("#verdict li").all_inner_texts() == result.verdict
    assert page.locator("tbody td:last-child").all_inner_texts() == ["the pool", "the CPUs"]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6
