name: A thread for each request, against a pool on a port
question: What does creating a thread for each request cost, as the number of clients grows?
machine:
  cpus: 8
  context_switch: 2.6us      # these three were measured on an AMD EPYC, with Linux
  cache_refill: 0.8us
  working_set: 256KiB
load: {clients: 16}
handler:
  - cpu: {exponential: 100us}
  - block: {exponential: 200us}
  - cpu: {exponential: 100us}
variants:
  pool on a port:
    pool: {threads: 4x}
  thread per request:
    pool: {policy: per_request, create_cost: 13us}   # measured there too, with its exit
run:
  precision: 2%
sweep:
  load.clients: [4, 16, 64, 256]
