"""What a server can run short of, as the column `limited_by` names it."""

CPUS = "the CPUs"
POOL = "the pool"
IO_POOL = "the I/O pool"
GATE = "the concurrency value"
PORT_LOCK = "the port's lock"
ADMISSION = "the admission limit"


def resource(name: str) -> str:
    return f"the resource {name}"


def of_pool(limit: str, name: str) -> str:
    """A limit that is a pool's own, for one of several pools."""
    if not name:
        return limit
    forms = {POOL: "the pool {}", PORT_LOCK: "the lock of the port {}"}
    return forms.get(limit, limit + " of {}").format(name)
