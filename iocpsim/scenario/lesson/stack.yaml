machine: {cpus: 4, context_switch: 0}
port: {concurrency: unlimited}
pool: {threads: 4}
load:
  arrivals: [1ms, 4ms, 7ms, 8ms, 11ms, 14ms]
handler: [cpu: 2ms]
variants:
  the last to park (Windows): {}
  the first to park: {port.wake_order: fifo}
