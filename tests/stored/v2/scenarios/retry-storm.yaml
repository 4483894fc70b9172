name: A retry storm
question: >-
  A 30 ms query takes 600 ms for 20 s. Clients time out and retry, and the service stays down after
  the database is well again. Which fix works?
machine:
  cpus: 4
pool:
  policy: dotnet
  threads: 40                # enough for ordinary times, so that it starts healthy
params:
  sql: {uniform: [24ms, 36ms]}
load:
  phases:
    - {rate: 800/s, for: 10s}
    - {rate: 800/s, for: 20s, params: {sql: {uniform: [480ms, 720ms]}}}
    - {rate: 800/s, for: 60s}
  timeout: 2s
  retries: 3
  backoff: 100ms
handler:
  - cpu: 2ms
  - block: $sql
run:
  replications: 2
variants:
  as it is: {}
  higher minimum: {pool.threads: 600}
  async: {handler: [{cpu: 2ms}, {async: $sql}]}
  queue limit: {admission: {max_queue: 200}}
  retry budget: {load.retry_budget: 10%}
