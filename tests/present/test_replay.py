"""The replay, in a real browser, on a laptop and on a phone."""

import re
from collections import Counter
from functools import cache

import pytest
from helpers import HOSTILE, exp, scenario
from playwright.sync_api import expect

import iocpsim

CONVOY = {"port.concurrency": "unlimited", "pool.threads": 64}
WINDOWS = {
    "overshoot": ("overshoot", {}, {}),
    "convoy": ("lock-convoy", CONVOY, {"start": "2ms", "length": "200us"}),
    "starving": ("starvation", {"variant": "blocking", "load.clients": 20}, {"length": "520ms"}),
    "two pools": ("two-pools", {"variant": "two pools"}, {"start": "1s"}),
    "fan-out": ("fan-out", {}, {"start": "100ms", "length": "3ms"}),
    "64 CPUs": ("rule-of-thumb", {"machine.cpus": 64, "pool.threads": 200}, {"start": "5ms"}),
}
#: For each step: the sentence, and for each box its total, its reading and the labels in view.
EVERY_STEP = """() => replay.steps.map((_, step) => {
    show(step);
    const boxes = [...document.querySelectorAll(".box")].map((box) => {
        const outer = box.getBoundingClientRect();
        const seen = (selector) => [...box.querySelectorAll(selector)].filter((each) => {
            const inner = each.getBoundingClientRect();
            const middle = inner.top + inner.height / 2;
            return inner.width > 0 && middle < outer.bottom && inner.left < outer.right;
        }).map((each) => each.textContent);
        return [box.dataset.box, {total: Number(box.dataset.total), reading: seen(".reading")[0],
            threads: seen(".name"), packets: seen(".packet"), more: seen(".more")[0],
            drawn: box.querySelectorAll(".items > [data-token]").length,
            cpus: [...box.querySelectorAll(".cpu")]
                .map((cpu) => cpu.querySelector(".name")?.textContent)}];
    });
    return [document.querySelector(".sentence").textContent, Object.fromEntries(boxes)];
})"""


@cache
def window(name):
    source, changes, options = WINDOWS[name]
    return iocpsim.trace(iocpsim.load(source, changes), **options)


def states(recording):
    """What the records say after each step, worked out apart from the product's own scene."""
    after = dict.fromkeys(("spawn", "release", "wake", "preempt", "rotate", "timeout"), "ready")
    after |= {"run": "running", "block": "blocked", "park": "parked", "exit": "exited"}
    names, state, cpu, queued, active = {}, {}, {}, Counter(), Counter()
    for step in recording.survey.steps:
        for _, kind, thread, _, port, detail in step:
            queued[port] += (kind in ("post", "enqueue")) - (kind in ("take", "dequeue"))
            if kind == "spawn":
                names[thread] = detail
            elif kind == "run":
                cpu[thread] = detail[0]
            elif kind == "count":
                active[port] = detail
            if kind in after:
                state[thread] = after[kind]
        running = {cpu[t]: names[t] for t in state if state[t] == "running"}
        yield queued, active, running, Counter(state.values()), set(names.values())


@pytest.mark.parametrize("name", WINDOWS)
def test_every_board_agrees_with_the_trace_and_shows_what_its_sentence_names(visit, name):
    recording = window(name)
    page, ports = visit(recording), recording.lanes.ports
    if page.viewport_size["width"] > 1000:
        assert page.evaluate("document.documentElement.scrollHeight") <= 768
    steps = page.evaluate(EVERY_STEP)
    for (sentence, boxes), state in zip(steps, states(recording), strict=True):
        queued, active, running, counts, names = state
        for port in ports:
            assert boxes[f"queue:{port.number}"]["total"] == queued[port.number]
            if port.goal is None:
                assert boxes[f"gate:{port.number}"]["reading"].startswith(
                    f"{active[port.number]} /"
                )
        assert {n: name for n, name in enumerate(boxes["cpus"]["cpus"]) if name} == running
        assert boxes["ready"]["total"] == counts["ready"]
        assert sum(boxes[f"parked:{p.number}"]["total"] for p in ports) == counts["parked"]
        waits = [box for key, box in boxes.items() if key.startswith("wait")]
        assert sum(box["total"] for box in waits) >= counts["blocked"]
        for box in (*waits, boxes["ready"], boxes["queue:0"], boxes["parked:0"]):
            assert box["drawn"] + int((box["more"] or "0").replace(",", "")) == box["total"]
        assert len(sentence.split()) <= 40
        in_view = {x for box in boxes.values() for x in box["threads"] + box["packets"]}
        named = {name for name in names if re.search(rf"\b{name}\b", sentence)}
        named |= set(re.findall(r"(?i)(?:request|branch|retry) (\d[\d.r]*\b)", sentence))
        assert named <= in_view, sentence
        for said in re.findall(r"active (?:\w+ to|at|is) (\d+)", sentence):
            assert int(said) in active.values(), sentence


def test_steps_keys_and_a_link_that_keeps_its_step(visit):
    page = visit(window("overshoot"))
    for _ in range(4):
        page.click("#next")
    expect(page.locator(".sentence")).to_contain_text("active falls to 0 of 1")
    expect(page.locator(".reading")).to_have_text("0 / 1")
    page.keyboard.press("Space")  # works the button that was clicked, and starts no playing
    expect(page.locator(".rule")).to_have_text("Replacement")
    expect(page.locator("#play")).to_have_text("Play")
    for key, rule in [("ArrowRight", "Overshoot"), ("End", "Parking"), ("Home", "Start")]:
        page.keyboard.press(key)
        expect(page.locator(".rule")).to_have_text(rule)
    page.fill("#scrub", "6")
    page.reload()
    assert page.url.endswith("#step=6")
    expect(page.locator(".slots .over")).to_have_count(1)
    page.select_option("#speed", "16")
    page.click("#play")
    expect(page.locator("#position")).to_have_text("step 12 of 12", timeout=15_000)
    expect(page.locator("#play")).to_have_text("Play")


def test_the_timeline_zooms_and_moves_the_replay(visit):
    page = visit(window("overshoot"))
    canvas = page.locator(".timeline canvas")
    width = canvas.bounding_box()["width"]
    middle = {"x": 62 + (width - 62 - 46) / 2, "y": 40}
    canvas.click(position=middle)  # 6.5 ms of 13
    expect(page.locator("#time")).to_have_text("5.0000 ms")
    page.click("#in")  # now 5 ms is in the middle
    cursor = page.locator(".cursor").bounding_box()["x"] - canvas.bounding_box()["x"]
    assert cursor == pytest.approx(middle["x"], abs=2)
    light = canvas.screenshot()
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 25, 29)")
    assert canvas.screenshot() != light


def test_a_request_keeps_its_number_and_is_drawn_at_each_of_its_steps(visit):
    steps = (
        f"[cpu: {exp('1ms')}, {{hold: db, waiting: async, steps: [async: {exp('4ms')}]}}, cpu: 1ms]"
    )
    busy = scenario(steps, "{clients: 50}", cpus=2, extra="resources: {db: 3}")
    recording = iocpsim.trace(busy, start="100ms", length="110ms")
    page = visit(recording)
    page.click(".verdict button")
    label = page.inner_text("#name").split()[1]
    [finish] = [
        r
        for r in recording.trace.records
        if r.kind == "finish" and str(r.detail[0].number) == label
    ]
    latency = (finish.time - finish.detail[0].arrived) / 1e6
    expect(page.locator("#parts h3")).to_have_text(f"Latency {latency:.3g} ms")
    expect(page.locator(".part").first).to_contain_text("Waiting for db")
    expect(page.locator(".part").first).to_contain_text("Held longest by request")
    told = []
    for _ in range(15):
        told.append(page.inner_text(".sentence"))
        page.keyboard.press("ArrowRight")
    assert f"Request {label} arrives" in told[0]
    assert f"finishes request {label}" in told[-1]
    assert sum(label in each for each in told) >= 13
    drawn = """() => replay.steps
        .map((_, step) => step).slice(followed.steps[0], followed.steps.at(-1))
        .filter((step) => step % 5 === 0 || followed.steps.includes(step))
        .map((step) => (show(step), document.querySelectorAll(".followed").length))"""
    assert set(page.evaluate(drawn)) == {1}


def test_the_holder_of_a_lock_is_always_in_view(visit):
    page = visit(window("convoy"))
    held = """() => replay.steps.map((_, step) => (show(step), [
        document.querySelector("[data-box='wait:lock'] .note").textContent,
        document.querySelector(".board .packet.holder")?.textContent]))"""
    notes = [(note, label) for note, label in page.evaluate(held) if "free" not in note]
    assert len(notes) > 50
    assert all(f"held by request {label}," in note for note, label in notes)
    expect(page.locator("#pinned")).to_contain_text("port.concurrency unlimited, pool.threads 64")


def test_a_starving_pool_says_so_and_completions_look_different(visit):
    polling = iocpsim.load("starvation", {"variant": "polling"})
    page = visit(iocpsim.trace(polling, length="900ms"), address="#step=9999")
    expect(page.locator(".gate")).to_contain_text("Holding threads back")
    expect(page.locator(".queue .completion")).to_have_count(4)  # of the four blocked threads
    expect(page.locator(".verdict")).to_contain_text("pool held threads back")


def test_a_deadlock_after_more_steps_than_a_page_holds_ends_the_page(visit):
    doomed = scenario(f"[cpu: 100us, sync_over_async: {exp('5ms')}]", "{rate: 1000/s}", threads=14)
    page = visit(iocpsim.trace(doomed, length="60s"))
    expect(page.locator("#thinned")).to_be_visible()
    expect(page.locator(".verdict")).to_contain_text("deadlocks at")
    page.click(".verdict button")
    expect(page.locator(".rule")).to_have_text("Deadlock")
    expect(page.locator("[data-box='wait:a task']")).to_have_attribute("data-total", "14")


def test_against_puts_two_runs_on_one_clock(visit):
    both = iocpsim.trace("lifo-stack", against={"port.wake_order": "fifo"})
    page = visit(both, address="#step=4")
    assert page.locator(".setting").all_inner_texts() == [
        "port.wake_order lifo",
        "port.wake_order fifo",
    ]
    expect(page.locator("#time")).to_have_text("4.0000 ms")
    assert page.locator(".cpus .name").all_inner_texts() == ["T4", "T2"]
    assert page.locator(".cpus .packet").all_inner_texts() == ["2", "2"]


def test_names_stay_text_even_inside_a_notebook(visit):
    handler = f"[{{hold: '{HOSTILE}', steps: [cpu: 1ms]}}]"
    named = scenario(handler, extra=f"name: '{HOSTILE}'\nresources: {{'{HOSTILE}': 1}}")
    frame = visit(iocpsim.trace(named), inline=True).frame_locator("iframe")
    expect(frame.locator("h1")).to_have_text(HOSTILE)
    frame.locator("#scrub").fill("30")
    expect(frame.locator(".wait")).to_contain_text(HOSTILE)
