"""A load that replays an access log."""

from contextlib import suppress
from datetime import datetime, time
from typing import Annotated

from pydantic import BeforeValidator, Field, model_validator

from iocpsim.scenario.problems import Refusal, shown
from iocpsim.scenario.units import parse_time

from .fields import Section, Text, parsed, word

_YEARS = range(1970, 2201)


def _listed(value: object) -> object:
    return tuple(value) if isinstance(value, list) else (value,)


def _moment(value: object) -> datetime | time:
    text = word(value).upper()
    with suppress(ValueError):
        if ":" in text[:3]:
            return time.fromisoformat(text if text[2] == ":" else f"0{text}")
        if "-" in text and (moment := datetime.fromisoformat(text)).year in _YEARS:
            return moment
    raise ValueError(f'{shown(value)} is not a time such as "09:00" or "2027-01-04 09:00:00"')


def unit_of_time(value: object) -> int:
    with suppress(ValueError):
        if word(value).isalpha():
            return parse_time(f"1{value}")
    raise ValueError(f"{shown(value)} is not a unit of time; use ns, us, ms or s")


Moment = Annotated[datetime | time, parsed(_moment)]
#: One, or a list of them.
Texts = Annotated[
    tuple[Text, ...],
    Field(min_length=1),
    BeforeValidator(_listed, json_schema_input_type=str | list[str]),
]


class LogSpec(Section):
    """An IIS log, or any table with a column of arrival times. A bare name is its file."""

    file: Texts = Field(
        description="A name, a pattern such as `u_ex2701*.log`, or a list of them. A file can be "
        "gzipped."
    )
    since: Moment | None = Field(
        None,
        alias="from",
        description="Only requests from this time on are replayed. It is a time of day, or has a "
        "date too.",
    )
    until: Moment | None = Field(
        None, alias="to", description="Only requests up to this time are replayed."
    )
    time: Text | None = Field(None, description="In a table, the column of arrival times.")
    path: Text | None = Field(None, description="In a table, the column of paths.")
    elapsed: Text | None = Field(None, description="In a table, the column of latencies.")
    unit: Annotated[int, parsed(unit_of_time)] | None = Field(
        None,
        description="The unit of those latencies, unless the column's name or its cells give it.",
    )

    @classmethod
    def expand(cls, value: object) -> object:
        return value if isinstance(value, dict) else {"file": value}

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> LogSpec:
        with suppress(TypeError):  # a time of day can lie past midnight
            if self.since and self.since == self.until:
                raise Refusal(("to",), "is the same as `from`")
            if isinstance(self.since, datetime) and self.since > self.until:  # type: ignore[operator]
                raise Refusal(("to",), "is before `from`")
        return self
