"""An independent check of a trace against the rules.

It imports nothing from the kernel: it rebuilds the state from the records alone, so that a fault
in the kernel cannot hide itself.
"""

from .audit import Audit, Trace, Violation
from .caches import CacheAudit
from .cpus import CpuAudit
from .pools import PoolAudit
from .ports import PortAudit
from .requests import RequestAudit
from .resources import ResourceAudit

__all__ = ["Violation", "check"]


def check(trace: Trace) -> None:
    """Raise `Violation` at the first broken rule. The trace must end between two instants."""
    audits: list[Audit] = [PortAudit(trace), CpuAudit(trace), PoolAudit(trace)]
    audits += [CacheAudit(), RequestAudit(), ResourceAudit()]
    now = trace.first.time
    try:
        for index, record in enumerate(trace.records):
            if record.time != now:
                for audit in audits:
                    audit.pass_time(now, record.time)
                now = record.time
            for audit in audits:
                audit.apply(record, index < trace.opening)
        for audit in audits:
            audit.finish(now, trace.last.time)
    except Violation as violation:
        raise Violation(f"at {now} ns: {violation}") from None
