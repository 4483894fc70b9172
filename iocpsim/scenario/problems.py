"""What is wrong with a scenario, and where."""

import reprlib
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, NamedTuple

from iocpsim.errors import InputError

type KeyPath = tuple[str | int, ...]


class Place(NamedTuple):
    source: str
    line: int | None = None


class Problem(NamedTuple):
    place: Place
    key: KeyPath
    message: str

    def __str__(self) -> str:
        source, line = self.place
        parts = (f"{source}:{line}" if line else source, dotted(self.key), self.message)
        return ": ".join(part for part in parts if part)


class ScenarioError(InputError):
    """Bad input. `problems` holds everything that was found wrong, in the order of the file."""

    MOST_SHOWN = 50

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(dict.fromkeys(problems), key=lambda found: found.place.line or 0)
        super().__init__(self.problems)

    def __str__(self) -> str:
        lines = [str(problem) for problem in self.problems[: self.MOST_SHOWN]]
        if hidden := len(self.problems) - len(lines):
            lines.append(f"and {hidden} more")
        return "\n".join(lines)


class Refusal(ValueError):
    """Raised by a check on a whole section to point at `key` within it."""

    def __init__(self, key: KeyPath, message: str) -> None:
        super().__init__(message)
        self.key = key


def dotted(key: KeyPath) -> str:
    return ".".join(map(str, key))


def value_at(data: Any, path: KeyPath) -> Any:
    for part in path:
        data = data[part]
    return data


def shown(value: object) -> str:
    """A user's value, short and with nothing in it that a terminal would act on."""
    if value is None:
        return "an empty value"
    return str(value).lower() if isinstance(value, bool) else reprlib.repr(value)


def suggest(word: object, choices: Iterable[str]) -> str:
    known = {choice.casefold(): choice for choice in choices}
    if close := get_close_matches(str(word).casefold()[:100], known, n=1):
        return f"did you mean `{known[close[0]]}`?"
    if not known:
        return "none is defined"
    return "expected one of " + ", ".join(f"`{choice}`" for choice in known.values())
