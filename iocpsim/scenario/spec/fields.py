"""The building blocks of the schema."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar
from unicodedata import normalize

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    PlainValidator,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)

from iocpsim.scenario import limits
from iocpsim.scenario.problems import shown, suggest
from iocpsim.scenario.units import parse_count, parse_number, parse_rate, parse_time

WORDS = WithJsonSchema({"type": ["string", "number"]})
#: As a default: one thread for each processor that .NET counts.
PROCESSORS = sentinel("PROCESSORS")


class Section(BaseModel):
    """A mapping in a scenario. Defaults are written as a user would write them."""

    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True)

    @classmethod
    def key_names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, value: object) -> object:
        return cls.expand(value)

    @classmethod
    def expand(cls, value: object) -> object:
        """Spell out a short form. A heading with nothing under it means all the defaults."""
        return {} if value is None else value


class OneOf(Section):
    """A mapping with exactly one of the keys in `FORMS`; the others in it refine that one."""

    FORMS: ClassVar[dict[str, tuple[str, ...]]]
    form: ClassVar[str]

    @model_validator(mode="after")
    def _has_one_form(self) -> OneOf:
        given = [key for key, value in self.given().items() if value is not None]
        forms = [key for key in given if key in self.FORMS]
        if len(forms) != 1:
            found = " and ".join(f"`{form}`" for form in forms) or "none"
            choices = ", ".join(f"`{form}`" for form in self.FORMS)
            raise ValueError(f"needs exactly one of {choices}, with a value; found {found}")
        for key in given:
            if key != forms[0] and key not in self.FORMS[forms[0]]:
                homes = " or ".join(f"`{x}`" for x, keys in self.FORMS.items() if key in keys)
                raise ValueError(f"`{key}` does not go with `{forms[0]}`; it goes with {homes}")
        self.__dict__["form"] = forms[0]
        return self

    def given(self) -> dict[str, Any]:
        return {
            key: getattr(self, name)
            for key, name in zip(self.key_names(), type(self).model_fields, strict=True)
            if name in self.model_fields_set
        }


def word(value: object) -> str:
    return normalize("NFKC", value).strip().casefold() if isinstance(value, str) else ""


def choice(*words: str) -> PlainValidator:
    def parse(value: object) -> str:
        if word(value) not in words:
            raise ValueError(f"{shown(value)} is not known; {suggest(value, words)}")
        return word(value)

    return PlainValidator(parse, json_schema_input_type=Annotated[str, _offering(*words)])


def _offering(*words: str) -> WithJsonSchema:
    # Any string passes, since it may be in another case, or be a $param.
    return WithJsonSchema({"anyOf": [{"enum": list(words)}, {"type": ["string", "number"]}]})


def parsed(parse: Callable[[object], object], **words: object) -> PlainValidator:
    """A field read by `parse`, unless it is one of `words`."""

    def validate(value: object) -> object:
        if word(value) in words:
            return words[word(value)]
        if words and word(value).isalpha():
            raise ValueError(
                f"{shown(value)} is not a number or a known word; {suggest(value, words)}"
            )
        return parse(value)

    schema = _offering(*words) if words else WORDS
    return PlainValidator(validate, json_schema_input_type=Annotated[str, schema])


def count(least: int, most: int, **words: object) -> PlainValidator:
    return parsed(lambda value: parse_count(value, least, most), **words)


def under(section: str) -> AfterValidator:
    """A name that this section of the scenario must have."""

    def check(name: str | None, info: ValidationInfo) -> str | None:
        if name is not None and info.context and name not in (known := info.context[section]):
            raise ValueError(f"{shown(name)} is not under `{section}`; {suggest(name, known)}")
        return name

    return AfterValidator(check)


def cpu_count(info: ValidationInfo) -> int:
    return int(info.context["cpus"]) if info.context else 1


def positive_time(value: object) -> int:
    if time := parse_time(value):
        return time
    raise ValueError(f"{shown(value)} is no time at all; expected more than 0")


def share(value: object) -> float:
    if (found := parse_number(value)) > 1 and "%" not in word(value):
        raise ValueError(f"{shown(value)} is ambiguous: write a share as {value}%")
    return found


def part(value: object) -> float:
    if (found := share(value)) > 1:
        raise ValueError(f"{shown(value)} is over 100%; expected a share of the whole")
    return found


def _threads(value: object, info: ValidationInfo) -> int:
    if value is PROCESSORS:
        return int(info.context["processors"]) if info.context else 1
    return parse_count(value, 1, limits.THREADS, cpu_count(info))


def _text(value: object) -> str:
    if not isinstance(value, str | int | float):
        raise ValueError(f"{shown(value)} is not text; put it in quotes")
    return str(value)


def flag(value: object) -> bool:
    words = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
    if (truth := value if isinstance(value, bool) else words.get(word(value))) is None:
        raise ValueError(f"{shown(value)} is neither true nor false")
    return truth


Flag = Annotated[bool, PlainValidator(flag, json_schema_input_type=bool | str)]
Duration = Annotated[int, parsed(parse_time)]
PositiveDuration = Annotated[int, parsed(positive_time)]
Rate = Annotated[float, parsed(parse_rate)]
Number = Annotated[float, parsed(parse_number)]
Threads = Annotated[int, PlainValidator(_threads), WORDS]
Text = Annotated[str, parsed(_text)]
