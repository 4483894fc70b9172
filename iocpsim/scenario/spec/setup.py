"""Everything about one simulated server: a point of a sweep, checked and in plain numbers."""

# Defaults are in the user's notation, and become the annotated types on validation.
# mypy: disable-error-code="assignment, arg-type"

from __future__ import annotations

from typing import Annotated, Any

from pydantic import Field, PlainValidator, ValidationInfo, field_validator, model_validator

from iocpsim.scenario import limits
from iocpsim.scenario.problems import Refusal, shown, suggest
from iocpsim.scenario.units import UNLIMITED, parse_count, parse_number, parse_time

from .fields import (
    WORDS,
    Duration,
    Section,
    Text,
    Threads,
    choice,
    count,
    cpu_count,
    parsed,
    positive_time,
    word,
)
from .loads import Load
from .steps import Kind

DEFAULT_MAX_THREADS = 32_767  # .NET's, on 64 bits


class MachineSpec(Section):
    """The hardware and its scheduler."""

    cpus: Annotated[int, count(1, limits.CPUS)] = Field(description="Logical processors.")
    quantum: Annotated[int, parsed(positive_time, server=187_500_000, client=31_250_000)] = Field(
        "187.5ms", description="A time, `server` (187.5ms) or `client` (31.25ms)."
    )
    context_switch: Duration = Field("3us", description="The direct cost of one switch.")
    cache_refill: Duration = Field("0us", description="The cost of reloading a cold working set.")
    timer_tick: Duration = Field("15.625ms", description="Sleeps and timeouts end on a tick.")
    wake_boost: Annotated[int, count(0, 15)] = Field(
        0, description="Priority levels gained on waking: 1 for disk or an event, 2 for network."
    )


def _concurrency(value: object, info: ValidationInfo) -> int:
    if word(value) == "unlimited":
        return UNLIMITED
    if word(value).isalpha():
        raise ValueError(f"{shown(value)} is not a number; {suggest(value, ['unlimited'])}")
    return parse_count(value, 0, UNLIMITED, cpu_count(info)) or cpu_count(info)


class PortSpec(Section):
    """The completion port."""

    concurrency: Annotated[int, PlainValidator(_concurrency), WORDS] = Field(
        0, description="0 for the CPU count, a count, a multiple such as 2x, or `unlimited`."
    )
    wake_order: Annotated[str, choice("lifo", "fifo")] = "lifo"
    batch: Annotated[int, count(1, limits.THREADS)] = Field(1, description="Packets per dequeue.")
    dequeue_cost: Duration = Field("0us", description="CPU time for each dequeue call.")


class PoolSpec(Section):
    """The threads that serve the port."""

    policy: Annotated[str, choice("fixed", "growing", "dotnet", "per_request")] = "fixed"
    threads: Threads = Field("2x", description="The size, or the minimum of a pool that grows.")
    max_threads: Threads = DEFAULT_MAX_THREADS
    grow_delay: Duration = Field("0us", description="How long work waits for each new thread.")
    idle_timeout: Annotated[int | None, parsed(positive_time, never=None)] = Field(
        "never", description="A thread above the minimum leaves after idling this long."
    )
    create_cost: Duration = Field("0us", description="CPU time to create a thread during the run.")

    @classmethod
    def expand(cls, value: object) -> object:
        if not isinstance(value, dict):
            return super().expand(value)
        if word(value.get("policy")) == "dotnet":
            return {"threads": "1x", "grow_delay": "500ms", "idle_timeout": "20s"} | value
        if value.keys() & {"max_threads", "grow_delay", "idle_timeout"}:
            return {"policy": "growing"} | value
        return value

    @model_validator(mode="after")
    def _has_room_to_grow(self) -> PoolSpec:
        if self.most < self.least:
            raise Refusal(("max_threads",), f"{self.most} is below `threads`, {self.threads}")
        if self.policy == "dotnet" and not self.grow_delay:
            raise Refusal(("grow_delay",), "is the period of .NET's starvation check; not 0")
        return self

    @property
    def least(self) -> int:
        return 0 if self.policy == "per_request" else self.threads

    @property
    def most(self) -> int:
        return self.threads if self.policy == "fixed" else self.max_threads


def _precision(value: object) -> float:
    if not 0.0001 <= (share := parse_number(value)) <= 0.5:
        raise ValueError(f"{shown(value)} is outside the limits of 0.01% to 50%")
    return share


class RunSpec(Section):
    """How long to simulate."""

    warmup: Annotated[int | None, parsed(parse_time, auto=None)] = "auto"
    duration: Annotated[int | None, parsed(positive_time, auto=None)] = "auto"
    requests: Annotated[int | None, count(1, limits.REQUESTS_FIXED, auto=None)] = Field(
        "auto", description="Measure about this many requests, in place of a duration."
    )
    replications: Annotated[int, count(1, limits.REPLICATIONS)] = 5
    seed: Annotated[int, count(0, 2**63)] = 1
    precision: Annotated[float, parsed(_precision)] = Field(
        "1%", description="The 95% interval that `auto` aims at for throughput; twice for latency."
    )
    budget: Annotated[int, count(10_000, 10**10)] = Field(
        1_000_000, description="Events after which an `auto` replication stops, precise or not."
    )

    @model_validator(mode="after")
    def _has_one_length(self) -> RunSpec:
        if self.duration and self.requests:
            raise Refusal(("requests",), "does not go with `duration`; give one of them")
        return self


class Setup(Section):
    """An iocpsim scenario."""

    machine: MachineSpec
    port: PortSpec = Field({})
    pool: PoolSpec = Field({})
    resources: dict[Text, Annotated[int, count(1, limits.CLIENTS)]] = Field(
        {}, description="Locks and connection pools, each with its number of slots."
    )
    load: Load
    handler: dict[Text, Kind] = Field(
        min_length=1,
        max_length=limits.KINDS,
        description="The steps of one request, or named kinds of request.",
    )
    run: RunSpec = Field({})

    @classmethod
    def expand(cls, value: Any) -> object:
        pool, port = value.get("pool"), value.get("port") or {}
        policy = word(pool.get("policy")) if isinstance(pool, dict) else ""
        if policy in ("dotnet", "per_request") and isinstance(port, dict):
            ungated = {"concurrency": "unlimited"}
            value = value | {"port": ungated | port if policy == "dotnet" else port | ungated}
        return value | {"resources": value.get("resources") or {}}

    @field_validator("handler", mode="before")
    @classmethod
    def _one_nameless_kind(cls, value: object) -> object:
        if isinstance(value, dict) and all(
            isinstance(v, dict) and "steps" in v for v in value.values()
        ):
            return value
        if isinstance(value, list):
            return {"": {"steps": value}}
        raise ValueError(
            f"{shown(value)} is neither a list of steps, each starting with a dash as in "
            "`- cpu: 100us`, nor named kinds as in `short: {weight: 9, steps: [...]}`"
        )

    @model_validator(mode="after")
    def _sections_agree(self) -> Setup:
        if not any(kind.weight for kind in self.handler.values()):
            raise Refusal(("handler",), "has no kind with a weight above 0")
        for index, arrival in enumerate(self.load.arrivals or ()):
            if arrival.kind is not None and arrival.kind not in self.handler:
                known = suggest(arrival.kind, filter(None, self.handler))
                raise Refusal(
                    ("load", "arrivals", index, "kind"),
                    f"{shown(arrival.kind)} is not a kind under `handler`; {known}",
                )
        for key in ("warmup", "duration", "requests"):
            if self.load.timed and getattr(self.run, key):
                raise Refusal(("run", key), "does not apply: this load has its own start and end")
        return self

    @property
    def shares(self) -> dict[str, float]:
        """Each kind's share of the requests."""
        total = sum(kind.weight for kind in self.handler.values())
        return {name: kind.weight / total for name, kind in self.handler.items()}

    def with_pool(self, threads: int, concurrency: int | None = None) -> Setup:
        pool = self.pool.model_copy(update={"threads": threads})
        port = self.port.model_copy(update={"concurrency": concurrency or self.port.concurrency})
        return self.model_copy(update={"pool": pool, "port": port})
