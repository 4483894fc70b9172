"""The replay, in a real browser, at three widths."""

import re
from collections import Counter
from functools import cache

import pytest
from helpers import HOSTILE, exp, hurry, scenario
from playwright.sync_api import expect

import iocpsim

QUICKLY = {"advice": False, "jobs": 1, "cache": False}
PAGES = {}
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
EVERY_STEP = """() => replay.reel.steps.map((_, step) => {
    replay.show(step);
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
CLIPPED = """() => [...document.querySelectorAll(".box h3, .gate .items, .part, .request")]
    .filter((x) => x.scrollWidth > x.clientWidth + 1 || x.scrollHeight > x.clientHeight + 3)
    .map((each) => each.textContent)"""


@cache
def window(name):
    source, changes, options = WINDOWS[name]
    return iocpsim.trace(iocpsim.load(source, changes), **options, **QUICKLY)


@cache
def page_of(name):
    return window(name).replay()


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    """No test here reads a figure of a steady load's whole runs."""
    hurry(monkeypatch, 1250)


def replay(source, **options):
    """Each screen gets the same page."""
    key = repr((source if isinstance(source, str) else source.points, options))
    if key not in PAGES:
        PAGES[key] = iocpsim.trace(source, **(QUICKLY | options)).replay()
    return PAGES[key]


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
    page, ports = visit(page_of(name)), recording.lanes.ports
    if page.viewport_size["width"] > 1200:
        assert page.locator("#player").bounding_box()["height"] <= 768
    assert page.evaluate(CLIPPED) == []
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
    page = visit(page_of("overshoot"))
    for _ in range(4):
        page.click(".controls .step")
    expect(page.locator(".sentence")).to_contain_text("active falls to 0 of 1")
    expect(page.locator(".reading")).to_have_text("0 / 1")
    expect(page.locator("#player")).to_be_focused()
    page.keyboard.press("Space")  # plays, and does not press the button that was clicked
    expect(page.locator(".play")).to_have_text("Pause")
    page.keyboard.press("Space")
    expect(page.locator(".rule")).to_have_text("Replacement")
    page.focus(".back")
    page.keyboard.press("Space")  # but it does press a button that the keyboard has reached
    expect(page.locator(".rule")).to_have_text("Blocking")
    page.keyboard.press("ArrowRight")
    for key, rule in [("ArrowRight", "Overshoot"), ("End", "Parking"), ("Home", "Start")]:
        page.keyboard.press(key)
        expect(page.locator(".rule")).to_have_text(rule)
    page.fill(".scrub", "6")
    page.reload()
    assert page.url.endswith("#step=6")
    expect(page.locator(".slots .over")).to_have_count(1)
    page.select_option(".speed", "16")
    page.click(".play")
    expect(page.locator(".position")).to_have_text("step 12 of 12", timeout=15_000)
    expect(page.locator(".play")).to_have_text("Play")


def test_the_timeline_zooms_and_moves_the_replay(visit):
    page = visit(page_of("overshoot"))
    canvas = page.locator(".timeline canvas")
    width = canvas.bounding_box()["width"]
    middle = {"x": 62 + (width - 62 - 56) / 2, "y": 40}
    canvas.click(position=middle)  # 6.5 ms of 13
    expect(page.locator(".time")).to_have_text("5.0000 ms")
    page.click("#in")  # now 5 ms is in the middle
    cursor = page.locator(".cursor").bounding_box()["x"] - canvas.bounding_box()["x"]
    assert cursor == pytest.approx(middle["x"], abs=2)
    page.emulate_media(color_scheme="light")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    light = canvas.screenshot()
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 25, 29)")
    assert canvas.screenshot() != light


def test_a_request_keeps_its_number_and_is_drawn_at_each_of_its_steps(visit):
    steps = (
        f"[cpu: {exp('1ms')}, {{hold: db, waiting: async, steps: [async: {exp('4ms')}]}}, cpu: 1ms]"
    )
    busy = scenario(steps, "{clients: 50}", cpus=2, extra="resources: {db: 3}")
    recording = iocpsim.trace(busy, start="100ms", length="110ms", **QUICKLY)
    page = visit(recording.replay())
    page.click(".verdict button")
    label = page.inner_text("#name").split()[1]
    page.click(f".request:has(b:text-is('{label}'))")
    [finish] = [
        r
        for r in recording.trace.records
        if r.kind == "finish" and str(r.detail[0].number) == label
    ]
    latency = (finish.time - finish.detail[0].arrived) / 1e6
    expect(page.locator("#parts h4")).to_have_text(f"Latency{latency:.3g} ms")
    expect(page.locator(".part", has_text="Waiting for db")).to_contain_text("Held longest by")
    told = []
    for _ in range(page.evaluate("replay.followed.steps.length")):
        told.append(page.inner_text(".sentence"))
        page.keyboard.press("ArrowRight")
    assert f"Request {label} arrives" in told[0]
    assert f"finishes request {label}" in told[-1]
    assert sum(label in each for each in told) >= len(told) - 2 >= 5
    drawn = """() => replay.reel.steps
        .map((_, step) => step).slice(replay.followed.steps[0], replay.followed.steps.at(-1))
        .filter((step) => step % 5 === 0 || replay.followed.steps.includes(step))
        .map((step) => (replay.show(step), document.querySelectorAll(".followed").length))"""
    assert set(page.evaluate(drawn)) == {1}


def test_the_holder_of_a_lock_is_always_in_view(visit):
    page = visit(page_of("convoy"))
    held = """() => replay.reel.steps.map((_, step) => (replay.show(step), [
        document.querySelector("[data-box='wait:lock'] .note").textContent,
        document.querySelector(".board .packet.holder")?.textContent]))"""
    notes = [(note, label) for note, label in page.evaluate(held) if "free" not in note]
    assert len(notes) > 50
    assert all(f"held by request {label}," in note for note, label in notes)
    expect(page.locator("#pinned")).to_contain_text("port.concurrency unlimited, pool.threads 64")


def test_a_starving_pool_says_so_and_completions_look_different(visit):
    polling = iocpsim.load("starvation", {"variant": "polling"})
    page = visit(replay(polling, length="900ms"), address="#step=9999")
    expect(page.locator(".gate")).to_contain_text("Holding threads back")
    expect(page.locator(".queue .completion")).to_have_count(4)  # of the four blocked threads
    expect(page.locator(".verdict")).to_contain_text("pool held threads back")


def test_a_deadlock_after_more_steps_than_a_page_holds_ends_the_page(visit):
    doomed = scenario(f"[cpu: 100us, sync_over_async: {exp('5ms')}]", "{rate: 1000/s}", threads=14)
    page = visit(replay(doomed, length="60s"))
    expect(page.locator("#thinned")).to_be_visible()
    expect(page.locator(".verdict")).to_contain_text("deadlocks at")
    page.click(".verdict button")
    expect(page.locator(".rule")).to_have_text("Deadlock")
    expect(page.locator("[data-box='wait:a task']")).to_have_attribute("data-total", "14")


def test_against_puts_two_runs_on_one_clock(visit):
    both = replay("lifo-stack", against={"port.wake_order": "fifo"})
    page = visit(both, address="#step=4")
    assert page.locator(".setting").all_inner_texts() == [
        "port.wake_order lifo",
        "port.wake_order fifo",
    ]
    expect(page.locator(".time")).to_have_text("4.0000 ms")
    assert page.locator(".cpus .name").all_inner_texts() == ["T4", "T2"]
    assert page.locator(".cpus .packet").all_inner_texts() == ["2", "2"]


def test_names_stay_text_even_inside_a_notebook(visit):
    handler = f"[{{hold: '{HOSTILE}', steps: [cpu: 1ms]}}]"
    named = scenario(handler, extra=f"name: '{HOSTILE}'\nresources: {{'{HOSTILE}': 1}}")
    frame = visit(iocpsim.trace(named, start="0", **QUICKLY), inline=True).frame_locator("iframe")
    expect(frame.locator("h1")).to_have_text(HOSTILE)
    frame.locator(".scrub").fill("30")
    expect(frame.locator(".wait")).to_contain_text(HOSTILE)


#: One thread, and 10 ms a request: the nth of 30 ends after 10n ms, long after its client has gone.
STORM = scenario(
    "[block: 10ms]", "{phases: [burst: 30], timeout: 100ms, retries: 1, backoff: 0}", threads=1
)


def test_it_starts_with_what_went_wrong_and_the_measured_fix(visit):
    burst = scenario("[block: 10ms]", "{phases: [burst: 40]}", threads=1)
    page = visit(replay(burst, advice=True))
    expect(page.locator("#trouble")).to_contain_text("Mean latency is 205\N{NBSP}ms")
    expect(page.locator("#trouble")).to_contain_text("request 40 took 400\N{NBSP}ms")
    expect(page.locator("#fix")).to_contain_text(re.compile(r"from 1 to \d+ threads. That cuts"))
    assert page.locator("#fix").bounding_box()["y"] < page.locator(".board").bounding_box()["y"]
    expect(page.locator(".time")).to_have_text("190.0000 ms")  # halfway through its wait
    expect(page.locator(".queue .followed")).to_have_text("40")


def test_it_opens_on_a_stall_that_comes_late_in_a_healthy_run(visit):
    phases = "{rate: 100/s, for: 20s}, {burst: 50}, {rate: 100/s, for: 5s}"
    page = visit(replay(scenario("[block: 5ms]", f"{{phases: [{phases}]}}", threads=1)))
    assert 20 <= float(page.inner_text(".time").removesuffix(" s")) <= 20.3
    assert int(page.get_attribute(".queue.box", "data-total")) > 20


def test_it_opens_on_a_deadlock(visit):
    page = visit(replay(scenario("[sync_over_async: 1ms]", "{clients: 2}", threads=2)))
    expect(page.locator(".rule")).to_have_text("Deadlock")


def test_a_waterfall_has_every_attempt_and_each_time_that_the_client_gave_up(visit):
    page = visit(replay(STORM, slowest=True))
    expect(page.locator("#name")).to_have_text("Request 30")
    assert page.locator(".attempt h4").all_text_contents() == [
        "First attempt300 ms",
        "Retry 1, sent after 100 ms400 ms",
    ]
    expect(page.locator(".gives-up")).to_have_text(["The client gives up on it after 100 ms."] * 2)
    rows = page.locator(".part > span").all_text_contents()
    assert rows == [
        *("Queued for a thread", "290 ms", "Blocked on I/O", "10 ms"),
        *("Queued for a thread", "390 ms", "Blocked on I/O", "10 ms"),
    ]
    track, bar = (page.locator(x).last.bounding_box() for x in (".track", ".track i"))
    assert (bar["x"] - track["x"]) / track["width"] == pytest.approx(490 / 500, abs=0.01)


def test_a_waterfall_names_the_slow_branch(visit):
    handler = "[parallel: [[async: 2ms], [async: 9ms], [async: 3ms]]]"
    page = visit(replay(scenario(handler, "{arrivals: [0]}")), address="#request=1")
    expect(page.locator(".verdict")).to_contain_text("for its slowest branch, 1.2.")
    expect(page.locator(".part")).to_have_text(["Slowest branch, 1.2: in async I/O9 ms"])


def test_against_has_totals_and_pairs_only_requests_that_are_the_same(visit):
    closed = scenario("[block: 10ms]", "{clients: 2, for: 100ms}", threads=1)
    page = visit(replay(closed, against={"pool.threads": 2}))
    rates = page.locator("#totals td:nth-child(2)").all_inner_texts()
    assert [round(float(each.removesuffix("/s")), -2) for each in rates] == [100, 200]
    expect(page.locator(".request:has(b:text-is('1')) .latency")).to_have_text(["10 ms"] * 2)
    expect(page.locator(".request:has(b:text-is('6'))")).to_have_count(2)
    page.locator(".side").last.locator(".board").scroll_into_view_if_needed()
    page.click(".request:has(b:text-is('6')) >> nth=1")
    page.reload()
    expect(page.locator("#parts h3")).to_have_text(["pool.threads 2"])


def long_run():
    return replay(scenario(f"[cpu: {exp('1ms')}]", "{rate: 1900/s}", cpus=2), length="600ms")


def test_any_request_on_the_board_of_a_long_run_can_be_followed(visit):
    page = visit(long_run())
    step, label = page.evaluate("""() => {
        for (let step = 100; step < replay.last; step += 7) {
            replay.show(step);
            const tokens = [...document.querySelectorAll(".cpus [data-request]")];
            const token = tokens.find((x) => !replay.find(x.dataset.request, 0)?.isListed);
            if (token) return [step, token.dataset.request];
        }
    }""")
    page.click(f".cpus [data-request='{label}']")
    expect(page.locator("#name")).to_have_text(f"Request {label}")
    expect(page.locator(".part", has_text="Computing")).to_be_visible()
    page.keyboard.press("ArrowRight")
    assert page.evaluate("replay.position") > step


def test_a_saturated_loads_request_is_followed_from_its_start_and_step_goes_on(visit):
    page = visit(replay(scenario("[cpu: 1ms]", cpus=1), start="0"), address="#request=5")
    expect(page.locator(".sentence")).to_contain_text("Request 5 counts as arriving now.")
    page.click(".controls .step")
    expect(page.locator(".sentence")).to_contain_text("finishes request 5 after 1 ms")
    page.click(".controls .step")
    expect(page.locator(".sentence")).to_contain_text("takes request 6")


def test_of_too_many_threads_the_timeline_has_those_that_were_used_first(visit):
    crowd = scenario("[block: 10ms]", "{phases: [burst: 100]}", threads=100)
    page = visit(replay(crowd, start="0"))
    rows = page.evaluate("replay.reel.sides[0].strip.groups[1].rows.map(([name]) => name)")
    assert len(rows) == 64
    assert "T100" in rows  # the top of the stack


def test_a_fair_locks_waiters_are_drawn_in_their_order(visit):
    handler = "[{hold: lock, steps: [block: 10ms]}]"
    four = scenario(handler, "{arrivals: [0, 1ms, 2ms, 3ms]}", extra="resources: {lock: 1}")
    page = visit(replay(four, start="5ms"))
    expect(page.locator(".lock .packet")).to_have_text(["2", "3", "4"])


def test_nothing_is_under_done_while_its_request_goes_on(visit):
    page = visit(replay(scenario("[sync_over_async: 1ms, cpu: 1ms]", "{arrivals: [0]}")))
    steps = page.evaluate(EVERY_STEP)
    first = next(sentence for sentence, boxes in steps if boxes["done"]["packets"])
    assert "finishes request 1" in first


def test_the_legend_has_every_state_and_the_top_of_the_stack_is_marked(visit):
    handler = "[async: 1ms, {async: 1ms, timer: true}, {hold: db, steps: [block: 40ms]}]"
    page = visit(replay(scenario(handler, "{arrivals: [0, 0]}", extra="resources: {db: 1}")))
    states = page.locator(".legend [data-state]").evaluate_all("x => x.map(y => y.dataset.state)")
    assert {"io", "timer", "slot", "blocked", "parked", "holder"} <= set(states)
    expect(page.locator(".parked .next")).to_have_text("T16")


def test_each_part_explains_itself_on_hover_focus_and_tap(visit):
    page = visit(page_of("convoy"))
    hint, said = page.get_by_role("tooltip"), set()
    for part in page.locator(".box, .timeline").all():
        part.focus()
        said.add(hint.inner_text())
        box = hint.bounding_box()
        assert 0 <= box["x"] <= page.viewport_size["width"] - box["width"]
    assert len(said) == 8
    page.keyboard.press("Escape")
    expect(hint).to_be_hidden()
    gate = page.locator(".gate h3")
    gate.tap() if page.viewport_size["width"] < 500 else gate.hover()
    expect(hint).to_contain_text("concurrency value")
