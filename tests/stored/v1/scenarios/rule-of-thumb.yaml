name: Is twice the CPU count enough threads?
question: >-
  Microsoft suggests a pool of at least 2 x CPUs. For handlers that compute and then wait,
  what share of the best throughput does that reach, and how many threads are enough?
params:
  wait: 1ms
machine:
  cpus: 8
load: saturated
handler:
  - cpu: {exponential: 1ms}
  - block: {exponential: $wait}
run:
  precision: 1.25%
sweep:
  params.wait: [0.25ms, 0.5ms, 1ms, 2ms, 4ms, 9ms]   # so wait/compute runs from 0.25 to 9
  pool.threads: [1x, 1.5x, 2x, 3x, 4x, 6x, 12x, 16x]
