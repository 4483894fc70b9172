machine: {cpus: 2, context_switch: 0, quantum: 30ms}
port: {concurrency: 2}
pool: {threads: 4}
load:
  arrivals: [5ms, 5ms, 5ms, 5ms]
handler: [cpu: 100ms]
sweep:
  port.concurrency: [1, 2, 3, 4]
