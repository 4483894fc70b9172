"""Changes to how a server is built or hosted. Each is tried at one value, so it has its keys."""

import math
from collections.abc import Iterator

from iocpsim.experiment.findings.of_advice import Action
from iocpsim.scenario import THREADS, Model, Pool, limits
from iocpsim.scenario.model.pools import COPIES, MAX_THREADS
from iocpsim.scenario.read.edits import Edits, keyed, scaled
from iocpsim.scenario.read.values import value_in

type Redesigns = Iterator[tuple[Action, Edits]]


def redesigns(model: Model) -> Redesigns:
    yield from _of_interruptions(model)
    for pool in model.pools:
        yield from _of_a_pool(model, pool)
    if (count := model.load.connections) and model.tells_connections_apart:
        more = keyed({"load.connections": 2 * count})
        yield Action("connections", "connections", count, 2 * count), more


def _of_interruptions(model: Model) -> Redesigns:
    machine, data = model.machine, model.written.data
    if machine.quota and (cpus := machine.quota.cpus) < machine.cpus:
        more = min(2 * cpus, machine.cpus)
        yield Action("quota", "quota", cpus, more), keyed({"machine.quota.cpus": f"{more:g}"})
    if machine.pauses:
        path, length = ("machine", "pauses", "for"), machine.pauses.length.moments.mean / 1e9
        shorter: Edits = {path: scaled(value_in(data, path), 0.5)}
        yield Action("pauses", "pauses", length, length / 2), shorter
    used = {job.pool for job in model.background.values()}
    if model.front.name in used and all(pool.name != "background" for pool in model.pools):
        edits: Edits = {("pools", "background"): {"threads": "2x"}}
        if not model.front.name:
            pool = (value_in(data, ("pool",)) or {}) | {"port": value_in(data, ("port",)) or {}}
            pools = {"requests": pool, "background": {"threads": "2x"}}
            edits = {("pool",): None, ("port",): None, ("pools",): pools}
        edits |= {("background", name, "pool"): "background" for name in model.background}
        yield Action("background", "background"), edits


def _of_a_pool(model: Model, pool: Pool) -> Redesigns:
    if pool.policy.has_io_threads:
        action = Action("runtime", "runtime", owners=(pool.name,))
        yield action, keyed({pool.key("pool.policy"): "dotnet"})
    copies = 1 if pool.copies > 1 else min(model.machine.cpus, limits.COPIES)
    if copies != pool.copies and (pool.copies > 1 or pool.port.lock_time):
        sizes = {THREADS: pool.threads} | ({MAX_THREADS: pool.most} if pool.policy.grows else {})
        changes = {
            pool.key(key): min(math.ceil(size * pool.copies / copies), limits.THREADS)
            for key, size in sizes.items()
        }
        action = Action("copies", "copies", pool.copies, copies, (pool.name,))
        yield action, keyed(changes | {pool.key(COPIES): copies})
