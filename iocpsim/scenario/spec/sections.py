"""The sections of a scenario at one point of its sweep, and how they compile to a model."""

# Defaults are in the user's notation, and become the annotated types on validation.
# mypy: disable-error-code="assignment, arg-type"

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field, field_validator, model_validator

from iocpsim.scenario import limits
from iocpsim.scenario.model import sources
from iocpsim.scenario.model.log import Log
from iocpsim.scenario.model.model import Admission, Hardware, Model, RunOptions, Slots, Written
from iocpsim.scenario.problems import Refusal, shown, suggest
from iocpsim.scenario.units import parse_count, parse_number, parse_size, parse_speed, parse_time

from .fields import Duration, Flag, Section, Text, choice, count, parsed, positive_time
from .figures import Goals
from .interruptions import OR_OFF, BackgroundSpec, PausesSpec, QuotaSpec
from .loads import Load
from .pool import NamedPool, PoolSpec, PortSpec, port_for
from .steps import Kind, compiled


def _positive_size(value: object) -> int:
    if size := parse_size(value):
        return size
    raise ValueError(f"{shown(value)} is no size at all; expected one such as 32MiB")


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
    working_set: Annotated[int, parsed(parse_size)] = Field(
        0, description="The memory that each thread keeps using; 0 leaves out the shared cache."
    )
    shared_cache: Annotated[int, parsed(_positive_size)] = Field(
        "32MiB", description="The size of the cache that all CPUs share."
    )
    memory_speed: Annotated[float, parsed(parse_speed)] = Field(
        "8GB/s", description="At which one CPU reloads a set that has left the shared cache."
    )
    pauses: Annotated[PausesSpec | None, OR_OFF] = "off"
    quota: Annotated[QuotaSpec | None, OR_OFF] = "off"

    def compiled(self) -> Hardware:
        stops = {"pauses": self.pauses, "quota": self.quota}
        return Hardware(**dict(self) | {key: x and x.compiled() for key, x in stops.items()})

    @model_validator(mode="after")
    def _reloads_quickly(self) -> MachineSpec:
        if min(self.working_set, self.shared_cache) > self.memory_speed:
            raise Refusal(("memory_speed",), "would take over the limit of 1 s to reload one set")
        return self


class ResourceSpec(Section):
    """A lock or a connection pool. A bare number is its slots."""

    slots: Annotated[int, count(1, limits.CLIENTS)]
    fair: Flag = Field(True, description="Whether a freed slot passes to the oldest waiter.")
    spin: Duration = Field("0us", description="How long a thread spins before it blocks.")
    per: Annotated[str, choice("server", "connection")] = Field(
        "server", description="With `connection`, each connection has slots of its own."
    )

    def compiled(self) -> Slots:
        return Slots(self.slots, self.fair, self.spin, self.per == "connection")

    @model_validator(mode="wrap")
    @classmethod
    def _bare_number(cls, value: object, handler: Callable[[object], ResourceSpec]) -> ResourceSpec:
        if isinstance(value, dict):
            return handler(value)
        return handler({"slots": parse_count(value, 1, limits.CLIENTS)})


def _precision(value: object) -> float:
    if not 0.0001 <= (share := parse_number(value)) <= 0.5:
        raise ValueError(f"{shown(value)} is outside the limits of 0.01% to 50%")
    return share


_USUAL_REPLICATIONS = 5


class RunSpec(Section):
    """How long to simulate."""

    warmup: Annotated[int | None, parsed(parse_time, auto=None)] = "auto"
    duration: Annotated[int | None, parsed(positive_time, auto=None)] = "auto"
    requests: Annotated[int | None, count(1, limits.REQUESTS_FIXED, auto=None)] = Field(
        "auto", description="Measure about this many requests, in place of a duration."
    )
    replications: Annotated[int | None, count(1, limits.REPLICATIONS, auto=None)] = Field(
        "auto", description="`auto` is 5, and more for a point whose goals those leave in doubt."
    )
    seed: Annotated[int, count(0, 2**63)] = 1
    precision: Annotated[float, parsed(_precision)] = Field(
        "1%", description="The 95% interval that `auto` aims at for throughput; twice for latency."
    )
    budget: Annotated[int | None, count(10_000, 10**10, auto=None)] = Field(
        "auto", description="Events after which an `auto` replication stops, precise or not."
    )

    def compiled(self) -> RunOptions:
        replications = self.replications or _USUAL_REPLICATIONS
        options = dict(self) | {"replications": replications}
        return RunOptions(**options, may_add_replications=not self.replications)

    @model_validator(mode="after")
    def _has_one_length(self) -> RunSpec:
        if self.duration and self.requests:
            raise Refusal(("requests",), "does not go with `duration`; give one of them")
        return self


class AdmissionSpec(Section):
    """Turning attempts away. Each limit is off by default."""

    max_queue: Annotated[int | None, count(1, limits.CLIENTS, off=None)] = Field(
        "off", description="New attempts that may wait for their first thread."
    )
    max_in_flight: Annotated[int | None, count(1, limits.CLIENTS, off=None)] = Field(
        "off", description="Attempts that may be accepted and unfinished."
    )
    max_wait: Annotated[int | None, parsed(positive_time, off=None)] = Field(
        "off", description="An attempt that queued longer is rejected when it is dequeued."
    )


class Sections(Section):
    """An iocpsim scenario."""

    machine: MachineSpec
    port: PortSpec = Field({})
    pool: PoolSpec = Field({})
    pools: dict[Text, NamedPool] = Field(
        {},
        max_length=limits.POOLS,
        description="In place of `pool` and `port`. Requests arrive at the first.",
    )
    resources: dict[Text, ResourceSpec] = Field(
        {}, description="Locks and connection pools, each with its number of slots."
    )
    load: Load
    admission: AdmissionSpec = Field({})
    handler: dict[Text, Kind] = Field(
        min_length=1,
        max_length=limits.KINDS,
        description="The steps of one request, or named kinds of request.",
    )
    background: dict[Text, BackgroundSpec] = Field(
        {}, max_length=limits.KINDS, description="Named jobs that start by the clock."
    )
    goals: Goals = Field({}, description="Such as p99: 50ms, cpu: 70% or throughput: 2000/s.")
    run: RunSpec = Field({})

    @classmethod
    def expand(cls, value: Any) -> object:
        for key in ("pool", "port"):
            if value.get("pools") and value.get(key) is not None:
                raise Refusal(
                    (key,), "does not go with `pools`; give each pool its own settings there"
                )
        if isinstance(jobs := value.get("background"), dict) and isinstance(
            jobs.get("steps"), list
        ):
            raise Refusal(
                ("background",),
                "needs a name for each job, as in `export: {every: 30s, steps: ...}`",
            )
        mappings = {key: value.get(key) or {} for key in ("resources", "pools", "background")}
        return value | port_for(value.get("pool"), value.get("port")) | mappings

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
    def _sections_agree(self) -> Sections:
        if not any(kind.weight for kind in self.handler.values()):
            raise Refusal(("handler",), "has no kind with a weight above 0")
        for index, arrival in enumerate(self.load.arrivals or ()):
            if arrival.kind is not None and arrival.kind not in self.handler:
                known = suggest(arrival.kind, filter(None, self.handler))
                raise Refusal(
                    ("load", "arrivals", index, "kind"),
                    f"{shown(arrival.kind)} is not a kind under `handler`; {known}",
                )
        for key in ("duration", "requests"):
            if self.load.timed and getattr(self.run, key):
                raise Refusal(("run", key), "does not apply: this load has its own start and end")
        if "" in self.pools:
            raise Refusal(("pools",), "has a pool with no name")
        return self

    def compiled(self, data: dict[str, Any], log: Log | None, logs: object) -> Model:
        machine = self.machine.compiled()
        processors = machine.processors
        pools = tuple(each.compiled(n, each.port, processors) for n, each in self.pools.items())
        first = next(iter(self.pools), "")
        total = sum(kind.weight for kind in self.handler.values())
        shares = log.shares if log else [kind.weight / total for kind in self.handler.values()]
        kinds = {
            name: sources.Kind(share, compiled(kind.steps))
            for (name, kind), share in zip(self.handler.items(), shares, strict=True)
        }
        return Model(
            machine,
            pools or (self.pool.compiled("", self.port, processors),),
            (self.load.compiled(frozendict(kinds), log),),
            frozendict({name: each.compiled() for name, each in self.resources.items()}),
            Admission(**dict(self.admission)),
            frozendict({name: job.compiled(first) for name, job in self.background.items()}),
            frozendict(self.goals),
            self.run.compiled(),
            Written(data, self, logs),
        )
