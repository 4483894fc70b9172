"""A port, the threads that serve it, and what each policy for those threads can do."""

from dataclasses import dataclass, replace
from typing import Annotated

from .shortcuts import ALL, NONE, SIMULATED, Shortcut

THREADS, MAX_THREADS = "pool.threads", "pool.max_threads"
CONCURRENCY, BATCH_SIZE = "port.concurrency", "port.batch"
IO_THREADS, COPIES = "pool.io_threads", "pool.copies"
_MOST_IO_THREADS, _IO_IDLE_NS = 1000, 15 * 10**9


@dataclass(frozen=True)
class Policy:
    """What the rest of the program may assume of a policy. server/policies has its behaviour."""

    shortcuts = ALL

    name: Annotated[str, ALL]
    allows: Annotated[Shortcut, ALL] = NONE
    grows: Annotated[bool, ALL] = True
    #: If not, it has no minimum.
    reuses_threads: Annotated[bool, ALL] = True
    #: If not, its port has no limit and no batches, whatever the scenario says.
    gated: Annotated[bool, ALL] = True
    #: By default, and so no lower minimum is worth advising.
    keeps_one_per_cpu: Annotated[bool, ALL] = False
    makes_up_for_task_waits: Annotated[bool, ALL] = False
    has_io_threads: Annotated[bool, ALL] = False


FIXED = Policy("fixed", ALL, grows=False)
GROWING = Policy("growing", SIMULATED)
DOTNET = Policy(
    "dotnet", SIMULATED, gated=False, keeps_one_per_cpu=True, makes_up_for_task_waits=True
)
FRAMEWORK = Policy("framework", SIMULATED, gated=False, keeps_one_per_cpu=True, has_io_threads=True)
PER_REQUEST = Policy("per_request", SIMULATED, reuses_threads=False, gated=False)
POLICIES = frozendict(
    {each.name: each for each in (FIXED, GROWING, DOTNET, FRAMEWORK, PER_REQUEST)}
)


@dataclass(frozen=True)
class PortOptions:
    shortcuts = ALL

    concurrency: Annotated[int, ALL]
    wake_order: Annotated[str, ALL]
    batch: Annotated[int, SIMULATED] = 1
    dequeue_cost: Annotated[int, SIMULATED] = 0
    lock_time: Annotated[int, SIMULATED] = 0


@dataclass(frozen=True)
class Pool:
    shortcuts = ALL

    name: Annotated[str, ALL]  # a lone pool needs none
    port: Annotated[PortOptions, ALL]
    policy: Annotated[Policy, ALL]
    threads: Annotated[int, ALL]
    max_threads: Annotated[int, ALL]
    grow_delay: Annotated[int, ALL]
    idle_timeout: Annotated[int | None, ALL]
    create_cost: Annotated[int, ALL]
    hill_climbing: Annotated[bool, ALL]
    cooperative_blocking: Annotated[bool, ALL]
    io_threads: Annotated[int, ALL]
    processors: Annotated[int, ALL]  # as .NET counts them
    copies: Annotated[int, SIMULATED] = 1  # each with the port and the threads above

    @property
    def least(self) -> int:
        return self.threads if self.policy.reuses_threads else 0

    @property
    def most(self) -> int:
        return self.max_threads if self.policy.grows else self.threads

    @property
    def grows_slowly(self) -> bool:
        """Such a pool's minimum matters only from cold: given time, any will do."""
        return self.policy.grows and bool(self.grow_delay)

    def of_io_threads(self) -> Pool:
        """.NET Framework's second pool, which keeps one thread however idle it is."""
        port = replace(self.port, concurrency=self.processors)
        most = max(_MOST_IO_THREADS, self.io_threads)
        return replace(
            self, port=port, policy=GROWING, threads=1, max_threads=most, idle_timeout=_IO_IDLE_NS
        )

    def key(self, key: str) -> str:
        """A key under `pool` or `port`, as it is written for this pool."""
        return f"pools.{self.name}.{key.removeprefix('pool.')}" if self.name else key
