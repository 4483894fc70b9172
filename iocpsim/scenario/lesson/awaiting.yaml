params: {half: {exponential: 500us}, wait: {exponential: 9ms}}
machine: {cpus: 4}
pool: {threads: 4}
load: {clients: 80}
run: {requests: 3000, replications: 4}
variants:
  awaits it:
    handler: [cpu: $half, async: $wait, cpu: $half]
  blocks on it:
    handler: [cpu: $half, block: $wait, cpu: $half]
sweep:
  pool.threads: [2, 4, 8, 16, 32, 48]
