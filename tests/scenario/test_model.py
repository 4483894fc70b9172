"""The compiled model: one for each meaning, and with no shortcut that a feature has not allowed."""

import pickle
from dataclasses import dataclass, replace

import pytest
from helpers import exp, scenario

from iocpsim.experiment.exact import exact
from iocpsim.experiment.replicate.overload import surely_overloaded
from iocpsim.experiment.replicate.replication import replicate
from iocpsim.scenario import Shortcut
from iocpsim.scenario.model.model import Admission
from iocpsim.scenario.model.pools import Policy
from iocpsim.scenario.model.shortcuts import ALL, NONE, holding_for
from iocpsim.scenario.model.sources import Kind
from iocpsim.scenario.model.steps import Compute
from iocpsim.scenario.model.times import Exponential

WORK = f"[cpu: {exp('1ms')}]"


def model(*args, **kwargs):
    return scenario(*args, **kwargs).points[0].model


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"load": "{rate: 50/s, for: 2s}"}, {"load": "{phases: [{rate: 50/s, for: 2s}]}"}),
        ({"load": "{clients: 5, for: 2s}"}, {"load": "{phases: [{clients: 5, for: 2s}]}"}),
        ({"load": "{arrivals: [2ms, 1ms]}"}, {"load": "{arrivals: [{at: 1ms}, {at: 2ms}]}"}),
        ({"threads": "2x"}, {"threads": 16}),
        ({"resources__db": 3}, {"resources__db": {"slots": 3, "fair": True}}),
    ],
)
def test_two_spellings_give_one_model(one, other):
    assert len({model(WORK, **one), model(WORK, **other)}) == 1


def test_a_model_is_frozen_and_can_be_sent_to_a_worker():
    made = model(WORK, resources__db=3)
    assert pickle.loads(pickle.dumps(made)) == made
    with pytest.raises(AttributeError):
        made.front.threads = 1
    with pytest.raises(TypeError):
        made.resources["db"] = None


@pytest.mark.parametrize(
    ("changes", "lost"),
    [
        ({}, NONE),
        ({"port__batch": 4}, Shortcut.THEORY),
        ({"pool__policy": "dotnet"}, Shortcut.THEORY),
        ({"admission__max_queue": 9}, ~Shortcut.BOUNDS),
        ({"load": "{arrivals: [0]}"}, ALL),
    ],
)
def test_a_feature_takes_away_the_shortcuts_that_it_does_not_declare(changes, lost):
    assert holding_for(model(WORK, **{"load": "{rate: 10/s}"} | changes)) == ~lost


class NewStep(Compute):
    pass


class NewTime(Exponential):
    pass


@dataclass(frozen=True)
class WithANewKey(Admission):
    shortcuts = ALL

    new_key: int = 0


def with_step(known, step):
    kinds = frozendict({"": Kind(1, (step,))})
    return replace(known, sources=(replace(known.load, kinds=kinds),))


ADDITIONS = {
    "step": lambda known: with_step(known, NewStep(Exponential(10**6))),
    "time": lambda known: with_step(known, Compute(NewTime(10**6))),
    "key": lambda known: replace(known, admission=WithANewKey(new_key=1)),
    "policy": lambda known: replace(
        known, pools=(replace(known.front, policy=Policy("fixed", grows=False)),)
    ),
}


@pytest.mark.parametrize("add", ADDITIONS.values(), ids=ADDITIONS)
def test_a_feature_that_declares_nothing_gets_no_exact_value_and_no_bound(add):
    busy, overloaded = (model(WORK, f"{{rate: {rate}/s}}") for rate in (4000, 9000))
    assert exact(busy)
    assert not exact(add(busy))
    assert surely_overloaded(overloaded)
    assert not surely_overloaded(add(overloaded))


def test_a_feature_that_declares_nothing_gets_no_control_variates():
    known = model(WORK, "{rate: 4000/s}", run__requests=5000)
    plain = replicate(ADDITIONS["time"](known), 0).columns
    assert "plain_latency_mean_s" not in plain
    assert plain["latency_mean_s"] == replicate(known, 0).columns["plain_latency_mean_s"]


def test_a_new_key_costs_nothing_until_it_is_used():
    known = model(WORK, "{rate: 4000/s}")
    assert exact(replace(known, admission=WithANewKey())) == exact(known)
