"""Naming what limits throughput."""

from collections import Counter

from iocpsim.measure import metrics
from iocpsim.scenario import Setup
from iocpsim.server import Reading, Server

CPUS = "the CPUs"
POOL = "the pool"
GATE = "the concurrency value"
LOAD = "the load"

_FULL = 0.95


def resource(name: str) -> str:
    return f"the resource {name}"


def of_steady_run(setup: Setup, reading: Reading) -> str:
    if setup.load.rate:
        return LOAD  # it finishes all that is sent
    columns, limit = reading.columns, setup.port.concurrency
    uses = {CPUS: columns[metrics.CPU]}
    uses |= {resource(name): columns[metrics.USE.of(name)] for name in setup.resources}
    busiest = max(uses, key=uses.__getitem__)
    if uses[busiest] >= _FULL:
        return busiest
    if setup.load.clients and not columns[metrics.TIME_QUEUED] > 0.1 * columns[metrics.MEAN]:
        return LOAD
    if limit < min(setup.machine.cpus, setup.pool.most) and reading.at_limit > 0.5:
        return GATE
    if not setup.pool.can.grows and columns[metrics.THREADS_USED] < setup.pool.threads:
        return LOAD if setup.load.clients else busiest
    return POOL


def waiting_now(server: Server, cpu_busy: float) -> Counter[str]:
    """Waiting requests, by what they wait for. `cpu_busy` is since the last look."""
    port, dispatcher = server.stage.port, server.machine.dispatcher
    for_slots = {resource(name): len(each.waiters) for name, each in server.resources.items()}
    waiting = Counter(for_slots)
    waiting[CPUS] = dispatcher.ready_threads
    if cpu_busy >= _FULL:
        waiting[CPUS] += len(port.queue)
    elif port.parked and port.limit < server.machine.cpus:
        waiting[GATE] += len(port.queue)
    else:  # threads that wait for a resource are missing from the pool because of it
        longest = max(for_slots, key=for_slots.__getitem__, default=POOL)
        waiting[longest if for_slots.get(longest) else POOL] += len(port.queue)
    return waiting


def of_timed_run(waited_ns: Counter[str], latency_ns: int) -> str:
    return waited_ns.most_common(1)[0][0] if waited_ns.total() > 0.25 * latency_ns else LOAD
