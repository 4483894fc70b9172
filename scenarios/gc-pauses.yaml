name: Pauses, or the pool
question: >-
  A service stops for 60 ms every 2 s to collect garbage, and its pool is not large. Which of the two
  causes its slow requests?
machine:
  cpus: 4
  pauses: {every: 2s, for: 60ms}
pool: {threads: 16}
load: {rate: 1000/s}
handler:
  - cpu: {exponential: 500us}
  - block: {exponential: 5ms}
goals: {p99: 40ms}
