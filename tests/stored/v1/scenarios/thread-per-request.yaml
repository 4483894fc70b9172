name: A thread for each request, against a pool on a port
question: What does creating a thread for each request cost, as the number of clients grows?
machine:
  cpus: 8
  cache_refill: 8us          # a working set that fits the L2 cache
load: {clients: 16}
handler:
  - cpu: {exponential: 100us}
  - block: {exponential: 200us}
  - cpu: {exponential: 100us}
variants:
  pool on a port:
    pool: {threads: 4x}
  thread per request:
    pool: {policy: per_request, create_cost: 50us}   # assumed, with its exit; measure your own
run:
  precision: 2%
sweep:
  load.clients: [4, 16, 64, 256]
