"""The steps of a request. server/steps.py says what each does."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Annotated, ClassVar

from pydantic import Field, ValidationInfo, field_validator, model_validator

from iocpsim.scenario.problems import shown, suggest

from .fields import Number, OneOf, Section, Text, choice
from .times import Time

KEEP_THE_THREAD = ("cpu", "block", "sleep", "sync_over_async")
TIMED_STEPS = (*KEEP_THE_THREAD, "async")


class Step(OneOf):
    """One thing that a request does."""

    FORMS: ClassVar = dict.fromkeys(TIMED_STEPS, ()) | {"hold": ("steps", "waiting")}

    cpu: Time | None = Field(None, description="Compute; can be preempted.")
    block: Time | None = Field(None, description="Wait off the CPU, keeping the thread.")
    sleep: Time | None = Field(None, description="Like block, but ends on a timer tick.")
    async_: Time | None = Field(None, alias="async", description="Wait with no thread.")
    sync_over_async: Time | None = Field(
        None, description="Block until another pool thread has dequeued the I/O's packet."
    )
    hold: Text | None = Field(None, description="Hold a slot of this resource during `steps`.")
    steps: list[Step] = Field([])
    waiting: Annotated[str, choice("block", "async")] = Field(
        "block", description="Whether a request that waits for a slot keeps its thread."
    )

    @field_validator("hold")
    @classmethod
    def _names_a_resource(cls, name: str | None, info: ValidationInfo) -> str | None:
        if name is not None and info.context and name not in info.context["resources"]:
            known = suggest(name, info.context["resources"])
            raise ValueError(f"{shown(name)} is not under `resources`; {known}")
        return name

    @model_validator(mode="after")
    def _holds_for_something(self) -> Step:
        if self.hold is not None and not self.steps:
            raise ValueError("`hold` needs `steps`, to be done while the slot is held")
        return self

    @property
    def time(self) -> Time:
        time: Time = self.given()[self.form]
        return time


class Kind(Section):
    """One kind of request in a mix."""

    weight: Number = Field(1, description="Its share of requests, relative to the other kinds.")
    steps: list[Step] = Field(min_length=1)


def flatten(steps: Iterable[Step]) -> Iterator[Step]:
    """Every step in order, with each `hold` before the steps inside it."""
    for step in steps:
        yield step
        yield from flatten(step.steps)


def timed(steps: Iterable[Step]) -> list[Step]:
    return [step for step in flatten(steps) if step.hold is None]
