"""How much a scenario may ask for. docs/scenarios.md states each limit."""

CPUS = 4_096
THREADS = 100_000
CLIENTS = 1_000_000
KINDS = 50
POOLS = 16
COPIES = 256  # of a pool
BRANCHES = 1_000  # that one request starts
RETRIES = 20
SCALE = 1_000  # of a load, up or down
PHASES_WITH_PARAMS = 100
REPLICATIONS = 1_000
POINTS = 10_000
FILE_BYTES = 1 << 20
DATA_BYTES = 128 << 20  # in a file that a scenario names
FITTED_KEYS = 8
MEASUREMENTS = 100
NESTING = 32
VALUES = 300_000  # in one file, with its aliases expanded
VALUES_IN_SWEEP = 3_000_000  # over all points
TIME_NS = 86_400 * 10**9
QUANTA_PER_REQUEST = 20_000
INTERRUPTIONS_PER_REQUEST = 1_000
REQUESTS_IN_FLIGHT = 1_000_000
REQUESTS_TIMED = 5_000_000  # any of them may be waiting at once
REQUESTS_AUTO = 20_000_000
REQUESTS_FIXED = 1_000_000_000
