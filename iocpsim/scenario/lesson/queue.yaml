machine: {cpus: 3, context_switch: 0}
port: {concurrency: unlimited}
pool: {threads: 2}
load:
  arrivals:
    - {at: 1ms, kind: long}
    - {at: 2ms, kind: longer}
    - {at: 3ms, kind: long}
    - {at: 4ms, kind: long}
    - {at: 5ms, kind: quick}
handler:
  long: {steps: [cpu: 6ms]}
  longer: {steps: [cpu: 7ms]}
  quick: {steps: [cpu: 1ms]}
sweep:
  pool.threads: [1, 2, 3]
