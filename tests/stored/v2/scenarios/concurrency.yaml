name: Why the concurrency value should be the CPU count
question: >-
  On a busy server whose handlers only compute, what does a concurrency value below the CPU count
  lose, and what does a higher one cost in switches and latency?
machine:
  cpus: 8
load: {rate: 34000/s}        # 85% of what the CPUs can do
handler:
  - cpu: {exponential: 200us}
run:
  requests: 40000            # the same requests at every point
# Above the CPU count, a released thread may wait for a CPU while running ones take later packets
# by the fast path. That overtaking lengthens the tail, until the limit is too high for a queue to form.
sweep:
  pool.threads: [1x, 2x, 4x, 8x]
  port.concurrency: [4, 6, 8, 12, 16, 32, unlimited]
