"""Handles, overlapped I/O and the status block."""

import pytest
from bench import Bench

from iocpsim.kernel import Handle, ms


@pytest.fixture
def bench():
    return Bench(cpus=2)


def bound(bench, key="key", **options):
    handle = Handle(**options)
    handle.bind(bench.port, key)
    return handle


def drain(bench):
    packets = []

    def worker():
        while packet := (yield bench.port.get(timeout=0)):
            packets.append(packet)

    bench.spawn(worker())
    bench.run()
    return packets


def test_completions_carry_their_handles_key(bench):
    bound(bench, "slow").start(2 * ms, transferred=20)
    bound(bench, "quick").start(1 * ms, transferred=10)
    bench.run()
    assert [(c.key, c.transferred) for c in drain(bench)] == [("quick", 10), ("slow", 20)]
    assert bench.port.limit == 2


def test_the_status_block_is_written_at_dequeue(bench):
    overlapped = bound(bench).start(1 * ms, transferred=512)
    bench.run()
    assert (overlapped.status, overlapped.transferred) == ("ERROR_IO_PENDING", 0)
    drain(bench)
    assert (overlapped.status, overlapped.transferred) == ("ERROR_SUCCESS", 512)


@pytest.mark.parametrize(("skip", "packets"), [(False, 1), (True, 0)])
def test_immediate_success_queues_a_packet_unless_skipped(bench, skip, packets):
    assert bound(bench, skip_on_success=skip).start(0).status == "ERROR_SUCCESS"
    assert len(drain(bench)) == packets


def test_an_immediate_error_is_written_at_once_and_queues_nothing(bench):
    assert bound(bench).start(0, error="ERROR_BROKEN_PIPE").status == "ERROR_BROKEN_PIPE"
    assert drain(bench) == []


def test_a_later_error_and_a_cancellation_each_queue_one_packet(bench):
    handle = bound(bench, skip_on_success=True)
    handle.start(1 * ms, error="ERROR_BROKEN_PIPE")
    handle.cancel(handle.start(2 * ms))
    bench.run()
    assert [c.status for c in drain(bench)] == ["ERROR_OPERATION_ABORTED", "ERROR_BROKEN_PIPE"]


def test_a_closed_port_keeps_its_packets_until_its_handles_close(bench):
    handle = bound(bench)
    handle.start(1 * ms)
    bench.port.close()
    bench.run()
    assert len(bench.port.queue) == 1
    handle.close()
    bench.run()
    assert not bench.port.queue
