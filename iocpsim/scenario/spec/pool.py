"""The keys of a port, and of the threads that serve it."""

# mypy: disable-error-code="assignment, arg-type"

from typing import Annotated, Self

from pydantic import Field, PlainValidator, ValidationInfo, model_validator

from iocpsim.scenario import limits
from iocpsim.scenario.model.pools import POLICIES, Pool, PortOptions
from iocpsim.scenario.problems import Refusal, shown, suggest
from iocpsim.scenario.units import UNLIMITED, parse_count

from .fields import (
    PROCESSORS,
    WORDS,
    Duration,
    Flag,
    Section,
    Threads,
    choice,
    count,
    cpu_count,
    parsed,
    positive_time,
    word,
)

_OF_DOTNET = {"threads": PROCESSORS, "grow_delay": "500ms", "idle_timeout": "20s"}
_DEFAULTS = {"dotnet": _OF_DOTNET, "framework": _OF_DOTNET | {"io_threads": PROCESSORS}}


def _concurrency(value: object, info: ValidationInfo) -> int:
    if word(value) == "unlimited":
        return UNLIMITED
    if word(value).isalpha():
        raise ValueError(f"{shown(value)} is not a number; {suggest(value, ['unlimited'])}")
    return parse_count(value, 0, UNLIMITED, cpu_count(info)) or cpu_count(info)


def _copies(value: object, info: ValidationInfo) -> int:
    return parse_count(value, 1, limits.COPIES, cpu_count(info))


class PortSpec(Section):
    """The completion port."""

    concurrency: Annotated[int, PlainValidator(_concurrency), WORDS] = Field(
        0,
        description="The concurrency value: how many threads the port lets be active at once. It "
        "is a count, a multiple such as `2x`, `unlimited`, or 0 for the CPU count.",
    )
    wake_order: Annotated[str, choice("lifo", "fifo")] = Field(
        "lifo",
        description="Which parked thread is woken: the last to park (`lifo`), as on Windows, or "
        "the first (`fifo`).",
    )
    batch: Annotated[int, count(1, limits.THREADS)] = Field(
        1,
        description="The most packets that a thread takes in one call, as with "
        "GetQueuedCompletionStatusEx.",
    )
    dequeue_cost: Duration = Field(
        "0us", description="The CPU time of each call that returns packets."
    )
    lock_time: Duration = Field(
        "0us", description="How long each post and each dequeue holds the port's own lock."
    )


class PoolSpec(Section):
    """The threads that serve the port."""

    policy: Annotated[str, choice(*POLICIES)] = Field(
        "fixed",
        description="How the pool gets its threads: `fixed`, `growing`, `dotnet`, `framework` or "
        "`per_request`.",
    )
    threads: Threads = Field(
        "2x", description="The size of the pool, or the minimum of a pool that grows."
    )
    max_threads: Threads = Field(32_767, description="The most threads that a pool may grow to.")
    grow_delay: Duration = Field(
        "0us", description="How long work must wait before the pool adds a thread."
    )
    idle_timeout: Annotated[int | None, parsed(positive_time, never=None)] = Field(
        "never", description="How long a thread above the minimum stays parked before it exits."
    )
    create_cost: Duration = Field(
        "0us", description="The CPU time that it takes to create a thread during the run."
    )
    hill_climbing: Flag = Field(
        True, description="Whether .NET's pool adds and removes threads by watching its throughput."
    )
    cooperative_blocking: Flag = Field(
        True, description="Whether .NET's pool adds threads for those that block on a task."
    )
    io_threads: Threads = Field(
        "1x", description="The minimum of .NET Framework's second pool, which is for I/O."
    )
    copies: Annotated[int, PlainValidator(_copies), WORDS] = Field(
        1,
        description="How many copies of the pool and its port there are. Each connection uses one "
        "of them.",
    )

    @classmethod
    def expand(cls, value: object) -> object:
        if not isinstance(value, dict):
            return super().expand(value)
        if policy := POLICIES.get(word(value.get("policy"))):
            return _DEFAULTS.get(policy.name, {}) | value
        if value.keys() & {"max_threads", "grow_delay", "idle_timeout"}:
            return {"policy": "growing"} | value
        return value

    @model_validator(mode="after")
    def _has_room_to_grow(self) -> Self:
        policy = POLICIES[self.policy]
        if policy.grows and policy.reuses_threads and self.max_threads < self.threads:
            raise Refusal(
                ("max_threads",), f"{self.max_threads} is below `threads`, {self.threads}"
            )
        if (threads := self.copies * self.threads) > limits.THREADS:
            raise Refusal(
                ("copies",), f"makes {threads:,} threads in all; the limit is {limits.THREADS:,}"
            )
        if self.policy in _DEFAULTS and not self.grow_delay:
            raise Refusal(("grow_delay",), "is the period of .NET's starvation check; not 0")
        return self

    def compiled(self, name: str, port: PortSpec, processors: int) -> Pool:
        policy = POLICIES[self.policy]
        options = {"policy": policy, "port": PortOptions(**dict(port))}
        options["cooperative_blocking"] = self.cooperative_blocking and not policy.has_io_threads
        return Pool(name, **dict(self) | options, processors=processors)


class NamedPool(PoolSpec):
    """One of several pools, with a port of its own."""

    port: PortSpec = Field({})

    @classmethod
    def expand(cls, value: object) -> object:
        value = super().expand(value)
        return value | port_for(value, value.get("port")) if isinstance(value, dict) else value


def port_for(pool: object, port: object) -> dict[str, object]:
    """The `port` key, where the pool's policy overrides it."""
    policy = POLICIES.get(word(pool.get("policy"))) if isinstance(pool, dict) else None
    if policy and not policy.gated and isinstance(port := port or {}, dict):
        return {"port": port | {"concurrency": "unlimited", "batch": 1}}
    return {}
