"""The table of metrics."""

import pickle

import pytest
from helpers import simulate

import iocpsim
from iocpsim.measure import metrics


@pytest.mark.parametrize("name", ["latency_p99", "read.latency_p99"])
def test_a_misspelt_metric_is_an_error(name):
    [point] = simulate("[cpu: 1ms]", "{arrivals: [0]}").points
    with pytest.raises(iocpsim.InputError, match="did you mean `latency_p99_s`"):
        point[name]


def test_a_metric_keeps_its_owner_and_unit_between_processes():
    sent = pickle.loads(pickle.dumps(metrics.P99.of("v1.read")))
    assert (sent, sent.owner, sent.unit, sent.base) == (
        "v1.read.latency_p99_s",
        "v1.read",
        "s",
        "latency_p99_s",
    )
