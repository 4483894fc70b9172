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
        None, description="The thread computes for this long."
    )
    block: Annotated[Time | None, model.Block] = Field(
        None,
        description="The thread waits for this long, as in a synchronous database call. It uses "
        "no CPU, but can take no other request.",
    )
    sleep: Annotated[Time | None, model.Sleep] = Field(
        None,
        description="The thread blocks until the first timer tick after this long, as in Sleep.",
    )
    async_: Annotated[Time | None, model.Await] = Field(
        None,
        alias="async",
        description="The request waits for this long without a thread, as with `await`. Then it "
        "queues for a thread again.",
    )
    sync_over_async: Annotated[Time | None, model.SyncOverAsync] = Field(
        None,
        description="The thread blocks on asynchronous I/O, as with `.Result`. Another thread of "
        "the pool must take the I/O's packet before it can go on.",
    )
    hold: Annotated[Text | None, under("resources")] = Field(
        None,
        description="The request waits for a slot of this resource, and holds it during `steps`.",
    )
    chance: Annotated[float, parsed(part)] | None = Field(
        None, description="Only this share of requests, such as `15%`, take `steps`."
    )
    steps: list[Step] = Field([], description="The steps of a `hold` or a `chance`.")
    post: Annotated[Text | None, under("pools")] = Field(
        None, description="The request moves to the pool of this name."
    )
    parallel: (
        Annotated[list[Annotated[list[Step], Field(min_length=1)]], Field(min_length=1)] | None
    ) = Field(
        None,
        description="Lists of steps, which are called branches and are queued on the pool all at "
        "once. The step ends with the last of them.",
    )
    copies: Annotated[int, count(1, limits.BRANCHES)] = Field(
        1, description="How many times each branch of `parallel` is started."
    )
    waiting: Annotated[str, choice("block", "async")] = Field(
        "block",
        description="Whether a request that waits for a slot or for branches keeps its thread "
        "(`block`) or not (`async`).",
    )
    timeout: Annotated[int | None, parsed(positive_time, never=None)] | None = Field(
        None, description="A wait that lasts this long ends, and the request fails."
    )
    timer: Flag = Field(
        False,
        description="Whether an `async` or `sync_over_async` wait is for a timer, such as "
        "Task.Delay, and not for I/O.",
    )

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

    weight: Number = Field(1, description="How common this kind is, relative to the others.")
    match: Texts | None = Field(
        None, description="The paths in a log that are of this kind, such as `/api/orders*`."
    )
    steps: list[Step] = Field(min_length=1, description="What a request of this kind does.")


def compiled(steps: list[Step]) -> model.Steps:
    return tuple(step.compiled() for step in steps)
