"""Folding a model for each phase into one, whose steps' times change as the phases pass."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

from .steps import Timed
from .times import ByPhase


def phased(usual: Any, versions: Sequence[Any]) -> Any:
    """Raises ValueError if they differ in anything else."""
    if all(version == usual for version in versions):
        return usual
    if all(type(version) is type(usual) for version in versions):
        if isinstance(usual, Timed) and all(replace(v, time=usual.time) == usual for v in versions):
            return replace(usual, time=ByPhase(usual.time, tuple(each.time for each in versions)))
        if is_dataclass(usual) and not isinstance(usual, type):
            names = [field.name for field in fields(usual) if field.compare]
            parts = {n: phased(getattr(usual, n), [getattr(v, n) for v in versions]) for n in names}
            return replace(usual, **parts)
        if isinstance(usual, frozendict) and all(list(v) == list(usual) for v in versions):
            return frozendict({k: phased(x, [v[k] for v in versions]) for k, x in usual.items()})
        if isinstance(usual, tuple):
            return tuple(phased(part, rest) for part, *rest in zip(usual, *versions, strict=True))
    raise ValueError("a phase changes more than a step's time")
