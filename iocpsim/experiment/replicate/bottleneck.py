"""Naming what limits a server."""

import math
from collections.abc import Callable
from itertools import cycle

from iocpsim.measure import metrics
from iocpsim.scenario import Demand, Model, Pool
from iocpsim.scenario.model.demand import (
    ADMISSION,
    CPUS,
    GATE,
    LOAD,
    POOL,
    located,
    of_pool,
    resource,
)
from iocpsim.server import Reading

FULL = 0.95
NEARLY_FULL = 0.8
_ROOMY = 0.7
_IDLE, _IDLE_IF_ROOMY = 4, 2  # times as long held as a holder's own steps take


def of_closed_run(model: Model, reading: Reading, more_threads_help: Callable[[Pool], bool]) -> str:
    columns, delays = reading.columns, reading.delays
    demand, uses = Demand(model), _uses(model, reading)
    busiest = max(uses, key=uses.__getitem__)
    by_demand = demand.needs[demand.scarcest].use(columns[metrics.THROUGHPUT])
    if (full := _full(model, reading)) and (
        model.load.saturated or _worth_removing(model, reading, 1)
    ):
        return full
    if model.load.clients:
        if not _worth_removing(model, reading, max(by_demand, uses[busiest])):
            return ADMISSION if columns.get(metrics.REJECTED, 0) > 0.01 else LOAD
        limit = max(delays, key=delays.__getitem__)
    elif (
        model.front.port.concurrency < min(model.machine.cpus, model.front.most)
        and reading.at_limit > 0.5
    ):
        limit = of_pool(GATE, model.front.name)
    else:
        spare = not model.front.policy.grows and columns[metrics.THREADS_USED] < model.front.threads
        limit = busiest if spare else of_pool(POOL, model.front.name)
    # Every thread may be taken, and yet one more only lengthen the line for a lock.
    contended = max(
        map(resource, model.resources), key=lambda name: delays.get(name, 0), default=""
    )
    plain, pool = located(limit, model)
    if plain != POOL:
        return limit
    if contended in delays and not more_threads_help(pool):
        return contended
    # Threads are also taken while they wait for a CPU. Which has more to give, if set free?
    working = columns[metrics.THROUGHPUT] * demand.on_a_thread_at_most(pool) / 1e9 / pool.most
    nearly_full = working > 0 and uses[CPUS] > NEARLY_FULL  # a pool that grows would, if it helped
    return CPUS if nearly_full and 1 / working - 1 > 1.7 * (1 / uses[CPUS] - 1) else limit


def _uses(model: Model, reading: Reading) -> dict[str, float]:
    slots = {resource(name): reading.columns[metrics.USE.of(name)] for name in model.resources}
    return {CPUS: reading.columns[metrics.CPU], **slots}


def _full(model: Model, reading: Reading) -> str | None:
    """The CPUs or a resource, if nearly always in use; or what keeps that resource so."""
    uses, demand = _uses(model, reading), Demand(model)
    busiest, rate = max(uses, key=uses.__getitem__), reading.columns[metrics.THROUGHPUT]
    if not uses[busiest] >= FULL:
        return None
    # Slots are also in use while their holders wait for a thread or a CPU.
    own, scarcest = (demand.needs[name].use(rate) for name in (busiest, demand.scarcest))
    if own < NEARLY_FULL < uses[CPUS]:
        return CPUS
    return demand.scarcest if busiest != CPUS and scarcest > max(0.85, own + 0.03) else busiest


def _worth_removing(model: Model, reading: Reading, use: float) -> bool:
    """Whether no delays would gain at least half of what more clients could."""
    turn = reading.columns[metrics.MEAN] + model.load.think.moments.mean / 1e9
    delay = sum(reading.delays.values())
    gain = delay / (turn - delay) if turn > delay else math.inf
    return bool(delay) and gain > max(0.02, min(1, 1 / (use or 1) - 1) / 2)


def of_open_run(model: Model, reading: Reading) -> str:
    """Under a steady load, waiting limits nothing while all that is sent gets done."""
    columns, delays = reading.columns, reading.delays
    refuses = columns.get(metrics.REJECTED, 0) > 0.01
    if (model.load.timed or refuses) and sum(delays.values()) > 0.25 * columns[metrics.MEAN]:
        full, longest = _full(model, reading), _longest_wait(model, reading)
        if full not in (None, CPUS) and located(longest, model)[0] == POOL:
            needs = (each.needs[str(full)] for each in Demand(model).in_each_phase)
            if min(needs).use(columns[metrics.THROUGHPUT]) < 0.5:  # its holders lack threads
                return longest
        return full or longest
    if not refuses:
        return LOAD
    demand = Demand(model)
    for stretch, then in zip(model.load.stretches, cycle(demand.in_each_phase)):
        if stretch.last_rate > 0.9 * then.capacity:  # to admit more would only lengthen the line
            return then.scarcest
    if demand.needs[demand.scarcest].use(columns[metrics.THROUGHPUT]) > 0.9:
        return demand.scarcest
    # A queue is full only for want of something; an in-flight limit can be the limit by itself.
    queues = delays and not model.admission.max_in_flight
    return max(delays, key=delays.__getitem__) if queues else ADMISSION


def _longest_wait(model: Model, reading: Reading) -> str:
    """But not for slots whose holders spend their time waiting for a thread or a CPU."""
    delays, machine = reading.delays, model.machine
    longest, *others = sorted(delays, key=delays.__getitem__, reverse=True)
    if longest == CPUS or longest not in (uses := _uses(model, reading)) or not others:
        return longest
    phases = Demand(model).in_each_phase
    need = max(each.needs[longest] for each in phases)
    own = need._replace(time=need.time + machine.context_switch + machine.cache_refill)
    # Slots that the load alone could never fill need less to be shown innocent.
    bursts = model.load.script or any(stretch.burst for stretch in model.load.stretches)
    roomy = not bursts and max(own.use(each.peak_rate) for each in phases) < _ROOMY
    times = _IDLE_IF_ROOMY if roomy else _IDLE
    idle_holders = uses[longest] > times * own.use(reading.columns[metrics.THROUGHPUT])
    return others[0] if idle_holders and delays[others[0]] > delays[longest] / 10 else longest
