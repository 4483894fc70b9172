"""Figures under their short names, such as `p99` or `KIND.mean`: goals, and measurements."""

from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any

from pydantic import PlainValidator, ValidationInfo

from iocpsim.scenario.problems import KeyPath, Refusal, shown, suggest
from iocpsim.scenario.units import parse_rate

from .fields import part, positive_time


def _seconds(value: object) -> float:
    return positive_time(value) / 1e9


def _rate(value: object) -> float:
    if rate := parse_rate(value):
        return rate
    raise ValueError("is no rate at all; expected more than 0")


LATENCIES = ("mean", "p50", "p90", "p95", "p99", "p999")
#: Each gives the units of summary.csv.
PARSERS: dict[str, Callable[[object], float]] = {
    **dict.fromkeys(("throughput", "goodput"), _rate),
    **dict.fromkeys(LATENCIES, _seconds),
    **dict.fromkeys(("cpu", "failed"), part),
}


def parse_figures(
    given: object, kinds: Iterable[str], also: Iterable[str] = ()
) -> dict[str, float]:
    """An empty value drops a figure. `also` are other keys that a misspelt one may have meant."""
    if not isinstance(given, dict | None):
        raise ValueError(f"{shown(given)} is not a mapping, such as {{p99: 50ms, cpu: 70%}}")
    known = {kind.casefold(): kind for kind in kinds if kind}
    figures: dict[str, float] = {}
    for path, value in _flattened(given or {}):
        kind, _, name = ".".join(map(str, path)).casefold().rpartition(".")
        if name not in PARSERS:
            raise Refusal(path, f"is an unknown key; {suggest(name, [*PARSERS, *also])}")
        if kind and kind not in known:
            raise Refusal(path, f"names no kind under `handler`; {suggest(kind, known.values())}")
        if kind and name not in LATENCIES:
            raise Refusal(path, "is known only for the whole server; a kind has its own latencies")
        figures.pop(full := f"{known[kind]}.{name}" if kind else name, None)
        try:
            figures |= {} if value is None else {full: PARSERS[name](value)}
        except ValueError as error:
            raise Refusal(path, str(error)) from None
    return figures


def _flattened(given: dict[str, Any]) -> Iterator[tuple[KeyPath, object]]:
    """Setting `goals.KIND.p99` nests it."""
    for key, value in given.items():
        if isinstance(value, dict) and key not in PARSERS:
            yield from (((key, inner), item) for inner, item in value.items())
        else:
            yield (key,), value


def _goals(value: object, info: ValidationInfo) -> dict[str, float]:
    return parse_figures(value, info.context["handler"] if info.context else ())


Goals = Annotated[
    dict[str, float], PlainValidator(_goals, json_schema_input_type=dict[str, Any] | None)
]
