"""Measurements beside the model, and fitting to them. The figures come from formulas."""

import json

import pandas as pd
import pytest
from helpers import exp, said, scenario, simulate
from pytest import approx

import iocpsim
from iocpsim import theory
from iocpsim.experiment.findings.of_fits import Distrust, Inflated, Match, Misfit
from iocpsim.scenario.read.document import read
from iocpsim.scenario.read.rewrite import rewritten

HANDLER = "[cpu: {exponential: $work}, block: {exponential: $wait}]"


def finite_source(clients, work=0.002, wait=0.007):
    use = theory.finite_source_use(1, clients, wait / work)
    return {"load": {"clients": clients}, "throughput": f"{use / work}/s", "cpu": use}


def fit(handler, params, rows, *keys, **changes):
    model = scenario(handler, "{clients: 1}", 1, 64, params=params, measured=rows, **changes)
    return iocpsim.fit(model, keys or [f"params.{name}" for name in params], jobs=1, cache=False)


def test_run_says_how_far_off_the_model_is_and_where(tmp_path):
    rows = [{"load": {"clients": n}, "throughput": f"{x}/s"} for n, x in ((1, 100), (4, 320))]
    result = simulate(
        "[block: 10ms]", "{clients: 1}", measured=rows, sweep={"load.clients": [2, 8]}
    )
    assert len(result.summary) == 2
    [error] = result.found(Match).errors
    assert (error.load.clients, error.model, error.real) == (4, pytest.approx(400, rel=1e-3), 320)
    assert result.verdict[1].startswith("The model does not match")
    assert [line.get_xydata().tolist() for line in iocpsim.plot.throughput(result).lines[1:]] == [
        [[1, 100], [4, 320]]
    ]
    iocpsim.save(result, tmp_path)
    errors = pd.read_csv(tmp_path / "measured.csv").throughput_per_s_error
    assert list(errors) == approx([0, 0.25], abs=0.002)


def test_the_server_measured_is_the_first_variant_with_the_files_own_values():
    extra = (
        "variants: {now: {machine.cpus: 3}, then: {machine.cpus: 5}}\nsweep: {pool.threads: [1]}"
    )
    [row] = scenario("[cpu: 1ms]", threads=7, extra=extra, measured=[finite_source(2)]).measured
    assert (row.model.machine.cpus, row.model.front.threads, row.model.load.clients) == (3, 7, 2)


def test_the_model_gets_the_samples_that_wrk_adds():
    # The mean is 20 ms, so each request of 1,010 ms adds 49, from 990 ms down to 30 ms. A hundred
    # requests then make 149 samples, and the slowest tenth of those end at the 14th of them.
    handler = "[block: {samples: [10ms, 1010ms], weights: [99, 1]}]"
    rows = [{"load": {"clients": 8}, "mean": "20ms", "wrk": {"p90": "730ms"}}]
    result = simulate(handler, "{clients: 8}", measured=rows, run__requests=20_000)
    assert result.measured.latency_p90_s[0] == approx(0.73, rel=0.04)
    assert (result.found(Inflated).true, result.found(Match).is_far_off) == (approx(0.01), False)


def test_known_values_are_recovered_from_far_off():
    found = fit(HANDLER, {"work": "10ms", "wait": "1ms"}, list(map(finite_source, (1, 6))))
    assert found.values == approx({"params.work": 0.002, "params.wait": 0.007}, rel=0.03)
    low, high = found.to_dict()["intervals"]["params.work"]
    assert 0.0018 < low < 0.002 < high < 0.0022
    assert "cannot tell" not in said(found)


def test_a_model_that_starts_overloaded_finds_its_way_back():
    rows = [{"load": {"rate": "500/s"}, "mean": "2ms"}]  # M/M/1, with 1 ms
    found = fit(f"[cpu: {exp('$work')}]", {"work": "8ms"}, rows)
    assert found.values["params.work"] == approx(0.001, rel=0.03)


def test_a_count_is_found_even_from_where_it_has_no_effect():
    rows = [{"load": {"clients": n}, "throughput": f"{x}/s"} for n, x in ((2, 200), (20, 500))]
    handler = "[{hold: db, steps: [block: $wait]}]"
    found = fit(handler, {"wait": "8ms"}, rows, "params.wait", "resources.db", resources__db=40)
    assert found.values == {"params.wait": approx(0.01, rel=0.01), "resources.db": 5}


def test_two_waits_in_a_row_cannot_be_told_apart():
    rows = [{"load": {"clients": n}, "mean": "10ms"} for n in (1, 2)]
    found = fit(f"[block: {exp('$a')}, block: {exp('$b')}]", {"a": "2ms", "b": "3ms"}, rows)
    assert sum(found.values.values()) == approx(0.01, rel=0.03)
    assert found.to_dict()["confounded"] == [["params.a", "params.b"]]
    assert "cannot tell params.a from params.b" in said(found)


def test_a_model_that_lacks_a_limit_does_not_fit():
    rows = [
        {"load": {"clients": n}, "throughput": f"{x}/s"} for n, x in ((1, 100), (2, 200), (16, 400))
    ]
    found = fit("[block: $wait]", {"wait": "10ms"}, rows)
    assert not found.fits
    assert found.verdict[0].startswith("No values fit")
    assert found.found(Misfit).how == "slows"


def test_the_real_server_is_predicted_from_its_three_lightest_loads(tmp_path, manuals_cache):
    model = iocpsim.load("web-server")
    found = iocpsim.fit(model, ["params.work", "params.query"], jobs=1)
    left_out = found.measured[~found.measured.fitted]
    assert list(left_out["load.clients"]) == [8, 12, 16, 32, 64]
    assert left_out[["throughput_per_s_error", "latency_mean_s_error"]].abs().max(axis=None) < 0.08
    iocpsim.save(found, tmp_path)
    assert "# kept back, to test the fit" in (tmp_path / "fitted.yaml").read_text(encoding="utf-8")
    again = iocpsim.load(tmp_path / "fitted.yaml")  # far from the files that it was read from
    assert again.measured == found.scenario.measured
    assert json.loads((tmp_path / "fit.json").read_bytes())["fits"]


@pytest.mark.parametrize(
    ("rows", "keys", "message"),
    [
        ([], ["params.work"], "fit needs `measured`"),
        ([finite_source(1)], ["params.work", "Params.work"], "is varied twice"),
        ([finite_source(1)], ["load.clients"], "each row has its own load"),
        ([{"load": {"clients": 1}, "meen": "1ms"}], [], "measured.0.meen: .*did you mean `mean`"),
        ([{"load": {"clients": 0}, "mean": "1ms"}], [], "load.clients: 0 is outside"),
        ([{"load": {"clients": 1}}], [], "has no figures"),
    ],
)
def test_what_cannot_be_fitted(rows, keys, message):
    with pytest.raises(iocpsim.InputError, match=message):
        fit(HANDLER, {"work": "1ms", "wait": "1ms"}, rows, *keys)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a:   1ms  # µ\nb: [1ms,  2ms]\n", "a:   2ms  # µ\nb: [1ms,  3ms]\n"),
        ("a: {b: 1}  # c\n", "a: {d: 2, b: 1}  # c\n"),
        ("# c\na:\n    b: 1\n", "# c\na:\n    d: 2\n    b: 1\n"),
        ("a:\n- file: x  # c\n  b: 1\n", "a:\n- d: 2\n  e: 3  # c\n  b: 1\n"),
        ("a:\n- 1\n# c\nb:\n", "a: [1, 2]\n# c\nb: {d: 2}\n"),
    ],
)
def test_a_rewritten_file_keeps_its_comments_and_layout(before, after, newline):
    before, after = before.replace("\n", newline), after.replace("\n", newline)
    assert rewritten(before, read(after, "").data) == after


def test_a_value_that_an_alias_shares_is_changed_alone():
    wanted = {"a": "2ms", "b": "1ms"}
    assert read(rewritten("a: &x 1ms\nb: *x", wanted), "").data == wanted


MEASURED = "measured: [{load: {clients: 4}, throughput: 400/s, mean: 10ms}]\ngoals: {p99: 1s}"


def test_a_model_that_its_measurements_contradict_meets_no_goal():
    wrong = scenario("[block: 5ms]", "{rate: 100/s}", extra=MEASURED, sweep={"pool.threads": [4]})
    wrong = iocpsim.from_text(wrong.to_yaml())
    for asked in (wrong, wrong.set({"machine.cpus": 2})):
        result = iocpsim.run(asked, jobs=1)
        assert (result.passes, result.summary.goals[0]) == (False, "undecided")
        assert result.verdict[0].startswith("Do not rely")
        assert result.advice.empty
    saved = iocpsim.size(wrong, jobs=1).to_dict()
    assert (saved["trusted"], saved["answers"][0]["verdict"][0]) == (False, result.verdict[0])
    assert iocpsim.run(wrong.set({"handler.0.block": "10ms"}), jobs=1, advice=False).passes


def test_a_change_to_a_server_that_matched_casts_no_doubt():
    right = iocpsim.from_text(scenario("[block: 10ms]", "{rate: 100/s}", extra=MEASURED).to_yaml())
    changed = iocpsim.run(right.set({"pool.threads": 2}), jobs=1, advice=False)
    assert changed.passes
    assert changed.found(Match).changed == ("pool.threads",)


def test_a_value_that_the_fit_left_open_stays_in_doubt_until_it_is_given():
    # No load test fills the slots, so any number of them fits.
    server = scenario(
        "[{hold: db, steps: [block: 10ms]}]", "{rate: 100/s}", extra=MEASURED, resources__db=40
    )
    fitted = iocpsim.from_text(iocpsim.fit(server, ["resources.db"], jobs=1).scenario.as_written())
    result = iocpsim.run(fitted, jobs=1)
    assert (result.passes, result.found(Distrust).unsettled) == (False, ("resources.db",))
    assert not iocpsim.size(fitted, jobs=1).trusted
    assert iocpsim.run(fitted.set({"resources.db": 12}), jobs=1, advice=False).passes
