params: {wait: 3ms}
machine: {cpus: 3, context_switch: 0}
port: {concurrency: 2}
pool: {threads: 3}
load:
  arrivals:
    - {at: 1ms, kind: query}
    - {at: 2ms, kind: long}
    - {at: 3ms, kind: long}
    - {at: 8ms, kind: short}
handler:
  query: {steps: [cpu: 3ms, block: $wait, cpu: 3ms]}
  long: {steps: [cpu: 10ms]}
  short: {steps: [cpu: 1ms]}
sweep:
  params.wait: [1ms, 3ms, 6ms, 12ms]
