"""Simulating the traffic of a log."""

import os

import numpy as np
import pytest
from helpers import exp, said, scenario, simulate
from pytest import approx

import iocpsim
from iocpsim.server.logged import logged_arrivals
from iocpsim.server.streams import Streams


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(folder, arrivals, taken):
    """An IIS log of requests that arrived at these seconds after midnight."""
    taken = np.broadcast_to(taken, len(arrivals))
    order = np.argsort(arrivals + taken)
    ends = np.datetime64("2027-01-04") + (arrivals + taken)[order].astype(int).astype("m8[s]")
    rows = zip(ends.astype(str).tolist(), (1000 * taken[order]).round().tolist(), strict=True)
    lines = (f"{end.replace('T', ' ')} {ms:.0f}\n" for end, ms in rows)
    (folder / "a.log").write_text("#Fields: date time time-taken\n" + "".join(lines), "utf-8")


def poisson(rate, seconds):
    random = np.random.default_rng(1)
    return np.sort(random.uniform(0, seconds, random.poisson(rate * seconds)))


@pytest.mark.parametrize("scale", [0.5, 1, 1.5])
def test_a_log_of_poisson_arrivals_gives_erlang_c(scale, tmp_path):
    arrivals = poisson(90, 400)
    write(tmp_path, arrivals, 0.01)
    # With two servers, Erlang C makes the mean latency S / (1 - use^2).
    use, load = scale * len(arrivals) / 400 * 0.01 / 2, f"{{log: a.log, scale: {scale}}}"
    got = simulate(f"[block: {exp('10ms')}]", load, threads=2).summary.iloc[0]
    assert got.latency_mean_s == approx(0.01 / (1 - use**2), rel=0.03)
    assert got.throughput_per_s == approx(90 * scale, rel=0.02)


def test_a_burst_that_queued_is_worked_back_to_its_instant(tmp_path):
    # 400 came at 5 s, and ended 10 ms apart. Lines placed anywhere in their second would spread
    # them by 0.41 s. The kth of 100 sorted draws is off by 0.05 s at most, as a standard deviation.
    write(tmp_path, np.append(0, np.full(400, 5.0)), np.append(0, np.arange(400) / 100))
    log = scenario("[cpu: 1ms]", "{log: a.log}").points[0].model.load.log
    assert logged_arrivals(log, Streams(1, 0))[0][1:].std() / 1e9 < 0.1


@pytest.mark.parametrize("scale", [0.5, 3])
def test_scaling_keeps_a_burst_where_it_was_and_makes_no_clumps(scale, tmp_path):
    write(tmp_path, np.append(poisson(20, 100), 40 + poisson(1000, 2)), 0)
    log = scenario("[cpu: 1ms]", f"{{log: a.log, scale: {scale}}}").points[0].model.load.log
    times, other = (logged_arrivals(log, Streams(1, n))[0] / 1e9 for n in (0, 1))
    assert np.sum((times >= 40) & (times < 42)) == approx(2040 * scale, rel=0.07)
    assert len(times) == approx(4000 * scale, rel=0.05)
    gaps = np.diff(times[times > 45])
    assert gaps.std() / gaps.mean() == approx(1, abs=0.12)  # as for an exponential
    assert not np.isin(times, other).any()


@pytest.mark.parametrize(
    ("taken", "changes", "sentence"),
    [
        (0.1, {}, "The simulation agrees with the log: mean latency is 100 ms in the log, and 100"),
        (0.3, {}, "does not agree with the log: mean latency is 300 ms in the log, and 100 ms"),
        (np.repeat([0.01, 0.01, 0.28], 100), {}, "agrees with the log only on average"),
        (
            0.3,
            {"pool.threads": 9},
            "Mean latency is 300 ms in the log, and 100 ms in the simulation",
        ),
    ],
)
def test_the_verdict_says_how_well_the_log_agrees(taken, changes, sentence, tmp_path):
    write(tmp_path, np.arange(300) / 2, taken)
    asked = scenario("[block: 100ms]", "{log: a.log}").set(changes)
    result = iocpsim.run(asked, advice=False, jobs=1, cache=False)
    assert sentence in result.verdict[0]
    column = result.points[0].course["logged_latency_mean_s"]
    assert (np.nanmin(column), np.nanmax(column)) == approx((np.min(taken), np.max(taken)))


def test_a_changed_log_is_not_answered_from_the_cache(tmp_path):
    means = []
    for arrivals in ([0, 100, 200], [0, 200, 200]):
        write(tmp_path, np.array(arrivals), 0)
        os.utime("a.log", (1, 1))
        result = iocpsim.run(scenario("[block: 50s]", "{log: a.log}", threads=1), advice=False)
        means.append(result.summary.latency_mean_s[0])
    assert means == approx([50, 200 / 3], abs=0.5)


def test_damage_is_reported_and_the_saved_scenario_finds_its_log(tmp_path):
    write(tmp_path, np.arange(20), 0.1)
    with (tmp_path / "a.log").open("a", encoding="utf-8") as file:
        file.write("2027-01-04 00:0")
    result = simulate("[block: 100ms]", "{log: a.log}")
    assert "We left out 1 line of the log as damaged or cut off." in said(result)
    iocpsim.save(result, "out")
    assert iocpsim.load("out/resolved.yaml").points[0].model == result.points[0].model
    assert "logged_latency_mean_s" in (tmp_path / "out/over-time.csv").read_text("utf-8")


def test_size_says_that_the_model_disagrees_with_the_log(tmp_path):
    write(tmp_path, np.arange(200), 0.5)
    sizing = iocpsim.size(scenario("[block: 10ms]", "{log: a.log}", goals__mean="20ms"), jobs=1)
    assert sizing.verdict[0].startswith("The simulation does not agree with the log")


def test_a_pattern_that_fits_nothing_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("time,path\n1,/orders/1\n2,/\n", encoding="utf-8")
    kinds = "{orders: {match: /order/*, steps: [cpu: 1ms]}, other: {steps: [cpu: 1ms]}}"
    assert 'fits the `match` of "orders"' in simulate(kinds, "{log: a.csv}").verdict[0]


def test_one_busy_second_does_not_hide_the_percentiles(tmp_path):
    write(tmp_path, np.append(poisson(8, 600), 300 + poisson(20, 1)), 0.08)
    wait = "{samples: [50ms, 100ms, 220ms], weights: [60, 39, 1]}"
    assert simulate(f"[block: {wait}]", "{log: a.log}", threads=2).summary.status[0] == "ok"
