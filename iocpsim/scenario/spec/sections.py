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

    cpus: Annotated[int, count(1, limits.CPUS)] = Field(
        description="The number of logical processors."
    )
    quantum: Annotated[int, parsed(positive_time, server=187_500_000, client=31_250_000)] = Field(
        "187.5ms",
        description="The time slice: how long a thread may run while others wait for a CPU. It is "
        "a time, `server` (187.5ms) or `client` (31.25ms).",
    )
    context_switch: Duration = Field(
        "3us", description="The CPU time that it takes to put a thread on a CPU."
    )
    cache_refill: Duration = Field(
        "0us",
        description="The CPU time that it takes to bring all of a thread's data into a CPU's own "
        "cache.",
    )
    timer_tick: Duration = Field(
        "15.625ms",
        description="The period of the system timer, on which sleeps and timers end. 0 makes them "
        "exact.",
    )
    wake_boost: Annotated[int, count(0, 15)] = Field(
        0,
        description="The priority that a thread gains when a wait ends. Windows gives 1 for a "
        "disk or an event, and 2 for the network.",
    )
    working_set: Annotated[int, parsed(parse_size)] = Field(
        0,
        description="The memory that each thread keeps using, such as 256KiB. With 0, the shared "
        "cache is not simulated.",
    )
    shared_cache: Annotated[int, parsed(_positive_size)] = Field(
        "32MiB", description="The size of the cache that all the CPUs share."
    )
    memory_speed: Annotated[float, parsed(parse_speed)] = Field(
        "8GB/s", description="How fast a CPU reloads data that has left the shared cache."
    )
    pauses: Annotated[PausesSpec | None, OR_OFF] = Field(
        "off", description="Times in which every thread stops, as for a garbage collection."
    )
    quota: Annotated[QuotaSpec | None, OR_OFF] = Field(
        "off", description="A container's limit on CPU time."
    )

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

    slots: Annotated[int, count(1, limits.CLIENTS)] = Field(
        description="How many requests can hold it at once."
    )
    fair: Flag = Field(
        True,
        description="Whether a freed slot goes to the request that has waited longest. Windows' "
        "own locks are not fair.",
    )
    spin: Duration = Field(
        "0us",
        description="How long a thread keeps trying for a slot, on its CPU, before it blocks.",
    )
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

    warmup: Annotated[int | None, parsed(parse_time, auto=None)] = Field(
        "auto",
        description="How long to simulate before measuring. For a timed load, `auto` is no time.",
    )
    duration: Annotated[int | None, parsed(positive_time, auto=None)] = Field(
        "auto",
        description="How long to measure. With `auto`, a run lasts until it has the `precision`.",
    )
    requests: Annotated[int | None, count(1, limits.REQUESTS_FIXED, auto=None)] = Field(
        "auto", description="How many requests to measure, in place of a duration."
    )
    replications: Annotated[int | None, count(1, limits.REPLICATIONS, auto=None)] = Field(
        "auto",
        description="How many independent runs to make. `auto` is 5, and more if a goal is too "
        "close to call.",
    )
    seed: Annotated[int, count(0, 2**63)] = Field(1, description="The seed of the random numbers.")
    precision: Annotated[float, parsed(_precision)] = Field(
        "1%",
        description="The 95% interval that `auto` aims at for throughput. It aims at twice that "
        "for mean latency.",
    )
    budget: Annotated[int | None, count(10_000, 10**10, auto=None)] = Field(
        "auto",
        description="The number of events after which an `auto` run stops, precise or not. A "
        "request takes 2 to 5. `auto` is 1,000,000, or five times that if something "
        "important is very rare.",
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
        "off", description="A request is rejected if this many new ones already wait for a thread."
    )
    max_in_flight: Annotated[int | None, count(1, limits.CLIENTS, off=None)] = Field(
        "off",
        description="A request is rejected if this many have been accepted and are unfinished.",
    )
    max_wait: Annotated[int | None, parsed(positive_time, off=None)] = Field(
        "off",
        description="A request is rejected, when a thread takes it, if it has queued for longer "
        "than this.",
    )


class Sections(Section):
    """An iocpsim scenario."""

    machine: MachineSpec = Field(description="The CPUs and their scheduler.")
    port: PortSpec = Field({}, description="The completion port.")
    pool: PoolSpec = Field({}, description="The threads that serve the port.")
    pools: dict[Text, NamedPool] = Field(
        {},
        max_length=limits.POOLS,
        description="Several named pools, in place of `pool` and `port`. Requests arrive at the "
        "first.",
    )
    resources: dict[Text, ResourceSpec] = Field(
        {}, description="Named locks and connection pools, each with its number of slots."
    )
    load: Load = Field(description="When requests arrive.")
    admission: AdmissionSpec = Field({}, description="Limits past which requests are rejected.")
    handler: dict[Text, Kind] = Field(
        min_length=1,
        max_length=limits.KINDS,
        description="The steps of one request, or named kinds of request.",
    )
    background: dict[Text, BackgroundSpec] = Field(
        {}, max_length=limits.KINDS, description="Named jobs that start by the clock."
    )
    goals: Goals = Field({}, description="What the server must achieve, such as `p99: 50ms`.")
    run: RunSpec = Field({}, description="How long to simulate.")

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
