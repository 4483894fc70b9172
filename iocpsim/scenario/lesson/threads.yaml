machine: {cpus: 4, context_switch: 2.6us, cache_refill: 0.8us, working_set: 256KiB}
load: {clients: 16}
handler:
  - cpu: {exponential: 50us}
  - block: {exponential: 100us}
  - cpu: {exponential: 50us}
run: {requests: 4000, replications: 4}
variants:
  a thread for each request:
    pool: {policy: per_request, create_cost: 13us}
  a pool of 16 on a port:
    pool: {threads: 16}
sweep:
  load.clients: [2, 4, 16, 64, 256, 1024]
