name: A lock convoy
question: >-
  Each request takes a short lock. When do more threads lower throughput, and does the concurrency
  value prevent it, or a lock that is not fair?
machine:
  cpus: 8
  context_switch: 2.6us      # these three were measured on an AMD EPYC, with Linux
  cache_refill: 0.8us
  working_set: 256KiB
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
variants:
  fair lock: {}
  Windows lock:              # like a critical section or an SRW lock; the spin is assumed
    resources: {lock: {slots: 1, fair: false, spin: 2us}}
sweep:
  port.concurrency: [1x, unlimited]
  pool.threads: [4, 6, 8, 12, 16, 32, 64]
