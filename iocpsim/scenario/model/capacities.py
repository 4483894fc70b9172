"""What a server can run short of, as the column `limited_by` names it."""

CPUS = "the CPUs"
POOL = "the pool"
IO_POOL = "the I/O pool"
GATE = "the concurrency value"
ADMISSION = "the admission limit"


def resource(name: str) -> str:
    return f"the resource {name}"


def of_pool(limit: str, name: str) -> str:
    """A limit that is a pool's own, for one of several pools."""
    if not name:
        return limit
    return f"{limit} {name}" if limit == POOL else f"{limit} of {name}"
