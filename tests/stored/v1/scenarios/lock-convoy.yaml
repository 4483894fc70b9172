name: A lock convoy
question: >-
  Each request takes a short lock. When do more runnable threads lower throughput, and does the
  concurrency value prevent it?
machine:
  cpus: 8
  cache_refill: 8us          # a working set that fits the L2 cache
resources:
  lock: 1
load: saturated
handler:
  - cpu: {exponential: 40us}
  - hold: lock
    steps: [{cpu: {exponential: 4us}}]
run:
  precision: 2%
  budget: 200000
sweep:
  port.concurrency: [1x, unlimited]
  pool.threads: [2, 4, 6, 8, 12, 16, 32, 64]
