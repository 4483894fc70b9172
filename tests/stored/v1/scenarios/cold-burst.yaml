name: A burst on a slowly growing pool
question: >-
  The load jumps tenfold on a pool that adds one thread every 500 ms. What happens to latency,
  and what does a higher minimum buy?
machine:
  cpus: 8
pool:
  max_threads: 200
  grow_delay: 500ms
  create_cost: 100us
load:
  phases:
    - {rate: 60/s, for: 5s}
    - {rate: 600/s, for: 40s}
  timeout: 1s
handler:
  - cpu: {exponential: 1ms}
  - block: {lognormal: {p50: 40ms, p99: 200ms}}
sweep:
  pool.threads: [8, 16, 24, 40, 64]   # the minimum
