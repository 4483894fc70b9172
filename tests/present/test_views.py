"""Charts, the narration and the Perfetto trace."""

import io
import json
import warnings
from collections import defaultdict
from itertools import pairwise

import pytest
from helpers import HOSTILE, exp, scenario, simulate
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.text import Text
from pytest import approx

import iocpsim
from iocpsim import plot
from iocpsim.kernel import Handle, Machine, Port, PortClosed, Trace, compute, ms
from iocpsim.present.replay.strip import peaks

HANDLER = f"[cpu: {exp('1ms')}, block: {exp('1ms')}]"
QUICK = {"run__requests": 1000, "run__replications": 2}


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text) if text.get_visible()]


@pytest.fixture(scope="module")
def pools():
    return simulate(HANDLER, cpus=2, extra="sweep: {pool.threads: [1x, 2x, 4x]}", **QUICK)


def test_a_chart_draws_the_results_the_theory_and_the_marks_on_the_given_axes(pools):
    ax = Figure().subplots()
    assert plot.throughput(pools, ax=ax) is ax
    simulated, theory, *marks = ax.lines
    assert list(simulated.get_ydata()) == approx(list(pools.summary.throughput_per_s))
    assert dict(theory.get_xydata())[4] == approx(0.850 * 2000, abs=1)
    assert [mark.get_xdata()[0] for mark in marks] == [2, 4]
    whiskers = [high - low for (_, low), (_, high) in ax.collections[0].get_segments()]
    assert whiskers == approx(
        list(pools.summary.eval("throughput_per_s_high - throughput_per_s_low")), rel=1e-4
    )
    assert "requests/s" in ax.get_ylabel()


def test_a_chart_with_several_panels_divides_the_given_axes(pools):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert len(plot.latency(pools, ax=left)) == 2
    assert right in figure.axes
    assert len(figure.axes) == 3


def test_a_third_key_makes_small_multiples_and_a_heat_map_holds_the_grid():
    sweep = "sweep: {machine.context_switch: [0, 9us], port.concurrency: [1, unlimited],"
    sweep += " pool.threads: [1, 2, 4]}"
    result = simulate(HANDLER, cpus=2, extra=sweep, **QUICK)
    titles = [ax.get_title("left") for ax in plot.throughput(result, Figure())]
    assert titles == ["context_switch 0", "context_switch 9us"]
    first, _ = plot.heatmap(result, ["throughput_per_s"], Figure())
    throughput = result.summary.throughput_per_s
    assert list(first.images[0].get_array().flat) == approx(list(throughput[:6] / throughput.max()))
    # The lowest latency has the colour of the highest throughput.
    merits = plot.heatmap(result, ["latency_mean_s"], Figure())[0].images[0].get_array().flat
    latency = result.summary.latency_mean_s
    assert list(merits) == approx(list(latency.min() / latency[:6]))


def test_the_parts_of_a_requests_time(pools):
    summary = pools.summary
    assert list(summary.time_cpu_s) == approx([1e-3] * 3, rel=0.06)
    assert list(summary.time_blocked_s) == approx([1e-3] * 3, rel=0.06)
    # Two threads always find one of two CPUs, and a saturated load has no queue to wait in.
    assert (summary.time_ready_s[0], *summary.time_queue_s) == (0, 0, 0, 0)


@pytest.mark.parametrize(
    "sweep",
    [
        "{}",
        "{port.wake_order: [lifo, fifo]}",
        "{machine.cpus: [1, 4], pool.threads: [1x, 2x]}",
        "{port.concurrency: [unlimited, 1], load: [saturated, {rate: 1M/s}]}",
        "{handler.0.cpu: [1ms, {uniform: [0, 1ms]}], run.seed: [0, 1],"
        " port.batch: [1, 2], machine.cpus: [1, 2]}",
    ],
)
def test_any_sweep_has_its_charts(sweep, tmp_path):
    paths = iocpsim.save(simulate(HANDLER, extra=f"sweep: {sweep}", **QUICK), tmp_path, "all")
    assert {"throughput.png", "latency.png", "overhead.png"} <= {path.name for path in paths}


def test_names_stay_text_in_charts_and_notebooks(tmp_path):
    kinds = f"{{'{HOSTILE}': {{steps: [{{hold: $_^$ db, steps: [cpu: 1ms]}}]}}}}"
    extra = f"name: '{HOSTILE}'\nresources: {{$_^$ db: 2}}\n"
    extra += "variants: {_$a_$: , <b>: {pool.threads: 3}}"
    result = simulate(kinds, "{rate: 100/s, for: 1s}", extra=extra)
    recording = iocpsim.trace(result.scenario)
    for what in (result, recording):
        iocpsim.save(what, tmp_path)  # drawing fails on `$a_$` if that is taken for a formula
        assert "<script>x()" not in what._repr_html_()
        assert "$a_$" not in what._repr_html_()
    figure = Figure()
    plot.over_time(result, figure)
    assert r"\$a" in " ".join(text.get_text() for text in figure.legends[0].get_texts())
    assert len(figure.legends[0].get_texts()) == 3  # both variants, and the arrivals


def test_the_overshoot_story():
    lines = list(iocpsim.trace(iocpsim.load("overshoot")).narration())
    rules = "Start, Hand-off, Gate, Gate, Blocking, Replacement, Overshoot, Finishing, Gate"
    assert [line[13:26].strip() for line in lines[:9]] == rules.split(", ")
    assert "T2, the last to park, takes request 2" in lines[5]
    assert "5.0000 ms" in lines[6]
    assert "active rises to 2 of 1" in lines[6]


def test_the_timeline_shows_the_story():
    recording = iocpsim.trace(iocpsim.load("overshoot"))
    spans = {
        t.name: [(s.state, s.end / ms) for s in spans]
        for t, spans in recording.lanes.threads.items()
    }
    assert spans["T3"] == [("running", 2), ("blocked", 5), ("running", 7), ("parked", 13)]
    assert spans["T1"] == [("parked", 13)]
    figure = Figure()
    *_, active = plot.timeline(recording, figure)
    over = active.collections[1].get_paths()[0].vertices
    assert {time / ms for time, level in over if level > 1} == {5, 7}
    assert {"CPU 1", "T3", "overshoot"} <= set(texts(figure))


def test_a_window_has_the_start_and_length_asked_for():
    busy = iocpsim.load("concurrency", {"pool.threads": 64, "port.concurrency": 8})
    lanes = iocpsim.trace(busy, start="20ms", length="2ms").lanes
    assert (lanes.start, lanes.end, len(lanes.threads)) == (20 * ms, 22 * ms, 64)
    assert (
        sum(record.kind == "finish" for record in iocpsim.trace(busy, start="0").trace.records)
        == 36
    )


def test_the_perfetto_trace_has_tracks_counters_and_no_overlap(tmp_path):
    iocpsim.save(iocpsim.trace(iocpsim.load("lock-convoy", {"pool.threads": 12})), tmp_path)
    events = json.loads((tmp_path / "trace.json").read_bytes())["traceEvents"]
    assert {"CPU 7", "T12"} <= {event["args"]["name"] for event in events if event["ph"] == "M"}
    counters = {event["name"] for event in events if event["ph"] == "C"}
    assert counters == {
        "queue of the port",
        "active on the port",
        "threads of the port",
        "lock in use",
    }
    tracks = defaultdict(list)
    for event in events:
        if event["ph"] == "X" and (event["pid"] < 4 or event.get("cat") == "request"):
            tracks[event["tid"]].append((round(1000 * event["ts"]), round(1000 * event["dur"])))
    assert len(tracks) > 8 + 12
    for slices in tracks.values():
        assert all(start + length <= after for (start, length), (after, _) in pairwise(slices))


def test_the_views_work_on_a_kernel_program(tmp_path):
    machine = Machine(2, context_switch=0)
    taken = Trace(machine)
    first, second = Port(machine, name="reads"), Port(machine, 1, name="writes")
    socket = Handle()
    socket.bind(first, "socket")

    def worker():
        socket.start(1 * ms)
        second.post((yield first.get()))
        yield compute(1 * ms)
        yield second.get(batch=4)
        machine.record("note", detail="all {done}")
        with pytest.raises(PortClosed):
            yield second.get()

    machine.spawn(worker(), "{worker}")
    machine.run(5 * ms)
    second.close()
    machine.run()
    recording = iocpsim.trace(taken)
    story = "\n".join(recording.narration())
    for sentence in (
        "Packet 1 arrives and goes straight to {worker}",
        "{worker} leaves reads",
        "All {done}",
        "Get fails",
    ):
        assert sentence in story
    assert len(iocpsim.save(recording, tmp_path)) == 3


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda result: plot.columns(result, "latency_mean"), "did you mean `latency_mean_s`"),
        (lambda result: plot.resources(result), "no resources"),
        (lambda result: plot.heatmap(result), "port.concurrency is not swept"),
        (lambda result: iocpsim.save(result.summary, "out"), "not a DataFrame"),
        (lambda result: plot.sizing(result), "takes what iocpsim.size returns, not a Result"),
        (lambda result: plot.throughput(result.scenario), "takes what iocpsim.run returns"),
        (lambda result: plot.over_time(result), "no timed load"),
        (lambda result: iocpsim.load("overshoot", ["a=1"]), "is not a dict of dotted keys"),
        (
            lambda result: iocpsim.run("overshoot", jobs="1", advice=False),
            "jobs must be a whole number",
        ),
        (lambda result: iocpsim.run({}, advice=False), "is not a scenario"),
    ],
)
def test_misuse_from_python_is_named(pools, misuse, message):
    with pytest.raises(iocpsim.InputError, match=message):
        misuse(pools)


def test_python_values_and_names_are_accepted():
    assert iocpsim.run("overshoot", jobs=1, advice=False).summary.active_max[0] == 2
    swept = iocpsim.load("overshoot", {"sweep.pool.threads": range(2, 4)})
    assert [point.model.front.threads for point in swept.points] == [2, 3]


def test_a_dataframe_keeps_variants_as_they_were_written():
    result = simulate("[cpu: 1ms]", "{arrivals: [0]}", extra="variants: {'1.10': , '007': , =a: }")
    assert list(result.summary.variant) == ["1.10", "007", "=a"]


def test_chinese_is_drawn_where_a_font_for_it_is_installed():
    if not any("CJK" in font.name or "YaHei" in font.name for font in fontManager.ttflist):
        pytest.skip("no font for Chinese")
    figure = Figure()
    plot.throughput(simulate("[cpu: 1ms]", "{arrivals: [0]}", name="完成端口"), figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        figure.savefig(io.BytesIO())


def test_a_thinned_counter_does_not_hold_a_brief_peak():
    blips = {
        1000 * blip + step: level for blip in range(50) for step, level in enumerate((2, 1, 0))
    }
    kept = peaks(blips, 120)
    assert len(kept) <= 120
    assert all(end - start <= 2 for (start, level), (end, _) in pairwise(kept) if level)


def test_the_slowest_request_is_outlined_on_its_thread_however_many_there_are():
    kinds = "{quick: {steps: [block: 1ms]}, slow: {weight: 0, steps: [block: 5ms]}}"
    load = f"{{arrivals: [{'0, ' * 99}{{at: 0, kind: slow}}]}}"
    recording = iocpsim.trace(
        scenario(kinds, load, threads=100, port__wake_order="fifo"), slowest=True
    )
    _, frames = iocpsim.plot.timeline(recording)[1].collections
    [frame] = frames.get_paths()
    assert frame.get_extents().width == pytest.approx(5e6)


def test_a_sizing_chart_shows_trials_in_which_nothing_fails():
    load = "{phases: [burst: 20], timeout: 30ms, retries: 0}"
    found = iocpsim.size(scenario("[block: 20ms]", load, goals__failed="0.5%"), jobs=1)
    low, high = iocpsim.plot.sizing(found).get_ylim()
    assert low <= 0 < 0.05 < high


def test_a_map_of_cpu_use_is_brightest_where_the_cpus_are_busy():
    sweep = {"sweep.pool.threads": [1, 2], "sweep.port.concurrency": [1, 2], "run.requests": 100}
    ax = iocpsim.plot.heatmap(simulate("[cpu: 1ms]", cpus=2, **sweep), ["cpu_busy"], Figure())
    assert ax.images[0].get_array().tolist() == [[0.5, 0.5], [0.5, 1]]
    assert ax.images[0].colorbar.ax.get_xticklabels()[-1].get_text() == "fully busy"
