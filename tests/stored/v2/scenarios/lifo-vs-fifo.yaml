name: What LIFO release saves
question: >-
  Under light load, how many threads does each wake order use, and what does that cost
  in cache refills?
machine:
  cpus: 8
  context_switch: 2.6us      # these three were measured on an AMD EPYC, with Linux
  cache_refill: 0.8us
  working_set: 256KiB
pool:
  threads: 256               # more than the shared cache has room for
load: {rate: 8000/s}
handler:
  - cpu: {exponential: 100us}
sweep:
  port.wake_order: [lifo, fifo]
  load.rate: [4000/s, 8000/s, 16000/s, 32000/s]
