params: {wait: 9ms}
machine: {cpus: 4}
pool: {threads: 8}
load: saturated
handler:
  - cpu: {exponential: 1ms}
  - block: {exponential: $wait}
run: {precision: 0.8%}
sweep:
  params.wait: [0.25ms, 0.5ms, 1ms, 2ms, 4ms, 9ms]
  pool.threads: [4, 6, 8, 12, 16, 24, 32, 48, 64]
