"""The steps of a request. Each compiles to a class of model/steps.py."""

from dataclasses import replace
from typing import Annotated, ClassVar

from pydantic import Field, model_validator

from iocpsim.scenario import limits
from iocpsim.scenario.model import steps as model

from .fields import (
    Flag,
    Number,
    OneOf,
    Section,
    Text,
    choice,
    count,
    parsed,
    part,
    positive_time,
    under,
)
from .log import Texts
from .times import Time


class Step(OneOf):
    """One thing that a request does."""

    FORMS: ClassVar[dict[str, tuple[str, ...]]] = {
        "cpu": (),
        "block": ("timeout",),
        "sleep": (),
        "async": ("timeout", "timer"),
        "sync_over_async": ("timeout", "timer"),
        "hold": ("steps", "waiting", "timeout"),
        "chance": ("steps",),
        "post": (),
        "parallel": ("copies", "waiting", "timeout"),
    }

    cpu: Annotated[Time | None, model.Compute] = Field(
        None, description="Compute; can be preempted."
    )
    block: Annotated[Time | None, model.Block] = Field(
        None, description="Wait off the CPU, keeping the thread."
    )
    sleep: Annotated[Time | None, model.Sleep] = Field(
        None, description="Like block, but ends on a timer tick."
    )
    async_: Annotated[Time | None, model.Await] = Field(
        None, alias="async", description="Wait with no thread."
    )
    sync_over_async: Annotated[Time | None, model.SyncOverAsync] = Field(
        None, description="Block until another pool thread has dequeued the I/O's packet."
    )
    hold: Annotated[Text | None, under("resources")] = Field(
        None, description="Hold a slot of this resource during `steps`."
    )
    chance: Annotated[float, parsed(part)] | None = Field(
        None, description="Take `steps` in this share of requests, such as 15%."
    )
    steps: list[Step] = Field([])
    post: Annotated[Text | None, under("pools")] = Field(
        None, description="Go on from a packet on this pool's port."
    )
    parallel: (
        Annotated[list[Annotated[list[Step], Field(min_length=1)]], Field(min_length=1)] | None
    ) = Field(
        None, description="Lists of steps, each posted to the present pool. It ends with the last."
    )
    copies: Annotated[int, count(1, limits.BRANCHES)] = Field(1, description="Of each branch.")
    waiting: Annotated[str, choice("block", "async")] = Field(
        "block", description="Whether a request that waits for a slot or branches keeps its thread."
    )
    timeout: Annotated[int | None, parsed(positive_time, never=None)] | None = Field(
        None, description="A wait that lasts this long ends, and the attempt fails."
    )
    timer: Flag = Field(False, description="Whether the wait is for a timer, and not for I/O.")

    @model_validator(mode="after")
    def _has_its_steps(self) -> Step:
        if self.hold is not None and not self.steps:
            raise ValueError("`hold` needs `steps`, to be done while the slot is held")
        if self.chance is not None and not self.steps:
            raise ValueError("`chance` needs `steps`, to be done in that share of requests")
        return self

    def compiled(self) -> model.Step:
        blocks = self.waiting == "block"
        if self.hold is not None:
            return model.Hold(self.hold, compiled(self.steps), blocks, timeout=self.timeout)
        if self.chance is not None:
            return model.Chance(self.chance, compiled(self.steps))
        if self.post is not None:
            return model.Post(self.post)
        if self.parallel:
            each = tuple(map(compiled, self.parallel))
            return model.Parallel(each, self.copies, blocks, timeout=self.timeout)
        step = _TIMED[self.form](self.given()[self.form].compiled(), timeout=self.timeout)
        return replace(step, timer=self.timer) if isinstance(step, model.Overlapped) else step


_TIMED: dict[str, type[model.Timed]] = {
    field.alias or name: field.metadata[0]
    for name, field in Step.model_fields.items()
    if field.metadata and isinstance(field.metadata[0], type)
}


class Kind(Section):
    """One kind of request in a mix."""

    weight: Number = Field(1, description="Its share of requests, relative to the other kinds.")
    match: Texts | None = Field(None, description="Paths in a log, such as /api/orders*.")
    steps: list[Step] = Field(min_length=1)


def compiled(steps: list[Step]) -> model.Steps:
    return tuple(step.compiled() for step in steps)
