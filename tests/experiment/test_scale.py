"""`load.scale` multiplies any load."""

import pytest
from helpers import exp, scenario

import iocpsim


def load(text):
    return scenario("{a: {steps: [cpu: 1ms]}, b: {steps: [cpu: 2ms]}}", text).points[0].model.load


@pytest.mark.parametrize(
    ("scaled", "by_hand"),
    [
        ("{rate: 100/s, scale: 1.5}", "{rate: 150/s}"),
        ("{rate: 100/s, for: 2s, scale: 2x}", "{rate: 200/s, for: 2s}"),
        ("{clients: 10, scale: 50%}", "{clients: 5}"),
        ("{clients: 1, scale: 0.1}", "{clients: 1}"),
        (
            "{phases: [{rate: 10/s, for: 1s}, {burst: 5}, {ramp_to: 40/s, for: 1s}], scale: 2}",
            "{phases: [{rate: 20/s, for: 1s}, {burst: 10}, {ramp_to: 80/s, for: 1s}]}",
        ),
        (
            "{phases: [{clients: 4, for: 1s}, {ramp_to: 0, for: 1s}], scale: 3}",
            "{phases: [{clients: 12, for: 1s}, {ramp_to: 0, for: 1s}]}",
        ),
        (
            "{arrivals: [{at: 0, kind: a}, {at: 3ms, kind: b}], scale: 2}",
            "{arrivals: [{at: 0, kind: a}, {at: 1ms, kind: a}, {at: 2ms, kind: b},"
            " {at: 3ms, kind: b}]}",
        ),
    ],
)
def test_a_scaled_load_is_that_load_written_out(scaled, by_hand):
    assert load(scaled) == load(by_hand)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{rate: 1/s, scale: 0}", "outside the limits"),
        ("{clients: 500000, scale: 3}", "makes 1,500,000 clients"),
        ("{saturated: true, scale: 2}", "does not go with `saturated`"),
    ],
)
def test_a_scale_that_cannot_be_is_refused(text, message):
    with pytest.raises(iocpsim.InputError, match=message):
        load(text)


def test_size_finds_how_far_traffic_can_grow():
    # M/M/1 has a mean of 1 / (1000 - rate) s, which is 2 ms at five times 100/s.
    phases = "{phases: [{rate: 100/s, for: 10s}, {rate: 100/s, for: 10s}]}"
    asked = scenario(f"[cpu: {exp('1ms')}]", phases, cpus=1, threads=1, goals__mean="2ms")
    [answer] = iocpsim.size(asked, vary="load.scale", jobs=1).to_dict()["answers"]
    assert answer["value"] == pytest.approx(4.85, abs=0.2)
    with pytest.raises(iocpsim.InputError, match=r"use --vary load\.scale"):
        iocpsim.size(asked, vary="load.rate", jobs=1)
