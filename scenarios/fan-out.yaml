name: The slowest branch
question: >-
  A request calls several back ends at once, each with a median of 5 ms and a p99 of 50 ms, and
  needs every answer. What does the number of them do to its latency?
machine:
  cpus: 8
load: {rate: 200/s}
handler:
  - cpu: 100us
  - parallel:
      - [{async: {lognormal: {p50: 5ms, p99: 50ms}}}]
    copies: $calls
    waiting: async
  - cpu: 100us
run:
  requests: 3000
sweep:
  params.calls: [1, 3, 10, 30]
