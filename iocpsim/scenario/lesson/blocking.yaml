machine: {cpus: 2, context_switch: 0}
port: {concurrency: 2}
pool: {threads: 3}
load:
  arrivals:
    - {at: 1ms, kind: query}
    - {at: 2ms, kind: long}
    - {at: 3ms, kind: short}
handler:
  query: {steps: [cpu: 3ms, block: 10ms, cpu: 1ms]}
  long: {steps: [cpu: 10ms]}
  short: {steps: [cpu: 5ms]}
sweep:
  pool.threads: [2, 3, 4]
