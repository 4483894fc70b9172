name: What LIFO release saves
question: >-
  Under light load, how many threads does each wake order use, and what does that cost
  in cache refills?
machine:
  cpus: 8
  cache_refill: 8us          # a working set that fits the L2 cache
pool:
  threads: 4x
load: {rate: 8000/s}
handler:
  - cpu: {exponential: 100us}
sweep:
  port.wake_order: [lifo, fifo]
  load.rate: [4000/s, 8000/s, 16000/s, 32000/s]
