"""When the slowest request's trouble is said to have begun."""

from iocpsim.experiment.slowest import Slowest


def onset(latencies):
    course = [(100 * column, latency) for column, latency in enumerate(latencies)]
    return Slowest("1", 900, 1000, course).onset


def test_the_onset_is_the_last_calm_moment():
    assert onset([1, 1, 2, 50, 100]) == 200


def test_a_server_that_is_quick_only_while_empty_has_no_onset():
    assert onset([1, 90, 100, 95, 100]) is None
