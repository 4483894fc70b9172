"""What every audit does."""

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from iocpsim import kernel

# For annotations alone: the checker runs none of the code that it checks.
type Record = kernel.Record
type Trace = kernel.Trace

BECOMES_RUNNABLE = {"spawn", "release", "wake", "resume", "timeout", "abandon"}
STOPS_BEING_RUNNABLE = {"park", "block", "suspend", "exit"}
LOSES_ITS_CPU = {"preempt", "rotate", "stop"}


class Violation(AssertionError):
    """A trace breaks a rule of the model."""


def require(holds: object, rule: str) -> None:
    if not holds:
        raise Violation(rule)


class Audit(Protocol):
    def apply(self, record: Record, opening: bool) -> None:
        """Follow one record. An opening record describes the state; it is not an event."""

    def pass_time(self, start: int, end: int) -> None:
        """Check the state that an instant has settled in, which lasts from `start` to `end`."""

    def finish(self, start: int, end: int) -> None:
        """Let the last of the time pass, and compare totals with the kernel's counters."""
