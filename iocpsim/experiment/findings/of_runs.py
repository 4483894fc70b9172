"""All that one run found."""

from dataclasses import dataclass

from .parts import Finding, Row


@dataclass(frozen=True)
class Conclusions:
    findings: tuple[Finding, ...]
    rows: tuple[Row, ...]  # one for each point
    passes: bool  # what `--strict` asks
