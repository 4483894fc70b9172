machine: {cpus: 4}
pool: {threads: 4}
load: saturated
handler:
  - cpu: {exponential: 1ms}
  - block: {exponential: 1ms}
run: {precision: 0.8%}
sweep:
  pool.threads: [4, 6, 8, 12, 16, 32, 64]
